"""Turn an archive's member names into a tree that is safe to write below one folder."""

import sys
from collections.abc import Iterable

from msgspec.structs import replace

from friendpack.archive.manifest import MANIFEST_NAME
from friendpack.entry import Entry, Kind, Skip, Why, ancestors
from friendpack.project import CONTEXT_FOLDER

_LONGEST_PATH = 4096
_FORBIDDEN = "\0\\:" if sys.platform == "win32" else "\0"


def is_safe(path: str) -> bool:
    return (
        len(path) <= _LONGEST_PATH
        and {"", ".", ".."}.isdisjoint(path.split("/"))
        and not any(c in path for c in _FORBIDDEN)
    )


def is_finder_data(path: str, tops: Iterable[str] = ()) -> bool:
    """What macOS adds beside an archive's real contents."""
    return path.partition("/")[0] == "__MACOSX" or (path[:2] == "._" and path[2:] in tops)


def top_folder(items: list[Entry | Skip]) -> str:
    """The single folder that holds everything, or the empty string if there is none."""
    safe = [item for item in items if is_safe(item.path)]
    tops = {item.path.partition("/")[0] for item in safe}
    tops = {top for top in tops if not is_finder_data(top, tops)}
    # `tar cf x.tar .` and `tar cf x.tar .friend` hold a root's contents, not the root.
    if len(tops) != 1 or tops == {CONTEXT_FOLDER} or any(not item.path for item in items):
        return ""
    (top,) = tops
    own = [item for item in safe if item.path == top]
    return top if all(isinstance(item, Entry) and item.kind is Kind.DIR for item in own) else ""


def arrange(listed: Iterable[Entry]) -> tuple[dict[str, Entry], list[Skip]]:
    """The entries by path, each folder before its contents, and those that must not be written.

    As in tar, the last of several members with one name wins.
    """
    latest = {entry.path: entry for entry in listed if entry.path != MANIFEST_NAME}
    entries: dict[str, Entry] = {}
    refused: list[Skip] = []
    for path, entry in latest.items():
        if not is_safe(path) or "\0" in (entry.target or ""):
            reason = "its name is too long, or leads outside the target"
            refused.append(Skip(path[:_LONGEST_PATH], Why.UNREAD, reason))
            continue
        parent = entries.get(path.rpartition("/")[0])
        above = [] if parent and parent.kind is Kind.DIR else list(ancestors(path))
        if any(one in latest and latest[one].kind is not Kind.DIR for one in above):
            refused.append(Skip(path, Why.UNREAD, "it would be written through a link or a file"))
        else:
            for folder in reversed(above):
                implied = Entry(folder, Kind.DIR, mode=0o755, mtime_ns=entry.mtime_ns)
                entries.setdefault(folder, latest.get(folder, implied))
            entries[path] = replace(entry, disk=None) if entry.disk else entry
    return entries, refused
