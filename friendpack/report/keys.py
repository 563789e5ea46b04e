"""The questions about keys and passphrases, and what `keygen` says of a new key."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.language import _
from friendpack.report import style
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.share.keygen import NewKey


def passphrase_prompt() -> str:
    return _("Passphrase:")


def passphrase_again_prompt() -> str:
    return _("Passphrase again:")


def key_passphrase_prompt(key: Path) -> str:
    return _("Passphrase for {key}:").format(key=printable(str(key)))


def identity_prompt() -> str:
    return _("It is encrypted. Path of its key, such as identity.txt:")


def unusable_key_warnings(places: Iterable[str]) -> list[str]:
    sentence = _("passed over a key that friendpack cannot use: {place}")
    return [style.as_warning(sentence.format(place=printable(place))) for place in places]


def new_key_document(key: "NewKey") -> dict[str, object]:
    return {"identity": key.path, "recipient": key.recipient}


def public_key_line(key: "NewKey") -> str:
    return _("Public key: {key}").format(key=key.recipient)


def new_key_advice(key: "NewKey") -> list[str]:
    setting = f'recipients = ["{key.recipient}"]'
    how_to_use = _("To encrypt by default, add to ~/.friend/friendpack.toml: {setting}")
    return [
        _("The secret key is in {place}.").format(place=style.place(key.path)),
        style.warning(_("Keep a copy elsewhere: without it, what you encrypt is lost.")),
        how_to_use.format(setting=setting),
    ]
