"""SQLite databases, whose state is spread over several files while they are in use."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from friendpack import atomic
from friendpack.entry import Entry, Skip, Why, open_file
from friendpack.reason import Reason

SIDECARS = ("-wal", "-journal", "-shm")

_DATABASE = b"SQLite format 3\0"
_LOGS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7")
_RETRY_SECONDS = 0.02


def _starts_with(disk: str, magic: bytes | tuple[bytes, ...]) -> bool:
    try:
        with open_file(disk) as file:
            return file.read(16).startswith(magic)
    except OSError:
        return False


def has_log(disk: str) -> bool:
    """Whether SQLite would apply a WAL or a journal to whatever file has this name."""
    return any(_starts_with(disk + suffix, _LOGS) for suffix in SIDECARS[:2])


def is_in_use(shared_memory: str) -> bool:
    """Tell by a database's `-shm` file whether another program has it open.

    Each connection holds a shared lock on byte 128 of that file. Windows refuses to replace it.
    """
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with open(shared_memory, "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 128)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _read_only_uri(disk: str) -> str:
    """Even a reader writes to the `-shm` file, unless it is told not to. It must create one."""
    uri = f"{Path(disk).as_uri()}?mode=ro"
    return f"{uri}&readonly_shm=1" if os.path.exists(disk + "-shm") else uri


@dataclass
class Consistent:
    """A list of files as a Source, with each live database replaced by a backup of it."""

    items: list[Entry | Skip]
    scratch: Path | None
    """Where to make the copies. With None they stay in memory, for an encrypted snapshot."""
    fold: bool = True
    patience: float = 4
    """How many seconds are left to wait for databases that are locked."""
    _copy: IO[bytes] | None = None

    def __iter__(self) -> Iterator[Entry | Skip]:
        logged = {
            item.path.rpartition("-")[0]
            for item in self.items
            if self.fold and item.path.endswith(SIDECARS[:2]) and isinstance(item, Entry)
        }
        folded: set[str] = set()
        for item in self.items:
            if item.path in folded:
                yield Skip(item.path, Why.EXCLUDED, Reason.FOLDED)
            elif item.path in logged and isinstance(item, Entry) and item.size and item.disk:
                with ExitStack() as cleanup:
                    self._copy = self._back_up(item.disk, cleanup)
                    if self._copy:
                        size = self._copy.seek(0, os.SEEK_END)
                        item = replace(item, size=size, ctime_ns=0, twin=None, disk=None)
                        folded.update(item.path + suffix for suffix in SIDECARS)
                    yield item
            else:
                yield item

    def open(self, entry: Entry) -> IO[bytes]:
        assert self._copy
        self._copy.seek(0)
        return self._copy

    def _back_up(self, disk: str, cleanup: ExitStack) -> IO[bytes] | None:
        """None if SQLite cannot read it now. Its files are then saved as they are, together."""
        if not (_starts_with(disk, _DATABASE) and has_log(disk)):
            return None
        import sqlite3

        def give_up_if_locked(status: int, remaining: int, total: int) -> None:
            if status != sqlite3.SQLITE_DONE:
                self.patience -= _RETRY_SECONDS
                if self.patience < 0:
                    raise sqlite3.OperationalError

        path = cleanup.enter_context(atomic.temporary(self.scratch)) if self.scratch else None
        try:
            with (
                closing(sqlite3.connect(_read_only_uri(disk), timeout=0, uri=True)) as live,
                closing(sqlite3.connect(path or ":memory:")) as copy,
            ):
                live.backup(copy, progress=give_up_if_locked, sleep=_RETRY_SECONDS)
                if not path:
                    return io.BytesIO(copy.serialize())
        except sqlite3.Error:
            return None
        return cleanup.enter_context(path.open("rb"))
