"""Make and check detached signatures in OpenSSH's format, SSHSIG."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils
from cryptography.hazmat.primitives.serialization import SSHCertificate, SSHPublicKeyTypes

from friendpack import atomic
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.crypto.signers import NAMESPACE, principals_of
from friendpack.errors import FriendpackError, RefusedError, UnsupportedError
from friendpack.language import N_, _
from friendpack.settings.read import read_text

SigningKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

_MAGIC = b"SSHSIG"
_PREAMBLE = _MAGIC + (1).to_bytes(4)
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_CURVE_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}
_RSA_HASHES = {b"rsa-sha2-256": hashes.SHA256(), b"rsa-sha2-512": hashes.SHA512()}
_LINE_LENGTH = 70
_ASK_AGAIN = N_("Do not trust this copy. Ask its sender for the file and its signature again.")


class _Scope(NamedTuple):
    """The fields that are signed together with the file's hash, in the format's order."""

    namespace: bytes
    reserved: bytes
    hash_name: bytes


class _Signature(NamedTuple):
    public_key: bytes
    """In SSH's wire format. It may be a certificate."""
    scope: _Scope
    algorithm: bytes
    value: bytes


class Signer(NamedTuple):
    principals: str
    """Who the allowed-signers file says that the key belongs to."""
    fingerprint: str
    """As `ssh-keygen -l` prints it."""


def signature_path(path: Path) -> Path:
    return path.with_name(path.name + SIGNATURE_SUFFIX)


def load_signing_key(path: Path, ask: Callable[[], str]) -> SigningKey:
    """Read an SSH private key. `ask` is called for the passphrase if it has one."""
    content = read_text(path)
    if content is None:
        message = _("there is no key at {path}").format(path=path)
        raise FriendpackError(message, _("Check the path's spelling."))
    data = content.encode()
    try:
        key = _load_private_key(data, None)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise _cannot_sign(path) from error
    except TypeError:  # The key has a passphrase.
        try:
            key = _load_private_key(data, ask().encode())
        except (TypeError, ValueError, UnsupportedAlgorithm) as error:
            message = _("wrong passphrase for {file}").format(file=path)
            raise FriendpackError(message, _("Try again.")) from error
    if not isinstance(key, SigningKey):
        raise _cannot_sign(path)
    return key


def _load_private_key(data: bytes, passphrase: bytes | None) -> object:
    if b"OPENSSH" in data:
        return serialization.load_ssh_private_key(data, passphrase)
    return serialization.load_pem_private_key(data, passphrase)


def _cannot_sign(path: Path) -> FriendpackError:
    return FriendpackError(
        _("{path} is not an SSH private key that can sign").format(path=path),
        _("Give the private half of an Ed25519, ECDSA or RSA key, such as ~/.ssh/id_ed25519."),
    )


def sign(path: Path, key: SigningKey) -> Path:
    """Write the file's signature beside it, and give that signature's path."""
    public_line = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    # An Ed25519 or ECDSA key's type is also the name of its algorithm.
    algorithm, encoded_key = public_line.split()
    scope = _Scope(NAMESPACE.encode(), b"", b"sha512")
    signed_data = _signed_data(path, scope)
    if isinstance(key, rsa.RSAPrivateKey):
        algorithm = b"rsa-sha2-512"
        value = key.sign(signed_data, padding.PKCS1v15(), _RSA_HASHES[algorithm])
    elif isinstance(key, ec.EllipticCurvePrivateKey):
        der = key.sign(signed_data, ec.ECDSA(_CURVE_HASHES[key.key_size]))
        r, s = utils.decode_dss_signature(der)
        value = _join(_mpint(r), _mpint(s))
    else:
        value = key.sign(signed_data)
    signature = _Signature(base64.b64decode(encoded_key), scope, algorithm, value)
    with atomic.writing(signature_path(path), replace=True, mode=0o644) as file:
        file.write(_armoured(signature).encode())
    return signature_path(path)


def verify(path: Path, signers: Path) -> Signer:
    """Say who signed the file. Raises RefusedError unless that is someone in `signers`."""
    allowed = read_text(signers)
    if allowed is None:
        message = _("there is no allowed-signers file at {path}").format(path=signers)
        raise FriendpackError(message, _("Check the path's spelling."))
    signature, identity = _matching_signature(path)
    if signature.scope.namespace != NAMESPACE.encode():
        message = _("{name} was signed for another purpose than files")
        hint = _("Ask for a signature made with `ssh-keygen -Y sign -n {namespace}`.")
        raise RefusedError(message.format(name=path.name), hint.format(namespace=NAMESPACE))
    fingerprint = _fingerprint(signature.public_key)
    if principals := principals_of(identity, allowed, signers):
        return Signer(principals, fingerprint)
    message = _("{name} was signed with a key that {signers} does not allow ({fingerprint})")
    hint = _(
        "If you trust that key, add the line `NAME KEY-TYPE KEY`; if it is there, see its options."
    )
    raise RefusedError(
        message.format(name=path.name, signers=signers, fingerprint=fingerprint), hint
    )


