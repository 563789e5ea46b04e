"""Turn the encryption options into what opens and encrypts archives, asking for what is missing."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import terminal
from friendpack.crypto.keys import EncryptTo, Keys, read_passphrase, read_recipients
from friendpack.errors import FriendpackError
from friendpack.language import N_, _
from friendpack.report.keys import (
    identity_prompt,
    key_passphrase_prompt,
    passphrase_again_prompt,
    passphrase_prompt,
    unusable_key_warnings,
)
from friendpack.settings.read import Settings, expand

Recipients = Annotated[
    list[str] | None,
    Option(
        "--encrypt-to",
        metavar="RECIPIENT",
        help=_("Encrypt to an age key, an SSH public key or a file of them. Repeatable."),
    ),
]
Passphrase = Annotated[
    bool, Option("--passphrase", help=_("Encrypt with a passphrase (archives up to 512 MiB)."))
]
Sign = Annotated[
    Path | None,
    Option("--sign", metavar="SSH_KEY", help=_("Write a detached SSH signature, FILE.sig.")),
]

_USE_A_FILE = N_("Use --passphrase-file FILE.")


def keys_from(
    settings: Settings,
    identity: list[Path] | None,
    passphrase_file: Path | None,
    *,
    ask: bool = True,
) -> Keys:
    """What opens archives: the options, the `identity` setting, keygen's key, or a question."""
    keys = Keys(identity or [], mention_unusable=mention_unusable)
    if not identity and settings.identity:
        keys.identity_files = [expand(settings.identity)]
    if ask and terminal.can_ask():
        keys.ask_passphrase = _ask_passphrase
        keys.ask_key_passphrase = ask_key_passphrase
        keys.ask_identity = _ask_identity
    if passphrase_file:
        keys.ask_passphrase = partial(read_passphrase, passphrase_file)
    return keys


def _ask_passphrase() -> str:
    return terminal.ask_secret(passphrase_prompt(), _(_USE_A_FILE))


def _ask_new_passphrase() -> str:
    passphrase = _ask_passphrase()
    if passphrase and terminal.ask_secret(passphrase_again_prompt(), _(_USE_A_FILE)) == passphrase:
        return passphrase
    raise FriendpackError(_("the passphrases are empty or differ"), _("Try again."))


def _ask_identity() -> Path:
    return Path(terminal.ask(identity_prompt())).expanduser()


def ask_key_passphrase(key: Path) -> str:
    return terminal.ask_secret(key_passphrase_prompt(key), _("Use a key with no passphrase."))


def signer_from(key: Path | None) -> Callable[[Path], Path] | None:
    """Give a function that signs a file. The key is loaded now, so that a bad one stops early."""
    if key is None:
        return None
    from friendpack.crypto import signature

    signing_key = signature.load_signing_key(key, lambda: ask_key_passphrase(key))
    return lambda path: signature.sign(path, signing_key)


def encryption_from(
    encrypt_to: list[str] | None, passphrase: bool, passphrase_file: Path | None
) -> EncryptTo | None:
    """What the options say to encrypt to, if anything."""
    if encrypt_to and (passphrase or passphrase_file):
        raise FriendpackError(
            _("an archive takes either recipients or a passphrase"),
            _("Drop one of --encrypt-to and --passphrase."),
        )
    if passphrase_file:
        return EncryptTo(passphrase=read_passphrase(passphrase_file))
    if passphrase:
        return EncryptTo(passphrase=_ask_new_passphrase())
    if not encrypt_to:
        return None
    encryption = read_recipients(encrypt_to)
    mention_unusable(encryption.unusable)
    return encryption


def mention_unusable(places: Sequence[str]) -> None:
    terminal.note(unusable_key_warnings(places))
