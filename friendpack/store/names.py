"""The names of archives and of the store's folders."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from friendpack.archive.formats import ENCRYPTED_SUFFIX, Format, format_of
from friendpack.errors import FriendpackError
from friendpack.text import nfc, series

ARCHIVE_NAME = re.compile(r"[^.].*\.(tar\.zst|tar\.gz|tar|zip)(\.age)?", re.DOTALL)

_OTHER_FORMATS = (".7z", ".rar", ".xz", ".txz", ".bz2", ".tbz2", ".gpg")


def slug(words: str, most: int) -> str:
    """Words as part of a file name that is valid everywhere, of at most `most` bytes."""
    safe = re.sub(r"[^\w.+]+", "-", nfc(words)).encode()[:most]
    return safe.decode(errors="ignore").strip("-.")


def checked_output(
    output: Path, format: Format | None, default: Format, *, encrypted: bool
) -> tuple[Path, Format]:
    """The file that `-o` names, and its format. A name must not promise what the file is not."""
    named, name = format_of(output.name), output.name.lower()
    if os.path.lexists(output):
        raise FriendpackError(f"{output} already exists", "Choose another name; none is replaced.")
    if name == "-":
        raise FriendpackError("an archive is not written to standard output", "Give -o a file.")
    if name.endswith(_OTHER_FORMATS):
        hint = f"The formats are {series(Format)}."
        raise FriendpackError(f"{output} names a format that friendpack does not write", hint)
    if format and named and named is not format:
        raise FriendpackError(f"{output} is not a name for a {format}", "Drop --format, or rename.")
    if name.endswith(ENCRYPTED_SUFFIX) and not encrypted:
        hint = "Add --encrypt-to RECIPIENT or --passphrase."
        raise FriendpackError(f"{output} is a name for an encrypted file", hint)
    return output.parent.resolve(strict=True) / output.name, format or named or default


def numbered_names(name: str) -> Iterator[str]:
    """An archive's name, and then that name with `-2`, `-3` and so on before its suffixes."""
    match = ARCHIVE_NAME.fullmatch(name)
    cut = match.start(1) - 1 if match else len(name)
    yield name
    yield from (f"{name[:cut]}-{number}{name[cut:]}" for number in count(2))


def damaged_names(name: str) -> Iterator[str]:
    """What a damaged file may be renamed to, so that it is kept but no longer counts."""
    return numbered_names(f"{name}.damaged")


def free_name(folder: Path, stem: str, format: Format, *, encrypted: bool) -> Path:
    """A name that is taken neither plain nor encrypted, since a sync may encrypt on the way."""
    name = next(
        name
        for name in numbered_names(f"{stem}.{format}")
        if not any(os.path.lexists(folder / (name + end)) for end in ("", ENCRYPTED_SUFFIX))
    )
    return folder / (name + ENCRYPTED_SUFFIX if encrypted else name)