def _matching_signature(path: Path) -> tuple[_Signature, SSHPublicKeyTypes | SSHCertificate]:
    """Give the file's signature and the key that made it. Raises unless it matches the file."""
    signature_file = signature_path(path)
    armoured = read_text(signature_file)
    if armoured is None:
        message = _("{name} has no signature").format(name=path.name)
        hint = _("Put {name} beside it; its sender makes that with --sign.")
        raise RefusedError(message, hint.format(name=signature_file.name))
    try:
        signature = _parse(armoured)
        identity = serialization.load_ssh_public_identity(_key_line(signature.public_key))
        key = identity.public_key() if isinstance(identity, SSHCertificate) else identity
        _check(key, signature, _signed_data(path, signature.scope))
    except InvalidSignature as error:
        message = _("{name} does not match its signature").format(name=path.name)
        raise RefusedError(message, _(_ASK_AGAIN)) from error
    except (ValueError, UnsupportedAlgorithm) as error:
        message = _("{name} is damaged or is not an SSH signature").format(name=signature_file.name)
        raise RefusedError(message, _(_ASK_AGAIN)) from error
    return signature, identity


def _fingerprint(public_key: bytes) -> str:
    digest = hashlib.sha256(public_key).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def _signed_data(path: Path, scope: _Scope) -> bytes:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, scope.hash_name.decode()).digest()
    return _MAGIC + _join(*scope, digest)


def _armoured(signature: _Signature) -> str:
    algorithm_and_value = _join(signature.algorithm, signature.value)
    blob = _PREAMBLE + _join(signature.public_key, *signature.scope, algorithm_and_value)
    body = base64.b64encode(blob).decode()
    lines = [body[start : start + _LINE_LENGTH] for start in range(0, len(body), _LINE_LENGTH)]
    return "\n".join([_BEGIN, *lines, _END, ""])


def _parse(armoured: str) -> _Signature:
    after_begin = armoured.partition(_BEGIN)[2]
    body = after_begin.partition(_END)[0]
    blob = base64.b64decode("".join(body.split()), validate=True)
    if _END not in after_begin or not blob.startswith(_PREAMBLE):
        raise ValueError("not SSHSIG")
    fields = _split(blob.removeprefix(_PREAMBLE))
    public_key, namespace, reserved, hash_name, algorithm_and_value = fields
    if hash_name not in (b"sha256", b"sha512"):
        raise ValueError("unknown hash")
    # These have further fields, so they are told by their name before the fields are split.
    if algorithm_and_value[4:].startswith(b"sk-"):
        raise UnsupportedError(
            _("signatures from hardware security keys are not supported"),
            _("Check it with `ssh-keygen -Y verify -n file`."),
        )
    algorithm, value = _split(algorithm_and_value)
    return _Signature(public_key, _Scope(namespace, reserved, hash_name), algorithm, value)


def _key_line(public_key: bytes) -> bytes:
    """Write a key in the wire format as a .pub file has it. Its first field is its type."""
    type_length = int.from_bytes(public_key[:4])
    key_type = public_key[4 : 4 + type_length]
    return key_type + b" " + base64.b64encode(public_key)


def _check(key: object, signature: _Signature, signed_data: bytes) -> None:
    algorithm, value = signature.algorithm, signature.value
    if isinstance(key, ed25519.Ed25519PublicKey) and algorithm == b"ssh-ed25519":
        key.verify(value, signed_data)
    elif isinstance(key, rsa.RSAPublicKey) and algorithm in _RSA_HASHES:
        key.verify(value, signed_data, padding.PKCS1v15(), _RSA_HASHES[algorithm])
    elif (
        isinstance(key, ec.EllipticCurvePublicKey)
        and algorithm == b"ecdsa-sha2-nistp%d" % key.key_size
    ):
        r, s = map(int.from_bytes, _split(value))
        der = utils.encode_dss_signature(r, s)
        key.verify(der, signed_data, ec.ECDSA(_CURVE_HASHES[key.key_size]))
    else:
        raise ValueError("the signature's algorithm is not its key's")


def _mpint(number: int) -> bytes:
    """Encode a positive number as SSH does, with room for a sign bit."""
    return number.to_bytes(number.bit_length() // 8 + 1)


def _join(*fields: bytes) -> bytes:
    """Put the fields in SSH's wire format, where each follows its length in four bytes."""
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def _split(data: bytes) -> list[bytes]:
    """Undo `_join`."""
    fields = []
    offset = 0
    while offset < len(data):
        start = offset + 4
        end = start + int.from_bytes(data[offset:start])
        if end > len(data):
            raise ValueError("cut short")
        fields.append(data[start:end])
        offset = end
    return fields
