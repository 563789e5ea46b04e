"""A saved moment of a project: what is known of it without opening it."""

import builtins
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from msgspec import Struct

from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.archive.manifest import Header, Scope
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.entry import Entry, Kind, Progress
from friendpack.errors import DamagedError
from friendpack.settings.read import Level

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
    from friendpack.crypto.keys import Keys

T = TypeVar("T")

SAFETY_LABEL = "before-restore"

_NAME = re.compile(r".*?-(\d{8}-\d{6})(?:-(.+?))?\.(?:tar|zip)(?:\.\w+)*", re.DOTALL)


class Moment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An encrypted moment has no note here, and no name of a file."""

    archive: str
    """The file that names it in the store. Its bytes are reached by `open` and `export` alone."""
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
        """The REF that always means this moment."""
        return self.name if self.number is None else f"@{self.number}"

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        raise NotImplementedError

    def export(self) -> IO[builtins.bytes]:
        """The moment as one self-contained archive."""
        raise NotImplementedError


class Snapshot(Moment, frozen=True, kw_only=True, omit_defaults=True):
    """A moment that is one archive."""

    sha256: str | None = None
    """Of the archive's own bytes. Only at a sync destination."""

    @property
    def signature(self) -> Path:
        return Path(self.archive + SIGNATURE_SUFFIX)

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        from friendpack.archive.read.open import open_archive

        return open_archive(self.path, keys, trusted=True, progress=progress)

    def export(self) -> IO[builtins.bytes]:
        return self.path.open("rb")


def snapshot_from_header(
    path: Path, size: int, header: Header, entries: Iterable[Entry]
) -> Snapshot:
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


def snapshot_from_name(path: Path, size: int, mtime: float) -> Snapshot:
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


def readable(
    chosen: Iterable[Moment], read: Callable[[Moment], T]
) -> tuple[list[tuple[Moment, T]], list[str]]:
    """What can be read of each moment, and why the others cannot. With none, a key is needed."""
    from friendpack.crypto.keys import NoKeyError

    found, failures = [], []
    for moment in chosen:
        try:
            found.append((moment, read(moment)))
        except (DamagedError, NoKeyError) as error:
            failures.append(error)
    if failures and not found:
        raise failures[0]
    return found, [error.message for error in failures]
