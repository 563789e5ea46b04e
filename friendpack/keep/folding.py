"""Refuse names that a file system would take for one and the same."""

import os
from collections.abc import Iterable
from pathlib import Path

from friendpack import atomic
from friendpack.errors import FriendpackError
from friendpack.text import nfc


def require_distinct_names(target: Path, paths: Iterable[str]) -> None:
    first_spelling: dict[str, str] = {}
    answers: dict[bool, bool] = {}
    for path in sorted(paths):
        other = first_spelling.setdefault(nfc(path).casefold(), path)
        if other == path:
            continue
        by_case = nfc(other) != nfc(path)
        if by_case not in answers:
            answers[by_case] = _folds(target, *(("a", "A") if by_case else ("が", "か\u3099")))
        if answers[by_case]:
            raise FriendpackError(
                f"{other} and {path} would be one file on the file system of {target}",
                "Restore to a disk that tells them apart, or one of them with --only.",
            )


def _folds(target: Path, one: str, other: str) -> bool:
    folder = next(place for place in (target, *target.parents) if place.is_dir())
    stem = str(folder / atomic.temporary_name())
    os.mkdir(stem + one)
    try:
        return os.path.lexists(stem + other)
    finally:
        os.rmdir(stem + one)
