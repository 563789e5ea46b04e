"""What to call a moment, or a turn's undo, of which only the file's name was noted."""

import re
import time
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.store.list_names import number_in_name
from friendpack.store.snapshot import load_snapshot, snapshot_from_name
from friendpack.store.store import RECORD_NAME, Store
from friendpack.system.disks import WINDOWS

_TURN = re.compile(r"t\d+")
_UNDO_ARCHIVE = re.compile(r"undo-(t\d+)\..+")
_SNAPSHOT_NAME = re.compile(r".+-\d{8}-\d{6}(-.+)?\.(tar|zip)(\.\w+)*")


def is_turn_id(name: str) -> bool:
    return bool(_TURN.fullmatch(name))


def turn_undone_by(archive: Path) -> str | None:
    match = _UNDO_ARCHIVE.fullmatch(archive.name)
    return match[1] if match else None


def archive_name(path: Path) -> str:
    """`@4` for a moment in a store, and the file's name for any other archive."""
    for store in (Store(path.parent), Store(path.parent.parent)):
        if store.holds(path) and (store.folder / RECORD_NAME).exists():
            return name_in_store(store, path.name)
    return path.name


def name_in_store(store: Store, name: str) -> str:
    """`@4` or `@3 before-m6`. A snapshot that is gone is known by its label or its time."""
    label = None
    number = number_in_name(name)
    if number is None:
        try:
            snapshot = load_snapshot(store.folder / name)
        except (OSError, FriendpackError):
            return _name_without_number(name)
        number = snapshot.number
        label = None if snapshot.safety else snapshot.label
    number = store.record().numbers.get(name, number)
    if number is None:
        return _name_without_number(name)
    ref = str(number) if WINDOWS else f"@{number}"
    return f"{ref} {label}" if label else ref


def _name_without_number(name: str) -> str:
    if not _SNAPSHOT_NAME.fullmatch(name):
        return name  # The user chose it.
    snapshot = snapshot_from_name(Path(name), 0, time.time())
    if snapshot.label and not snapshot.safety:
        return snapshot.label
    return _("the snapshot of {time}").format(time=f"{snapshot.created:%Y-%m-%d %H:%M}")
