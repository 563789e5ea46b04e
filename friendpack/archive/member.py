"""One member of a tar or zip, as its reader yields it."""

from collections.abc import Callable
from typing import IO, NamedTuple

from friendpack.entry import Entry, Skip


class Member(NamedTuple):
    item: Entry | Skip
    """Its path is as the archive gives it, and may be empty, absolute or hold `..`."""
    open: Callable[[], IO[bytes]]
    """A file's bytes. Good once, and only until the next member is taken."""
    comment: str = ""


def clean_path(name: str) -> str:
    """Drop `.` parts and doubled or trailing slashes, which mean nothing."""
    parts = "/".join(part for part in name.split("/") if part not in ("", "."))
    return "/" + parts if name.startswith("/") else parts
