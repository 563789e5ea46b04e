"""Overwrite a value in a file on disk, in place, so that an agent that has it open can go on."""

import os
from contextlib import suppress
from pathlib import Path

from friendpack import atomic
from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.history.secrets.versions import Versions, version_on_disk
from friendpack.keep.scrub.databases import holds_value, is_database, scrub_database
from friendpack.keep.scrub.editor import Editor, FileEdit
from friendpack.keep.scrub.remaining import Left
from friendpack.streams.blocks import BLOCK, merged

_ONLY_GROW = (".jsonl", ".log", ".txt")


def look_at(entry: Entry, editor: Editor, versions: Versions) -> tuple[bool, Left | None]:
    """Tell whether a scrub would change the file, and why a value would stay."""
    try:
        if is_database(entry.disk or ""):
            return holds_value(entry.disk or "", editor), None
        edit = editor.edit(version_on_disk(entry), versions)
    except FileNotFoundError:
        return False, None
    except (OSError, FriendpackError):
        return False, Left.UNREADABLE
    return edit.changes, edit.left


def overwrite(entry: Entry, editor: Editor, versions: Versions) -> Left | None:
    """The file is read again, since it may have grown. Give the reason if a value stays."""
    disk = entry.disk or ""
    try:
        if is_database(disk):
            return scrub_database(disk, editor)
        before = os.stat(disk)
        edit = editor.edit(version_on_disk(entry), versions)
        if not edit.changes:
            return edit.left
        if edit.is_whole:
            _replace_whole(Path(disk), edit, before)
        elif not _write_in_place(disk, edit, before):
            return Left.UNWRITABLE
        # Agents order conversations by this time, and delete them by it.
        if os.stat(disk).st_size == before.st_size:
            with suppress(OSError):
                os.utime(disk, ns=(before.st_atime_ns, before.st_mtime_ns))
    except FileNotFoundError:
        return None
    except (OSError, FriendpackError):
        return Left.UNWRITABLE
    return edit.left


def _write_in_place(disk: str, edit: FileEdit, planned_for: os.stat_result) -> bool:
    """Return False, having written nothing, if its agent has rewritten the file meanwhile."""
    with open(disk, "r+b", buffering=0) as file:
        now = os.fstat(file.fileno())
        has_grown = now.st_size > planned_for.st_size and disk.endswith(_ONLY_GROW)
        is_as_read = (now.st_size, now.st_mtime_ns) == (
            planned_for.st_size,
            planned_for.st_mtime_ns,
        )
        if now.st_ino != planned_for.st_ino or not (is_as_read or has_grown):
            return False
        # From the end, since it is the first place that tells a next run what the value is.
        for number, patches in reversed(list(enumerate(edit.patches))):
            for offset, data in reversed(merged(patches)):
                file.seek(number * BLOCK + offset)
                file.write(data)
        atomic.sync_file(file.fileno())
    return True


def _replace_whole(path: Path, edit: FileEdit, before: os.stat_result) -> None:
    """A compressed conversation is not in use, and half of a change would ruin it."""
    packed = b"".join(data for patches in edit.patches for _offset, data in patches)
    with atomic.writing(path, replace=True, mode=before.st_mode & 0o777) as file:
        file.write(packed)
