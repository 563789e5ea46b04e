"""Know the keys that their providers mean to be public, and the signatures of links to files."""

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.decode.base64_hex import from_base64

_NEAR = 400
_SIGNED_FIELD = (
    r"(?i)[?&;](?:x-(?:amz|goog)-(?:credential|security-token|signature)|awsaccesskeyid)=\Z"
)
_GOOGLE_CLIENT = (
    r"(?i)auth_?domain|messaging_?sender|storage_?bucket|firebaseapp\.com|current_key|gcm_sender"
)
_GOOGLE_CLIENT_KEY = (
    r"(?i)(?:firebase(?![\w.]*(?:admin|server))|maps\.googleapis\.com/maps/api/js|maps/embed"
    r"|android\.geo)[^\n]*(?:\n[^\n=:]*(?:value=)?[\"']?)?\Z"
)
_OTHER_GOOGLE_KEY = r"(?i)(?:gemini|genai|generative|vertex|server|youtube|translate)[^\n,]*\Z"
# A bundler's prefix says where a key ends up, and not that its provider means it to.
_BUNDLED = r"(?i)(?<![a-z_])(?:(?:next|expo|nuxt)_)?public_"
_NAMED_PUBLIC = (
    r"(?i)anon|publishable|public|search[_-]?(?:only|api)|client[_-]?token|write[_-]?key"
)
_NAMED_PRIVATE = r"(?i)secret|private|admin|service|pass"
_LINK_TO_FILE = (
    r"(?i)https?://[^\s\"'?]+(?:\.(?:jpe?g|png|gif|webp|avif|svg|heic|mp[34]|mov|webm|pdf)\?"
    r"|\?alt=media)[^\s\"']*?(?P<name>token|sig|signature|credential|keyid)=\Z"
)


def claims_of(token: bytes) -> bytes:
    """The JSON of a web token's claims. Empty for anything else."""
    parts = compiled(r"eyJ[\w-]+=*\.([\w-]+)=*\.").match(token)
    return from_base64(parts[1]) if parts else b""


def is_public_key(data: bytes, start: int, end: int, key: str, *, is_generic: bool) -> bool:
    """`is_generic` says that no rule knows the value's own shape."""
    value, before = data[start:end], data[max(0, start - _NEAR) : start]
    if claims := claims_of(value):
        if holds(claims, r'"role": ?"anon"|"iss": ?"supabase-demo"'):
            return True
        if holds(claims, r'"role"'):
            return False
    if link := compiled(_LINK_TO_FILE).search(before):
        return is_generic or link["name"].lower() != b"token"
    if _is_in_signed_link(data, start):
        return True
    around = before + data[end : end + _NEAR]
    if value.startswith(b"AIza"):
        is_for_a_client = holds(around, _GOOGLE_CLIENT) or holds(before, _GOOGLE_CLIENT_KEY)
        return is_for_a_client and not holds(before[-80:], _OTHER_GOOGLE_KEY)
    name = compiled(_BUNDLED).sub(b"", key.encode())
    if not is_generic or holds(name, _NAMED_PRIVATE):
        return False
    is_for_search = starts(name, r"(?i)api_?key$") and holds(around, r"(?i)index_?name")
    return is_for_search or holds(name, _NAMED_PUBLIC)


def _is_in_signed_link(data: bytes, start: int) -> bool:
    """Such a link has a key's id and a signature that opens one file for a while, and no key."""
    return holds(data[max(0, start - 40) : start], _SIGNED_FIELD)
