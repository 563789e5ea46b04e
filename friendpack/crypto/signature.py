"""Make and check detached signatures in OpenSSH's format, SSHSIG."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from friendpack import atomic
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.crypto.signers import NAMESPACE, principals_of
from friendpack.errors import FriendpackError, RefusedError, UnsupportedError
from friendpack.settings.read import read_text

SigningKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

_MAGIC = b"SSHSIG"
_PREAMBLE = _MAGIC + (1).to_bytes(4)
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_CURVE_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}
_RSA_HASHES = {b"rsa-sha2-256": hashes.SHA256(), b"rsa-sha2-512": hashes.SHA512()}
_ASK_AGAIN = "Do not trust this copy. Ask its sender for the file and its signature again."


class Signer(NamedTuple):
    principals: str
    """Who the allowed-signers file says that the key belongs to."""
    fingerprint: str
    """As `ssh-keygen -l` prints it."""


def signature_path(path: Path) -> Path:
    return path.with_name(path.name + SIGNATURE_SUFFIX)


def load_signing_key(path: Path, ask: Callable[[], str]) -> SigningKey:
    """An SSH private key. `ask` is called for the passphrase if it has one."""
    data = _text_of(path, "key").encode()
    load = (
        serialization.load_ssh_private_key
        if b"OPENSSH" in data
        else serialization.load_pem_private_key
    )
    hint = "Give the private half of an Ed25519, ECDSA or RSA key, such as ~/.ssh/id_ed25519."
    unusable = FriendpackError(f"{path} is not an SSH private key that can sign", hint)
    try:
        key = load(data, None)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise unusable from error
    except TypeError:
        try:
            key = load(data, ask().encode())
        except (TypeError, ValueError, UnsupportedAlgorithm) as error:
            raise FriendpackError(f"wrong passphrase for {path}", "Try again.") from error
    if not isinstance(key, SigningKey):
        raise unusable
    return key


def sign(path: Path, key: SigningKey) -> Path:
    """Write the file's signature beside it, and give that signature's path."""
    public = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    kind, encoded = public.split()
    scope = [NAMESPACE.encode(), b"", b"sha512"]
    message = _message(path, scope)
    if isinstance(key, rsa.RSAPrivateKey):
        kind = b"rsa-sha2-512"
        value = key.sign(message, padding.PKCS1v15(), _RSA_HASHES[kind])
    elif isinstance(key, ec.EllipticCurvePrivateKey):
        pair = utils.decode_dss_signature(key.sign(message, ec.ECDSA(_CURVE_HASHES[key.key_size])))
        value = _join(*(number.to_bytes(number.bit_length() // 8 + 1) for number in pair))
    else:
        value = key.sign(message)
    blob = _PREAMBLE + _join(base64.b64decode(encoded), *scope, _join(kind, value))
    body = base64.b64encode(blob).decode()
    lines = [_BEGIN, *(body[at : at + 70] for at in range(0, len(body), 70)), _END, ""]
    with atomic.writing(signature_path(path), replace=True, mode=0o644) as file:
        file.write("\n".join(lines).encode())
    return signature_path(path)


def verify(path: Path, signers: Path) -> Signer:
    """Who signed the file. Raises RefusedError unless that is someone in the `signers` file."""
    allowed = _text_of(signers, "allowed-signers file")
    armoured = read_text(signature_path(path))
    if armoured is None:
        hint = f"Put {signature_path(path).name} beside it; its sender makes that with --sign."
        raise RefusedError(f"{path.name} has no signature", hint)
    try:
        public, scope, kind, value = _parse(armoured)
        identity = serialization.load_ssh_public_identity(_key_line(public))
        key = (
            identity.public_key()
            if isinstance(identity, serialization.SSHCertificate)
            else identity
        )
        _check(key, kind, value, _message(path, scope))
    except InvalidSignature as error:
        raise RefusedError(f"{path.name} does not match its signature", _ASK_AGAIN) from error
    except (ValueError, UnsupportedAlgorithm) as error:
        message = f"{signature_path(path).name} is damaged or is not an SSH signature"
        raise RefusedError(message, _ASK_AGAIN) from error
    if scope[0] != NAMESPACE.encode():
        hint = f"Ask for a signature made with `ssh-keygen -Y sign -n {NAMESPACE}`."
        raise RefusedError(f"{path.name} was signed for another purpose than files", hint)
    digest = base64.b64encode(hashlib.sha256(public).digest()).decode().rstrip("=")
    if principals := principals_of(identity, allowed, signers):
        return Signer(principals, f"SHA256:{digest}")
    raise RefusedError(
        f"{path.name} was signed with a key that {signers} does not allow (SHA256:{digest})",
        "If you trust that key, add the line `NAME KEY-TYPE KEY`; if it is there, see its options.",
    )


def _text_of(path: Path, what: str) -> str:
    content = read_text(path)
    if content is None:
        raise FriendpackError(f"there is no {what} at {path}", "Check the path's spelling.")
    return content


def _message(path: Path, scope: list[bytes]) -> bytes:
    """What is signed. `scope` is the namespace, a reserved field and the hash's name."""
    with path.open("rb") as file:
        return _MAGIC + _join(*scope, hashlib.file_digest(file, scope[2].decode()).digest())


def _parse(armoured: str) -> tuple[bytes, list[bytes], bytes, bytes]:
    body, end, _ = armoured.partition(_BEGIN)[2].partition(_END)
    blob = base64.b64decode("".join(body.split()), validate=True)
    if not end or not blob.startswith(_PREAMBLE):
        raise ValueError("not SSHSIG")
    public, namespace, reserved, algorithm, signature = _split(blob[len(_PREAMBLE) :])
    if algorithm not in (b"sha256", b"sha512"):
        raise ValueError("unknown hash")
    if signature[4:].startswith(b"sk-"):
        message = "signatures from hardware security keys are not supported"
        raise UnsupportedError(message, "Check it with `ssh-keygen -Y verify -n file`.")
    kind, value = _split(signature)
    return public, [namespace, reserved, algorithm], kind, value


def _key_line(public: bytes) -> bytes:
    return public[4 : 4 + int.from_bytes(public[:4])] + b" " + base64.b64encode(public)


def _check(key: object, kind: bytes, value: bytes, message: bytes) -> None:
    if isinstance(key, ed25519.Ed25519PublicKey) and kind == b"ssh-ed25519":
        key.verify(value, message)
    elif isinstance(key, rsa.RSAPublicKey) and kind in _RSA_HASHES:
        key.verify(value, message, padding.PKCS1v15(), _RSA_HASHES[kind])
    elif (
        isinstance(key, ec.EllipticCurvePublicKey) and kind == b"ecdsa-sha2-nistp%d" % key.key_size
    ):
        r, s = map(int.from_bytes, _split(value))
        key.verify(utils.encode_dss_signature(r, s), message, ec.ECDSA(_CURVE_HASHES[key.key_size]))
    else:
        raise ValueError("the signature's kind is not its key's")


def _join(*strings: bytes) -> bytes:
    return b"".join(len(string).to_bytes(4) + string for string in strings)


def _split(data: bytes) -> list[bytes]:
    strings, at = [], 0
    while at < len(data):
        start = at + 4
        at = start + int.from_bytes(data[at:start])
        if at > len(data):
            raise ValueError("cut short")
        strings.append(data[start:at])
    return strings
