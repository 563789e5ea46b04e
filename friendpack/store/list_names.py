"""The name of a checkpoint's list, which tells what must be known even if its card is lost."""

import re
from datetime import datetime

from friendpack.archive.pooled import ENCRYPTED_LIST_SUFFIX, LIST_SUFFIX

REMNANT_MARK = ".remnant"
"""Keeps a remnant from passing for a whole checkpoint."""
LIST_NAME = re.compile(r"(\d+)-(\d{8}-\d{6})(?:-([0-9a-f]{12}))?(?:\.remnant)?(?:\.age)?\.txt")


def list_name(
    number: int, created: datetime, *, encrypted: bool, machine: str = "", is_remnant: bool = False
) -> str:
    """`machine` is empty for a checkpoint that was taken here."""
    stem = f"{number}-{created:%Y%m%d-%H%M%S}"
    if machine:
        stem += f"-{machine}"
    if is_remnant:
        stem += REMNANT_MARK
    return stem + (ENCRYPTED_LIST_SUFFIX if encrypted else LIST_SUFFIX)


def number_in_name(name: str) -> int | None:
    """The number that a checkpoint was stored under. None if this is no list's name."""
    match = LIST_NAME.fullmatch(name)
    return int(match[1]) if match else None


def machine_in_name(name: str) -> str:
    match = LIST_NAME.fullmatch(name)
    return (match[3] or "") if match else ""
