"""Read the private keys in identity files, and unlock the files that have a passphrase."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyrage

from friendpack import text
from friendpack.crypto import key_lines
from friendpack.crypto.errors import no_passphrase
from friendpack.crypto.header import HEAD_SIZE, has_passphrase, is_encrypted_file
from friendpack.crypto.passphrase import decrypt_with_passphrase
from friendpack.errors import FriendpackError
from friendpack.language import N_, _
from friendpack.settings.read import MAX_BYTES, read_text

_HINT = N_("Give a file from `friendpack keygen` or `age-keygen`, or an SSH private key.")
# These are never passed on, because their messages may quote the key.
_PARSE_ERRORS = (pyrage.IdentityError, ValueError)


class Identities(NamedTuple):
    usable: list[Any]
    """pyrage's age and SSH identities."""
    unusable: list[str]
    """Where the other keys are, as `FILE` or `FILE:LINE`."""


@dataclass(frozen=True)
class IdentityReader:
    ask_key_passphrase: Callable[[Path], str] | None
    ask_passphrase: Callable[[], str] | None
    """Unlocks an age key file if there is no `ask_key_passphrase`."""

    def read(self, files: Sequence[Path]) -> Identities:
        """Read every key in the files. At least one of them must be usable."""
        identities = Identities([], [])
        for file in files:
            for place, identity in self._keys_in(file):
                if identity is None:
                    identities.unusable.append(place)
                else:
                    identities.usable.append(identity)
        if not identities.usable:
            message = _("{file} holds no key that friendpack can use").format(file=files[0])
            raise FriendpackError(message, _(_HINT))
        return identities

    def _keys_in(self, file: Path) -> Iterator[tuple[str, Any]]:
        """Yield each key's place and its identity, which is None if the key cannot be used."""
        content = self._decrypted_text(file) or read_text(file, pipe=True)
        if content is None:
            raise FriendpackError(_("there is no identity file {file}").format(file=file), _(_HINT))
        if content.lstrip().startswith("-----BEGIN"):
            yield str(file), self._ssh_identity(file, content)
        else:
            for number, line in key_lines(content):
                yield f"{file}:{number}", _age_identity(line)

    def _decrypted_text(self, file: Path) -> str | None:
        """The text of a key file that was itself encrypted, with `age -p`. None for any other."""
        if not (file.is_file() and is_encrypted_file(file)):
            return None
        with file.open("rb") as encrypted:
            if not has_passphrase(encrypted.read(HEAD_SIZE)):
                message = _("{file} is an encrypted file, not a key").format(file=file)
                raise FriendpackError(message, _(_HINT))
            encrypted.seek(0)
            plaintext = decrypt_with_passphrase(encrypted, self._passphrase_for(file))
        return text.decode(plaintext[:MAX_BYTES])

    def _passphrase_for(self, file: Path) -> str:
        if self.ask_key_passphrase:
            return self.ask_key_passphrase(file)
        if self.ask_passphrase:
            return self.ask_passphrase()
        raise no_passphrase()

    def _ssh_identity(self, file: Path, content: str) -> Any:
        try:
            pem = "".join(f"{line}\n" for _number, line in key_lines(content)).encode()
            if _has_ssh_passphrase(pem):
                pem = self._unlocked_ssh_key(file, pem)
            return pyrage.ssh.Identity.from_buffer(pem)
        except _PARSE_ERRORS:
            return None

    def _unlocked_ssh_key(self, file: Path, pem: bytes) -> bytes:
        """pyrage refuses a key with a passphrase, so it is unlocked in memory first."""
        from cryptography.hazmat.primitives import serialization

        if not self.ask_key_passphrase:
            message = _("{file} is protected by a passphrase").format(file=file)
            raise FriendpackError(message, _("Run this at a terminal to be asked."))
        try:
            key = serialization.load_ssh_private_key(pem, self.ask_key_passphrase(file).encode())
        except (TypeError, ValueError):
            message = _("wrong passphrase for {file}").format(file=file)
            raise FriendpackError(message, _("Try again.")) from None
        return key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )


def _has_ssh_passphrase(pem: bytes) -> bool:
    from cryptography.hazmat.primitives import serialization

    if b"OPENSSH" not in pem:
        return False
    try:
        serialization.load_ssh_private_key(pem, None)
    except TypeError:
        return True
    return False


def _age_identity(line: str) -> Any:
    try:
        return pyrage.x25519.Identity.from_str(line)
    except _PARSE_ERRORS:
        return None
