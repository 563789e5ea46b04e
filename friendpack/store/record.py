"""The store's layout: one folder per project, and the record kept in each."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from friendpack import atomic, jsonio, text
from friendpack.errors import FriendpackError
from friendpack.settings.read import Level, Settings, expand

RECORD_NAME = "project.json"
CARDS = "cards"
LOCK_WAIT_SECONDS = 600

ARCHIVE_NAME = re.compile(r"[^.].*\.(tar\.zst|tar\.gz|tar|zip)(\.age)?", re.DOTALL)


class Pending(Struct, frozen=True):
    """A restore that began to change the project and has not finished."""

    archive: str
    safety: str
    selection: str
    """The options that it was run with, to know the same request again."""


class Rewind(Struct, frozen=True):
    """A restore gave up, on purpose, what happened to these context files between two times."""

    to: datetime
    at: datetime
    paths: tuple[str, ...]


class Copy(Struct, frozen=True):
    """The last sync to one destination."""

    destination: str
    synced: datetime
    newest: datetime
    """When the newest snapshot there was taken."""
    recipients: tuple[str, ...] = ()
    repeatable: bool = False
    """`destination` is as it was typed, so a later sync can use it."""


class Record(Struct, frozen=True, omit_defaults=True):
    """What the store knows of a project beside its archives."""

    root: str = ""
    id: str = ""
    level: Level | None = None
    """The level last declared, which holds if friendpack.toml is deleted."""
    last_number: int = 0
    numbers: dict[str, int] = {}
    """New numbers of archives that came from elsewhere with a number already taken."""
    outputs: tuple[str, ...] = ()
    """Snapshots written into the project with `-o`. No restore removes them."""
    undo: str | None = None
    """The safety snapshot that takes the last restore back."""
    pending: Pending | None = None
    rewinds: tuple[Rewind, ...] = ()
    copies: tuple[Copy, ...] = ()
    """The most recent first."""
    staging: tuple[str, ...] = ()
    """Where restores keep temporary folders, noted first so that a crash leaves none for long."""


def store_home(settings: Settings) -> Path:
    """The folder that holds every project's folder."""
    if chosen := os.environ.get("FRIENDPACK_STORE"):
        return Path(os.path.realpath(os.path.expanduser(chosen)))
    if settings.store:
        return expand(settings.store)
    from platformdirs import user_data_path

    return Path(os.path.realpath(user_data_path("friendpack", appauthor=False)))


def slug(words: str, most: int) -> str:
    """Words as part of a file name that is valid everywhere, of at most `most` bytes."""
    safe = re.sub(r"[^\w.+]+", "-", text.nfc(words)).encode()[:most]
    return safe.decode(errors="ignore").strip("-.")


def store_folder(root: Path, settings: Settings) -> Path:
    """Follows from the root's path alone, so it is found again if every record is lost."""
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
    return store_home(settings) / f"{slug(root.name, 60) or 'project'}-{digest}"


def archive_names(store: Path) -> list[str]:
    try:
        return sorted(filter(ARCHIVE_NAME.fullmatch, os.listdir(store)))
    except (FileNotFoundError, NotADirectoryError):
        return []


def read_record(store: Path) -> Record:
    path = store / RECORD_NAME
    try:
        return jsonio.loads(path.read_bytes(), Record)
    except (FileNotFoundError, NotADirectoryError):
        return Record()
    except ValueError as error:
        if archive_names(store):
            return Record()  # The id, the numbers and the level are in the snapshots too.
        hint = "It may have held the project's level. Delete it, and run `friendpack init`."
        raise FriendpackError(f"{path} is damaged", hint) from error


def update_record(store: Path, **changes: object) -> Record:
    """The caller holds the lock."""
    before = read_record(store)
    record = msgspec.structs.replace(before, **changes)
    if record != before:
        atomic.write(store / RECORD_NAME, jsonio.dumps(record, indent=2))
    return record


def make_folder(folder: Path) -> None:
    """Create a project's folder, and the store around it, for the owner's eyes only."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def locked(store: Path, *, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    """One writer per project. The system drops the lock when its process dies."""
    from filelock import FileLock, Timeout

    make_folder(store)
    lock = FileLock(store / ".lock", mode=0o600, is_singleton=True)
    try:
        lock.acquire(timeout=wait)
    except Timeout as error:
        message = "another friendpack is still working on this project"
        raise FriendpackError(message, "Wait for it to finish, then try again.") from error
    try:
        for folder in (store, store / CARDS, *map(Path, read_record(store).staging)):
            atomic.sweep(folder)
        yield
    finally:
        lock.release()
