"""The keys that encrypt and decrypt archives: age recipients, identities and passphrases."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from friendpack.crypto import key_lines
from friendpack.crypto.errors import NoKeyError, no_passphrase
from friendpack.errors import FriendpackError
from friendpack.language import N_, _
from friendpack.settings.read import read_text

_RECIPIENT_HINT = N_(
    "Give an age key (age1…), an SSH Ed25519 or RSA public key, or a file of them."
)
_PRIVATE_KEY = re.compile("AGE-SECRET-KEY-|PRIVATE KEY", re.IGNORECASE)


@dataclass(frozen=True)
class EncryptTo:
    """What an archive is encrypted to: either public keys or a passphrase."""

    recipients: tuple[str, ...] = ()
    passphrase: str | None = field(default=None, repr=False)
    unusable: tuple[str, ...] = field(default=(), compare=False)
    """The lines of key files, as `FILE:LINE`, that nothing is encrypted to."""


@dataclass
class Keys:
    """What opens archives. A key is read or asked for when one first needs it, and only once."""

    identity_files: Sequence[Path] = ()
    ask_passphrase: Callable[[], str] | None = None
    ask_key_passphrase: Callable[[Path], str] | None = None
    ask_identity: Callable[[], Path] | None = None
    mention_unusable: Callable[[Sequence[str]], None] | None = None

    @cached_property
    def passphrase(self) -> str:
        if not self.ask_passphrase:
            raise no_passphrase()
        return self.ask_passphrase()

    @cached_property
    def identities(self) -> list[Any]:
        files = self._files_to_read()
        from friendpack.crypto.identities import IdentityReader

        identities = IdentityReader(self.ask_key_passphrase, self.ask_passphrase).read(files)
        if self.mention_unusable:
            self.mention_unusable(identities.unusable)
        return identities.usable

    @property
    def has_identity(self) -> bool:
        """Whether a key is at hand without asking."""
        return bool(self.identity_files) or default_identity().exists()

    def _files_to_read(self) -> Sequence[Path]:
        if self.identity_files:
            return self.identity_files
        default = default_identity()
        if default.exists():
            return [default]
        if self.ask_identity:
            return [self.ask_identity()]
        raise NoKeyError(_("it is encrypted"), _("Give its key with --identity FILE."))

    def _is_cached(self, property_name: str) -> bool:
        return property_name in vars(self)

    def encryption(self) -> EncryptTo:
        """Encryption that these keys undo. A passphrase must have opened an archive first."""
        if self._is_cached("passphrase"):
            return EncryptTo(passphrase=self.passphrase)
        public = [str(key.to_public()) for key in self.identities if hasattr(key, "to_public")]
        if not public:
            raise FriendpackError(
                _("an SSH key alone does not say whom to encrypt the safety snapshot to"),
                _("Set `recipients` in ~/.friend/friendpack.toml."),
            )
        return EncryptTo(tuple(public))

    def silent(self) -> "Keys":
        """Give keys that know what these have unlocked so far, and that ask for nothing more."""
        keys = Keys(self.identity_files)
        if self._is_cached("passphrase"):
            keys.passphrase = self.passphrase
        if self._is_cached("identities"):
            keys.identities = self.identities
        return keys


def read_passphrase(path: Path) -> str:
    """The passphrase is the file's first line."""
    lines = (read_text(path, pipe=True) or "").splitlines()
    if not lines or not lines[0]:
        raise FriendpackError(
            _("{path} is missing, or its first line is empty").format(path=path),
            _("Put the passphrase on the file's first line."),
        )
    return lines[0]


def read_recipients(keys_or_files: Iterable[str], base: Path | None = None) -> EncryptTo:
    """Read public keys and files of them. Each file must hold a key that can be used."""
    recipients: list[str] = []
    unusable: list[str] = []
    for word in map(str.strip, keys_or_files):
        usable = []
        for number, line in _recipient_lines(word, base):
            key = _without_comment(line)
            try:
                parse_recipient(key)
            except FriendpackError:
                unusable.append(f"{word}:{number}")
            else:
                usable.append(key)
        if not usable:
            raise _no_recipient(word)
        recipients += usable
    return EncryptTo(tuple(dict.fromkeys(recipients)), unusable=tuple(unusable))


def _recipient_lines(word: str, base: Path | None) -> list[tuple[int, str]]:
    """The numbered lines of the file that `word` names, or else of the word itself."""
    give_public_key = _("Give the public key instead.")
    if _PRIVATE_KEY.search(word):
        raise FriendpackError(_("a recipient is a private key"), give_public_key)
    path = Path(base or "", os.path.expanduser(word))
    content = word
    if os.path.exists(path):
        content = read_text(path, pipe=True) or ""
    if _PRIVATE_KEY.search(content):
        raise FriendpackError(_("{file} is a private key").format(file=word), give_public_key)
    lines = key_lines(content)
    if not lines:
        message = _("there is no recipient in {file}").format(file=repr(word))
        raise FriendpackError(message, _(_RECIPIENT_HINT))
    return lines


def _without_comment(line: str) -> str:
    """An SSH key is two words, its type and its data. An age key is one."""
    words = line.split()
    return " ".join(words[:2]) if line.startswith("ssh-") else words[0]


def parse_recipient(key: str) -> Any:
    import pyrage

    try:
        kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
        return kind.Recipient.from_str(key)
    except pyrage.RecipientError as error:
        raise _no_recipient(key) from error


def _no_recipient(word: str) -> FriendpackError:
    message = _("{word} is neither a public key that age can use nor a file of them")
    return FriendpackError(message.format(word=word), _(_RECIPIENT_HINT))


def default_identity() -> Path:
    """Where `keygen` puts a key.

    It is not in `~/.friend/`, because a snapshot of that would hold the only key to itself.
    """
    from platformdirs import user_config_path

    return user_config_path("friendpack", appauthor=False) / "identity.txt"


def new_identity() -> tuple[str, str]:
    """A fresh secret key, and its public key."""
    import pyrage

    identity = pyrage.x25519.Identity.generate()
    return str(identity), str(identity.to_public())
