"""Remember how a settings file was before the hook went in, so that it can be so again.

Taking the hook's entries out does not tell whether there was a file, or an empty table in it.
Only that difference is kept: the rest of a settings file may hold keys.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from friendpack.system.state import read_state, write_state


class _Original(msgspec.Struct, frozen=True):
    digest: str
    """Of the text that is left once the hook's entries are taken out."""
    start: int
    end: int
    text: str | None
    """What stood in place of that text's part from `start` to `end`. None if there was no file."""
    new_folders: int
    """How many of the folders above the file were made for it."""


def remember_original(path: Path, before: str | None, stripped: str | None) -> None:
    """Call this before the file is written. `stripped` is what a removal would leave."""
    old, left = before or "", stripped or ""
    start = _common_length(old, left)
    tail = _common_length(old[start:][::-1], left[start:][::-1])
    text = None if before is None else old[start : len(old) - tail]
    new_folders = len([folder for folder in path.parents if not os.path.lexists(folder)])
    original = _Original(_digest(left), start, len(left) - tail, text, new_folders)
    write_state(_name(path), msgspec.json.encode(original))


def as_it_was(path: Path, stripped: str | None) -> str | None:
    """Give the original text, or `stripped` itself if the user has changed the file since."""
    original, left = _read(path), stripped or ""
    if original is None or original.digest != _digest(left):
        return stripped
    if original.text is None:
        return None
    return left[: original.start] + original.text + left[original.end :]


def forget_original(path: Path) -> None:
    """Also remove the folders that were made for the file, if nothing else is in them."""
    if original := _read(path):
        with suppress(OSError):
            for folder in path.parents[: original.new_folders]:
                folder.rmdir()
    write_state(_name(path), None)


def _common_length(first: str, second: str) -> int:
    """Count the characters with which both texts begin."""
    shorter = min(len(first), len(second))
    return next((at for at in range(shorter) if first[at] != second[at]), shorter)


def _read(path: Path) -> _Original | None:
    try:
        return msgspec.json.decode(read_state(_name(path)), type=_Original)
    except msgspec.DecodeError:
        return None


def _name(path: Path) -> str:
    return f"original-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
