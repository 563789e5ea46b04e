"""The names of archives and of the store's folders."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from friendpack.archive.formats import ENCRYPTED_SUFFIX, Format, format_of
from friendpack.errors import FriendpackError
from friendpack.language import _, all_of
from friendpack.text import nfc

ARCHIVE_NAME = re.compile(r"[^.].*\.(tar\.zst|tar\.gz|tar|zip)(\.age)?", re.DOTALL)

_OTHER_FORMATS = (".7z", ".rar", ".xz", ".txz", ".bz2", ".tbz2", ".gpg")


def slug(words: str, most: int) -> str:
    """Turn words into part of a file name that is valid everywhere, of at most `most` bytes."""
    safe = re.sub(r"[^\w.+]+", "-", nfc(words)).encode()[:most]
    return safe.decode(errors="ignore").strip("-.")


def checked_output(
    output: Path, format: Format | None, default: Format, *, encrypted: bool
) -> tuple[Path, Format]:
    """Return the file that `-o` names, and its format.

    A name must not promise what the file is not.
    """
    named_format = format_of(output.name)
    name = output.name.lower()
    if os.path.lexists(output):
        message = _("{path} already exists").format(path=output)
        raise FriendpackError(message, _("Choose another name; none is replaced."))
    if name == "-":
        message = _("an archive is not written to standard output")
        raise FriendpackError(message, _("Give -o a file."))
    if name.endswith(_OTHER_FORMATS):
        message = _("{path} names a format that friendpack does not write").format(path=output)
        hint = _("The formats are {formats}.").format(formats=all_of(Format))
        raise FriendpackError(message, hint)
    if format and named_format and named_format is not format:
        message = _("{path} is not a name for a {format}").format(path=output, format=format)
        raise FriendpackError(message, _("Drop --format, or rename."))
    if name.endswith(ENCRYPTED_SUFFIX) and not encrypted:
        message = _("{path} is a name for an encrypted file").format(path=output)
        raise FriendpackError(message, _("Add --encrypt-to RECIPIENT or --passphrase."))
    return output.parent.resolve(strict=True) / output.name, format or named_format or default


def numbered_names(name: str) -> Iterator[str]:
    """Yield an archive's name, and then that name with `-2`, `-3` and so on before its suffixes."""
    match = ARCHIVE_NAME.fullmatch(name)
    cut = match.start(1) - 1 if match else len(name)
    yield name
    yield from (f"{name[:cut]}-{number}{name[cut:]}" for number in count(2))


def damaged_names(name: str) -> Iterator[str]:
    """Yield new names for a damaged file, under which it is kept but no longer counts."""
    return numbered_names(f"{name}.damaged")


def free_name(folder: Path, stem: str, format: Format, *, encrypted: bool) -> Path:
    """Find a name that is taken neither plain nor encrypted: a sync may encrypt on the way."""

    def is_free(name: str) -> bool:
        return not any(os.path.lexists(folder / (name + end)) for end in ("", ENCRYPTED_SUFFIX))

    name = next(filter(is_free, numbered_names(f"{stem}.{format}")))
    return folder / (name + ENCRYPTED_SUFFIX if encrypted else name)
