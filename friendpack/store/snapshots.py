"""The snapshots in a project's store, each with a card that saves opening it."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from friendpack import atomic, jsonio
from friendpack.archive.formats import ENCRYPTED_SUFFIX, SIGNATURE_SUFFIX
from friendpack.archive.manifest import Header, Scope
from friendpack.entry import Entry, Kind, Progress
from friendpack.errors import DamagedError, FriendpackError
from friendpack.project.model import Project
from friendpack.settings.read import Level
from friendpack.store.record import CARDS, archive_names, read_record

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
    from friendpack.crypto.keys import Keys

T = TypeVar("T")

SAFETY_LABEL = "before-restore"

_NAME = re.compile(r".*?-(\d{8}-\d{6})(?:-(.+?))?\.(?:tar|zip)(?:\.\w+)*", re.DOTALL)


class Snapshot(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A snapshot's card. That of an encrypted one holds no note and no name of a file."""

    archive: str
    size: int
    created: datetime
    number: int | None = None
    label: str | None = None
    note: str | None = None
    safety: bool = False
    scope: Scope = Scope.PROJECT
    level: Level | None = None
    project_id: str = ""
    files: int | None = None
    bytes: int | None = None
    recipients: tuple[str, ...] = ()
    states: dict[Scope, str] = {}
    """A digest of the files' metadata, by which a later snapshot sees that nothing changed."""
    sha256: str | None = None
    """Of the archive's own bytes. Only at a sync destination."""
    unreadable: bool = False

    @property
    def path(self) -> Path:
        return Path(self.archive)

    @property
    def name(self) -> str:
        return os.path.basename(self.archive)

    @property
    def encrypted(self) -> bool:
        return self.archive.endswith(ENCRYPTED_SUFFIX)

    @property
    def ref(self) -> str:
        """The REF that always means this snapshot."""
        return self.name if self.number is None else f"@{self.number}"

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        from friendpack.archive.read.open import open_archive

        return open_archive(self.path, keys, trusted=True, progress=progress)


def card_for(path: Path, size: int, header: Header, entries: Iterable[Entry]) -> Snapshot:
    sizes = [entry.size for entry in entries if entry.kind is not Kind.DIR]
    return Snapshot(
        archive=str(path),
        size=size,
        created=header.created,
        number=header.number,
        label=header.label,
        note=None if path.name.endswith(ENCRYPTED_SUFFIX) else header.note,
        safety=header.safety,
        scope=header.scope,
        level=header.level,
        project_id=header.project_id,
        recipients=header.recipients,
        files=len(sizes),
        bytes=sum(sizes),
    )


def snapshots(store: Path) -> list[Snapshot]:
    """Newest first."""
    numbers = read_record(store).numbers
    found = []
    for name in archive_names(store):
        with suppress(FileNotFoundError):
            snapshot = load_card(store / name)
            found.append(replace(snapshot, number=numbers[name]) if name in numbers else snapshot)
    return sorted(found, key=lambda one: (one.created, one.number or 0), reverse=True)


def load_card(path: Path) -> Snapshot:
    """The card of an archive in a store, made again from the archive if it is lost or stale."""
    status = path.stat()
    card = None
    with suppress(OSError, ValueError):
        card = replace(jsonio.loads(card_path(path).read_bytes(), Snapshot), archive=str(path))
    if card and card.size == status.st_size:
        return card
    guessed = (
        replace(card, size=status.st_size)
        if card
        else card_from_name(path, status.st_size, status.st_mtime)
    )
    if guessed.encrypted:
        return guessed
    try:
        archive = guessed.open()
    except (FriendpackError, OSError):
        return replace(guessed, unreadable=True)
    if not archive.manifest:
        return replace(guessed, unreadable=archive.damage() is not None)
    rebuilt = card_for(path, status.st_size, archive.manifest, archive.entries.values())
    with suppress(OSError):
        save_card(rebuilt)
    return rebuilt


def card_from_name(path: Path, size: int, mtime: float) -> Snapshot:
    """What an archive's name tells."""
    created, label = datetime.fromtimestamp(mtime), None
    if match := _NAME.fullmatch(path.name):
        label = match[2]
        with suppress(ValueError):
            created = datetime.strptime(match[1], "%Y%m%d-%H%M%S")
    safety = (label or "").startswith(SAFETY_LABEL)
    return Snapshot(
        archive=str(path),
        size=size,
        created=created.astimezone(),
        label=label,
        safety=safety,
        scope=Scope.PATHS if safety else Scope.PROJECT,
    )


def card_path(archive: Path, kind: str = "json") -> Path:
    return archive.parent / CARDS / f"{archive.name}.{kind}"


def encode_card(snapshot: Snapshot) -> bytes:
    return jsonio.dumps(replace(snapshot, archive=snapshot.name))


def save_card(snapshot: Snapshot) -> None:
    save_beside(card_path(snapshot.path), encode_card(snapshot))


def save_context(snapshot: Snapshot, entries: Iterable[Entry]) -> None:
    if not snapshot.encrypted:
        with suppress(OSError):
            save_beside(card_path(snapshot.path, "context"), jsonio.dumps(list(entries)))


def save_beside(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    atomic.write(path, data)


def context_entries(
    project: Project, snapshot: Snapshot, keys: "Keys | None" = None
) -> dict[str, Entry]:
    """A snapshot's context files. Only an encrypted snapshot has to be opened each time."""
    with suppress(OSError, ValueError):
        cached = jsonio.loads(card_path(snapshot.path, "context").read_bytes(), list[Entry])
        return {entry.path: entry for entry in cached}
    from friendpack.project.files import context_files

    entries = context_files(project, snapshot.open(keys).entries.values())
    save_context(snapshot, entries.values())
    return entries


def readable(
    chosen: Iterable[Snapshot], read: Callable[[Snapshot], T]
) -> tuple[list[tuple[Snapshot, T]], list[str]]:
    """What can be read of each snapshot, and why the others cannot. With none, a key is needed."""
    from friendpack.crypto.keys import NoKeyError

    found, failures = [], []
    for snapshot in chosen:
        try:
            found.append((snapshot, read(snapshot)))
        except (DamagedError, NoKeyError) as error:
            failures.append(error)
    if failures and not found:
        raise failures[0]
    return found, [error.message for error in failures]


def companions(archive: Path) -> list[Path]:
    """The files that belong to an archive in a store, and go when it goes."""
    signature = archive.with_name(archive.name + SIGNATURE_SUFFIX)
    return [signature, *(card_path(archive, kind) for kind in ("json", "context", "vitals"))]


def next_number(store: Path, history: Iterable[Snapshot]) -> int:
    return max([read_record(store).last_number, *(one.number or 0 for one in history)]) + 1
