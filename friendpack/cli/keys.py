"""Turn the encryption options into keys and locks, asking for what is missing."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import terminal
from friendpack.crypto.keys import EncryptTo, Keys, read_recipients
from friendpack.errors import FriendpackError
from friendpack.report import style
from friendpack.settings.read import Settings, expand, read_text
from friendpack.text import printable

Recipients = Annotated[
    list[str] | None,
    Option(
        "--encrypt-to",
        metavar="RECIPIENT",
        help="Encrypt to an age key, an SSH public key or a file of them. Repeatable.",
    ),
]
Passphrase = Annotated[
    bool, Option("--passphrase", help="Encrypt with a passphrase (archives up to 512 MiB).")
]
Sign = Annotated[
    Path | None,
    Option("--sign", metavar="SSH_KEY", help="Write a detached SSH signature, FILE.sig."),
]

_FLAG = "--passphrase-file FILE"


def keys_from(
    settings: Settings,
    identity: list[Path] | None,
    passphrase_file: Path | None,
    *,
    ask: bool = True,
) -> Keys:
    """What opens archives: the options, the `identity` setting, keygen's key, or a question."""
    files = identity or ([expand(settings.identity)] if settings.identity else [])

    def passphrase() -> str:
        if passphrase_file:
            return _read_passphrase(passphrase_file)
        return terminal.ask_secret("Passphrase", _FLAG)

    def ask_identity() -> Path:
        return Path(terminal.ask("It is encrypted. Path of its key:")).expanduser()

    asking = ask and terminal.can_ask()
    return Keys(
        files,
        passphrase if passphrase_file or asking else None,
        ask_key_passphrase if asking else None,
        ask_identity if asking else None,
        mention_unusable,
    )


def ask_key_passphrase(key: Path) -> str:
    return terminal.ask_secret(f"Passphrase for {printable(str(key))}", "a key with no passphrase")


def signer_from(key: Path | None) -> Callable[[Path], Path] | None:
    """The key is loaded now, so that a bad one stops the work before it starts."""
    if key is None:
        return None
    from friendpack.crypto import signature

    loaded = signature.load_signing_key(key, lambda: ask_key_passphrase(key))
    return lambda path: signature.sign(path, loaded)


def lock_from(
    encrypt_to: list[str] | None, passphrase: bool, passphrase_file: Path | None
) -> EncryptTo | None:
    """What the options say to encrypt to, if anything."""
    if encrypt_to and (passphrase or passphrase_file):
        message = "an archive takes either recipients or a passphrase"
        raise FriendpackError(message, "Drop one of --encrypt-to and --passphrase.")
    if passphrase_file:
        return EncryptTo(passphrase=_read_passphrase(passphrase_file))
    if passphrase:
        first = terminal.ask_secret("Passphrase", _FLAG)
        if not first or terminal.ask_secret("Passphrase again", _FLAG) != first:
            raise FriendpackError("the passphrases are empty or differ", "Try again.")
        return EncryptTo(passphrase=first)
    if not encrypt_to:
        return None
    lock = read_recipients(encrypt_to)
    mention_unusable(lock.unusable)
    return lock


def mention_unusable(places: Sequence[str]) -> None:
    lead = f"{style.warning('warning:')} passed over a key that friendpack cannot use:"
    terminal.note(f"{lead} {printable(place)}" for place in places)


def _read_passphrase(path: Path) -> str:
    content = read_text(path, pipe=True)
    if not content or not (first := content.splitlines()[0]):
        message = f"{path} is missing, or its first line is empty"
        raise FriendpackError(message, "Put the passphrase on the file's first line.")
    return first
