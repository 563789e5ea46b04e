"""The keys that encrypt and decrypt archives: age recipients, identities and passphrases."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from friendpack import text
from friendpack.errors import EncryptedError, FriendpackError
from friendpack.settings.read import MAX_BYTES, read_text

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
    unusable: tuple[str, ...] = field(default=(), compare=False)
    """The lines of key files, as `FILE:LINE`, that nothing is encrypted to."""


@dataclass
class Keys:
    """Nothing is read or asked for until an archive needs it, and then only once."""

    identity_files: Sequence[Path] = ()
    ask_passphrase: Callable[[], str] | None = None
    ask_key_passphrase: Callable[[Path], str] | None = None
    ask_identity: Callable[[], Path] | None = None
    mention_unusable: Callable[[Sequence[str]], None] | None = None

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
        read = [pair for file in files for pair in self._read_identities(file)]
        if not (usable := [identity for _, identity in read if identity]):
            message = f"{files[0]} holds no key that friendpack can use"
            raise FriendpackError(message, _IDENTITY_HINT)
        if self.mention_unusable:
            self.mention_unusable([place for place, identity in read if not identity])
        return usable

    def lock(self) -> EncryptTo:
        """Encryption that these keys undo. A passphrase must have opened an archive first."""
        if "passphrase" in vars(self):
            return EncryptTo(passphrase=self.passphrase)
        public = [str(key.to_public()) for key in self.identities if hasattr(key, "to_public")]
        if not public:
            message = "an SSH key alone does not say whom to encrypt the safety snapshot to"
            raise FriendpackError(message, "Set `recipients` in ~/.friend/friendpack.toml.")
        return EncryptTo(tuple(public))

    def _read_identities(self, file: Path) -> list[tuple[str, Any]]:
        """Each key with its place, or None for one that cannot be used."""
        import pyrage

        content = self._unlocked_age_file(file) or read_text(file, pipe=True)
        if content is None:
            raise FriendpackError(f"there is no identity file {file}", _IDENTITY_HINT)

        def parsed(parse: Callable[[], Any]) -> Any:
            with suppress(pyrage.IdentityError, ValueError):  # Their messages may quote the key.
                return parse()
            return None

        if content.lstrip().startswith("-----BEGIN"):
            ssh = pyrage.ssh.Identity.from_buffer
            return [(str(file), parsed(lambda: ssh(self._unlocked_ssh_key(file, content))))]
        return [
            (f"{file}:{number}", parsed(partial(pyrage.x25519.Identity.from_str, line)))
            for number, line in _numbered(content)
        ]

    def _unlocked_age_file(self, file: Path) -> str | None:
        """A key file may itself be encrypted, with `age -p`."""
        from friendpack.crypto.age import decrypt, has_passphrase, is_encrypted_file

        if not (file.is_file() and is_encrypted_file(file)):
            return None
        ask = self.ask_key_passphrase
        unlocking = Keys(ask_passphrase=partial(ask, file) if ask else self.ask_passphrase)
        with file.open("rb") as sealed:
            if not has_passphrase(sealed.read(256)):
                raise FriendpackError(f"{file} is an encrypted file, not a key", _IDENTITY_HINT)
            sealed.seek(0)
            return text.decode(decrypt(sealed, unlocking).read(MAX_BYTES)) or ""

    def _unlocked_ssh_key(self, file: Path, content: str) -> bytes:
        """pyrage refuses a key with a passphrase, so it is unlocked in memory first."""
        from cryptography.hazmat.primitives import serialization as forms

        data = "\n".join([*(line for _, line in _numbered(content)), ""]).encode()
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

    def silent(self) -> "Keys":
        """What has been unlocked so far, with nobody to ask for more."""
        keys = Keys(self.identity_files)
        known = vars(self).keys() & {"passphrase", "identities"}
        vars(keys).update({name: vars(self)[name] for name in known})
        return keys


def read_recipients(given: Iterable[str], base: Path | None = None) -> EncryptTo:
    """From keys and files of keys, each with one that can be used. Comments are dropped."""
    found: list[str] = []
    unusable: list[str] = []
    for word in (word.strip() for word in given):
        if _PRIVATE.search(word):
            raise FriendpackError("a recipient is a private key", "Give the public key instead.")
        path = Path(base or "", os.path.expanduser(word))
        content = read_text(path, pipe=True) if os.path.exists(path) else word
        if _PRIVATE.search(content or ""):
            raise FriendpackError(f"{word} is a private key", "Give the public key instead.")
        if not (lines := _numbered(content or "")):
            raise FriendpackError(f"there is no recipient in {word!r}", _RECIPIENT_HINT)
        before = len(found)
        for number, line in lines:
            key = " ".join(line.split()[: 2 if line.startswith("ssh-") else 1])
            try:
                parse_recipient(key)
                found.append(key)
            except FriendpackError:
                unusable.append(f"{word}:{number}")
        if len(found) == before:
            raise _no_recipient(word)
    return EncryptTo(tuple(dict.fromkeys(found)), unusable=tuple(unusable))


def parse_recipient(key: str) -> Any:
    import pyrage

    try:
        kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
        return kind.Recipient.from_str(key)
    except pyrage.RecipientError as error:
        raise _no_recipient(key) from error


def _no_recipient(word: str) -> FriendpackError:
    message = f"{word} is neither a public key that age can use nor a file of them"
    return FriendpackError(message, _RECIPIENT_HINT)


def _numbered(content: str) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, content.splitlines()), 1)
    return [(number, line) for number, line in lines if line and line[0] != "#"]


def default_identity() -> Path:
    """Not in `~/.friend/`: a snapshot of that would hold the only key to itself."""
    from platformdirs import user_config_path

    return user_config_path("friendpack", appauthor=False) / "identity.txt"


def new_identity() -> tuple[str, str]:
    """A fresh secret key, and its public key."""
    import pyrage

    identity = pyrage.x25519.Identity.generate()
    return str(identity), str(identity.to_public())
