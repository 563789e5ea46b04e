"""A saved moment of a project: what is known of it without opening it."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.archive.manifest import Header, Manifest, Occasion, Scope
from friendpack.archive.pooled import ENCRYPTED_LIST_SUFFIX, encode_list, name_of
from friendpack.context import AGENTS_FOLDER
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.entry import Kind, Progress, Skip, Why
from friendpack.errors import DamagedError
from friendpack.settings.read import Level
from friendpack.system.disks import WINDOWS
from friendpack.text import count, fold, series

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
    from friendpack.crypto.keys import Keys

T = TypeVar("T")

SAFETY_LABEL = "before-restore"

_NAME = re.compile(r".*?-(\d{8}-\d{6})(?:-(.+?))?\.(?:tar|zip)(?:\.\w+)*", re.DOTALL)


class Moment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An encrypted moment has no note here, and no name of a file."""

    archive: str
    """The file that names it in the store. Its files are reached by `open` alone."""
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
    """If it is encrypted, a digest of its files, by which a later one sees that nothing changed."""
    unreadable: bool = False
    gaps: tuple[str, ...] | None = None
    """What it left out within its scope, as `gaps_of` gives it. None if that is not known."""
    copy_of: int | None = None
    """The number of the moment that it was made of, whose place in the order it takes."""
    machine: str = ""
    """Tells apart the machines that moments from a sync destination were taken on."""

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

    @property
    def shown_ref(self) -> str:
        """The REF as a person sees it. On Windows it has no @, since PowerShell drops `@12`."""
        return self.ref.removeprefix("@") if WINDOWS else self.ref

    def is_spelt(self, digits: str) -> bool:
        """Whether its label or its time has this spelling, which then is no moment's number."""
        is_time = len(digits) >= 4 and f"{self.created:%Y%m%d%H%M%S}".startswith(digits)
        return is_time or fold(self.label or "") == digits

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        raise NotImplementedError


class Snapshot(Moment, frozen=True, kw_only=True, omit_defaults=True):
    """A moment that is one archive."""

    sha256: str | None = None
    """Of the archive's own bytes. Known if it is encrypted, or has been synced."""
    origin: str | None = None
    """For a copy that was encrypted on its way, the SHA-256 of the archive that it was made of."""

    checkpoint: str | None = None
    """For one that a sync made of a checkpoint, the digest of that checkpoint's list."""

    @property
    def signature(self) -> Path:
        return Path(self.archive + SIGNATURE_SUFFIX)

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        from friendpack.archive.read.open import open_archive

        return open_archive(self.path, keys, trusted=True, progress=progress)

    def export(self) -> IO[bytes]:
        return self.path.open("rb")


class Checkpoint(Moment, frozen=True, kw_only=True, omit_defaults=True):
    """A moment whose frames are in the pool. `size` is what it added there."""

    occasion: Occasion = Occasion()
    """Without the prompt and the paths, if it is encrypted."""
    listed: str = ""
    """The digest of its list, by which it is known to be whole without a key."""
    kept_for: str | None = None
    """What was lost right after it."""

    @property
    def encrypted(self) -> bool:
        return self.archive.endswith(ENCRYPTED_LIST_SUFFIX)

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        from friendpack.archive.read.open import open_pooled

        return open_pooled(self.path, keys)


def checkpoint_from_header(path: Path, names: list[str], manifest: Manifest) -> Checkpoint:
    occasion = manifest.occasion or Occasion()
    if manifest.recipients:
        changes = occasion.changes and replace(occasion.changes, paths=())
        occasion = replace(occasion, prompt=None, changes=changes)
    return Checkpoint(
        archive=str(path),
        size=0,
        created=manifest.created,
        number=manifest.number,
        level=manifest.level,
        project_id=manifest.project_id,
        recipients=manifest.recipients,
        files=occasion.files,
        bytes=occasion.bytes,
        gaps=gaps_of(manifest, manifest.skipped),
        occasion=occasion,
        listed=name_of(encode_list(names)),
    )


def gaps_of(header: Header, skipped: Iterable[Skip]) -> tuple[str, ...]:
    """A digest of each exclusion and each unread path, since a card may hold no file's name."""
    lines = list(header.exclusions)
    if any(line.startswith("!") for line in lines):
        lines = ["\n".join(lines)]  # With a negation, more lines may leave out less.
    if not header.agents and header.catalogue > 1:
        lines.append(AGENTS_FOLDER)
    gaps = [*lines, *(f"\0{skip.path}" for skip in skipped if skip.why is Why.UNREAD)]
    digests = (hashlib.sha256(jsonio.dumps([header.project_id, gap])) for gap in gaps)
    return tuple(sorted({digest.hexdigest()[:12] for digest in digests}))


def snapshot_from_manifest(path: Path, size: int, manifest: Manifest) -> Snapshot:
    sizes = [entry.size for entry in manifest.entries if entry.kind is not Kind.DIR]
    return Snapshot(
        archive=str(path),
        size=size,
        created=manifest.created,
        number=manifest.number,
        label=manifest.label,
        note=None if path.name.endswith(ENCRYPTED_SUFFIX) else manifest.note,
        safety=manifest.safety,
        scope=manifest.scope,
        level=manifest.level,
        project_id=manifest.project_id,
        recipients=manifest.recipients,
        files=len(sizes),
        bytes=sum(sizes),
        gaps=gaps_of(manifest, manifest.skipped),
        copy_of=manifest.copy_of,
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


def amount(moments: Iterable[Moment]) -> str:
    """`2 snapshots and 40 checkpoints`."""
    kinds = Counter("checkpoint" if isinstance(m, Checkpoint) else "snapshot" for m in moments)
    return series(
        [count(kinds[kind], kind) for kind in sorted(kinds, reverse=True)] or ["no snapshots"]
    )
