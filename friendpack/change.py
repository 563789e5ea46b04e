"""The one diff: how one set of entries differs from another."""

import hashlib
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from friendpack.entry import Entry, Kind, open_file, tree_order


class How(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    MODIFIED = "modified"
    MODE = "mode"
    TIME = "time"


class Change(NamedTuple):
    path: str
    how: How
    before: Entry | None
    after: Entry | None

    @property
    def is_folder(self) -> bool:
        return all(entry.kind is Kind.DIR for entry in (self.before, self.after) if entry)


def compare(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> list[Change]:
    """In tree order. A file on disk is read only if its size and stamp leave the answer open."""
    changes = []
    for path in before.keys() | after.keys():
        old, new = before.get(path), after.get(path)
        if old != new and (how := _how(old, new)):
            changes.append(Change(path, how, old, new))
    return sorted(changes, key=lambda change: tree_order(change.path))


def _how(old: Entry | None, new: Entry | None) -> How | None:
    if old is None or new is None:
        return How.ADDED if new else How.REMOVED
    if not same_contents(old, new):
        return How.MODIFIED
    if (old.mode ^ new.mode) & _comparable_bits(old, new):
        return How.MODE
    # Windows keeps times in units of 100 ns.
    resolution = 100 if old.modeless or new.modeless else 1
    return How.TIME if old.mtime_ns // resolution != new.mtime_ns // resolution else None


def same_contents(one: Entry, other: Entry) -> bool:
    if (one.kind, one.size, one.target) != (other.kind, other.size, other.target):
        return False
    if one.kind is not Kind.FILE or (one.ctime_ns and one.stamp == other.stamp):
        return True
    try:
        return digest(one) == digest(other)
    except OSError:
        return False


def digest(entry: Entry) -> str:
    if entry.sha256:
        return entry.sha256
    hasher = hashlib.sha256()
    with open_file(entry.disk or "") as file:
        while chunk := file.read(min(entry.size + 1, 1 << 20)):
            hasher.update(chunk)
    return hasher.hexdigest()


def _comparable_bits(old: Entry, new: Entry) -> int:
    if not (old.modeless or new.modeless):
        return 0o7777
    return 0o200 if old.kind is Kind.FILE else 0
