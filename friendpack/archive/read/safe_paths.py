"""Turn an archive's member names into a tree that is safe to write below one folder."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from friendpack.archive.manifest import MANIFEST_NAME
from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Kind, Skip, Why, ancestors
from friendpack.reason import Reason
from friendpack.system.disks import WINDOWS

_LONGEST_PATH = 4096
_UNSAFE = ("\0", "//", "/./", "/../", *('\\:<>"|?*' if WINDOWS else ""))


def is_safe(path: str) -> bool:
    return _are_safe([path])


def _are_safe(paths: Collection[str]) -> bool:
    """Check all the paths at once, which is many times quicker than one by one."""
    joined = f"/{'/'.join(paths)}/"
    too_long = max(map(len, paths), default=0) > _LONGEST_PATH
    return not too_long and not any(part in joined for part in _UNSAFE)


def is_finder_data(path: str, tops: Iterable[str] = ()) -> bool:
    """Tell whether macOS added this beside an archive's real contents, which are `tops`."""
    if path.partition("/")[0] == "__MACOSX":
        return True
    return path.startswith("._") and path.removeprefix("._") in tops


def top_folder(items: list[Entry | Skip]) -> str:
    """Name the single folder that holds everything. Return the empty string if there is none."""
    safe = [item for item in items if is_safe(item.path)]
    tops = {item.path.partition("/")[0] for item in safe}
    tops = {top for top in tops if not is_finder_data(top, tops)}
    # `tar cf x.tar .` and `tar cf x.tar .friend` hold a root's contents, not the root.
    if len(tops) != 1 or tops == {CONTEXT_FOLDER} or any(not item.path for item in items):
        return ""
    (top,) = tops
    for item in safe:
        if item.path == top and (isinstance(item, Skip) or item.kind is not Kind.DIR):
            return ""
    return top


def arrange(listed: Iterable[Entry]) -> tuple[dict[str, Entry], list[Skip]]:
    """Return the entries by path, folders before their contents, and those not to be written.

    As in tar, the last of several members with one name wins.
    """
    latest = {entry.path: entry for entry in listed if entry.path != MANIFEST_NAME}
    entries: dict[str, Entry] = {}
    refused: list[Skip] = []
    all_safe = _are_safe(latest)
    folders = {""}
    for path, entry in latest.items():
        if not (all_safe or is_safe(path)) or (entry.target and "\0" in entry.target):
            refused.append(Skip(path[:_LONGEST_PATH], Why.UNREAD, Reason.UNSAFE_NAME))
            continue
        if path.rpartition("/")[0] not in folders:
            above = list(ancestors(path))[::-1]
            if any(up in latest and latest[up].kind is not Kind.DIR for up in above):
                refused.append(Skip(path, Why.UNREAD, Reason.THROUGH_LINK))
                continue
            for folder in above:
                implied = Entry(folder, Kind.DIR, mode=0o755, mtime_ns=entry.mtime_ns)
                entries.setdefault(folder, latest.get(folder, implied))
            folders.update(above)
        entries[path] = replace(entry, disk=None) if entry.disk else entry
    return entries, refused
