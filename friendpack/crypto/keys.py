"""The keys that encrypt and decrypt archives: age recipients, identities and passphrases."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from friendpack.errors import EncryptedError, FriendpackError
from friendpack.settings.read import read_text

_RECIPIENT_HINT = "Give an age key (age1…), an SSH Ed25519 or RSA public key, or a file of them."
_IDENTITY_HINT = "Give a file from `friendpack keygen` or `age-keygen`, or an SSH private key."
_PRIVATE = re.compile("AGE-SECRET-KEY-|PRIVATE KEY", re.IGNORECASE)


class NoKeyError(EncryptedError):
    """An archive is encrypted, and nothing that opens it was given."""


@dataclass(frozen=True)
class EncryptTo:
    """Either public keys or a passphrase."""

    recipients: tuple[str, ...] = ()
    passphrase: str | None = field(default=None, repr=False)


@dataclass
class Keys:
    """Nothing is read or asked for until an archive needs it, and then only once."""

    identity_files: Sequence[Path] = ()
    ask_passphrase: Callable[[], str] | None = None
    ask_key_passphrase: Callable[[Path], str] | None = None
    ask_identity: Callable[[], Path] | None = None

    @cached_property
    def passphrase(self) -> str:
        if not self.ask_passphrase:
            raise NoKeyError("it is encrypted with a passphrase", "Give --passphrase-file FILE.")
        return self.ask_passphrase()

    @cached_property
    def identities(self) -> list[Any]:
        files = self.identity_files or [path for path in [default_identity()] if path.exists()]
        files = files or ([self.ask_identity()] if self.ask_identity else [])
        if not files:
            raise NoKeyError("it is encrypted", "Give its key with --identity FILE.")
        return [identity for file in files for identity in self._read_identities(file)]

    def lock(self) -> EncryptTo:
        """Encryption that these keys undo. A passphrase must have opened an archive first."""
        if "passphrase" in vars(self):
            return EncryptTo(passphrase=self.passphrase)
        public = [str(key.to_public()) for key in self.identities if hasattr(key, "to_public")]
        if not public:
            message = "an SSH key alone does not say whom to encrypt the safety snapshot to"
            raise FriendpackError(message, "Set `recipients` in ~/.friend/friendpack.toml.")
        return EncryptTo(tuple(public))

    def _read_identities(self, file: Path) -> list[Any]:
        import pyrage

        content = read_text(file, pipe=True)
        if content is None:
            raise FriendpackError(f"there is no identity file {file}", _IDENTITY_HINT)
        try:
            if content.lstrip().startswith("-----BEGIN"):
                return [pyrage.ssh.Identity.from_buffer(self._unlocked_ssh_key(file, content))]
            if found := [pyrage.x25519.Identity.from_str(line) for line in _lines(content)]:
                return found
        except (pyrage.IdentityError, ValueError):
            pass  # The library's message may quote the key.
        raise FriendpackError(f"{file} holds no key that friendpack can use", _IDENTITY_HINT)

    def _unlocked_ssh_key(self, file: Path, content: str) -> bytes:
        """pyrage refuses a key with a passphrase, so it is unlocked in memory first."""
        from cryptography.hazmat.primitives import serialization as forms

        data = "\n".join([*_lines(content), ""]).encode()
        if b"OPENSSH" not in data:
            return data
        try:
            forms.load_ssh_private_key(data, None)
        except TypeError:
            if not self.ask_key_passphrase:
                message = f"{file} is protected by a passphrase"
                raise FriendpackError(message, "Run this at a terminal to be asked.") from None
        else:
            return data
        try:
            key = forms.load_ssh_private_key(data, self.ask_key_passphrase(file).encode())
        except (TypeError, ValueError):
            raise FriendpackError(f"wrong passphrase for {file}", "Try again.") from None
        plain = forms.NoEncryption()
        return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, plain)


def read_recipients(given: Iterable[str], base: Path | None = None) -> tuple[str, ...]:
    """Public keys, checked, from keys and files of keys. An SSH key's comment is dropped."""
    found: list[str] = []
    for word in (word.strip() for word in given):
        if _PRIVATE.search(word):
            raise FriendpackError("a recipient is a private key", "Give the public key instead.")
        path = Path(base or "", os.path.expanduser(word))
        content = read_text(path) if os.path.exists(path) else word
        if _PRIVATE.search(content or ""):
            raise FriendpackError(f"{word} is a private key", "Give the public key instead.")
        lines = _lines(content or "")
        if not lines:
            raise FriendpackError(f"there is no recipient in {word!r}", _RECIPIENT_HINT)
        for line in lines:
            key = " ".join(line.split()[: 2 if line.startswith("ssh-") else 1])
            parse_recipient(key, origin=word)
            found.append(key)
    return tuple(dict.fromkeys(found))


def parse_recipient(key: str, origin: str | None = None) -> Any:
    import pyrage

    try:
        kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
        return kind.Recipient.from_str(key)
    except pyrage.RecipientError as error:
        message = f"{origin or key} is neither a public key that age can use nor a file of them"
        raise FriendpackError(message, _RECIPIENT_HINT) from error


def default_identity() -> Path:
    """Not in `~/.friend/`: a snapshot of that would hold the only key to itself."""
    from platformdirs import user_config_path

    return user_config_path("friendpack", appauthor=False) / "identity.txt"


def new_identity() -> tuple[str, str]:
    """A fresh secret key, and its public key."""
    import pyrage

    identity = pyrage.x25519.Identity.generate()
    return str(identity), str(identity.to_public())


def _lines(content: str) -> list[str]:
    return [line for line in map(str.strip, content.splitlines()) if line and line[0] != "#"]
