"""project.json: what the store remembers of a project beside its moments.

It lies beside encrypted moments, so it knows the project's files only by `path_digest`.
"""

import hashlib
from datetime import datetime
from typing import Any, TypedDict

import msgspec
from msgspec import Struct

from friendpack import jsonio
from friendpack.settings.read import Level


class Pending(Struct, frozen=True):
    """A restore that began to change the project and has not finished."""

    archive: str
    safety: str
    selection: str
    """A digest of the options that it was run with, to know the same request again."""
    overlay: str | None = None
    """The snapshot whose context takes the place of the archive's own."""


class Rewind(Struct, frozen=True):
    """A restore gave up, on purpose, what happened to these context files between two times."""

    to: datetime
    at: datetime
    paths: tuple[str, ...]
    """Their digests."""


class Copy(Struct, frozen=True):
    """The last sync to one destination."""

    destination: str
    synced: datetime
    newest: datetime
    """When the newest snapshot there was taken."""
    recipients: tuple[str, ...] = ()
    repeatable: bool = False
    """`destination` is as it was typed, so a later sync can use it."""
    mark: str = ""
    """The digest of the mark that was there. Earlier releases left none."""


class Record(Struct, frozen=True, omit_defaults=True):
    root: str = ""
    id: str = ""
    level: Level | None = None
    """The level last declared, which holds if friendpack.toml is deleted."""
    last_number: int = 0
    numbers: dict[str, int] = {}
    """New numbers of archives that came from elsewhere with a number already taken."""
    outputs: tuple[str, ...] = ()
    """Digests of the snapshots that `-o` wrote into the project. No restore removes them."""
    undo: str | None = None
    """The safety snapshot that takes the last restore back."""
    pending: Pending | None = None
    rewinds: tuple[Rewind, ...] = ()
    copies: tuple[Copy, ...] = ()
    """The most recent first."""
    staging: tuple[str, ...] = ()
    """Where restores keep temporary folders, noted first so that a crash leaves none for long."""
    inode: int = 0
    """That of the root."""
    marks: tuple[str, ...] | None = None
    """Identify the project after a move, together with the inode. See project/moved.py."""
    former_roots: tuple[str, ...] = ()
    main_tree: str = ""
    """For a linked git work tree, the root of the tree that it belongs to."""
    registration: str = ""
    """And its folder in that repository, which git deletes when it removes the work tree."""
    agent_roots: tuple[str, ...] = ()
    """The working folders that conversations restored from elsewhere were held in."""
    profiles: dict[str, dict[str, str]] = {}
    """The agents' profiles that have held something of the project. See agents/profiles.py."""
    brought: dict[str, str] = {}
    """The SHA-256 of each conversation as the last restore wrote it, by its path's digest.

    An undo takes a conversation away only while it still has those bytes.
    """
    agreed: datetime | None = None
    """The time of the other machine's moment that the files go on from, if one was restored."""


class RecordChanges(TypedDict, total=False):
    """The fields of a Record, as keywords."""

    root: str
    id: str
    level: Level | None
    last_number: int
    numbers: dict[str, int]
    outputs: tuple[str, ...]
    undo: str | None
    pending: Pending | None
    rewinds: tuple[Rewind, ...]
    copies: tuple[Copy, ...]
    staging: tuple[str, ...]
    inode: int
    marks: tuple[str, ...] | None
    former_roots: tuple[str, ...]
    main_tree: str
    registration: str
    agent_roots: tuple[str, ...]
    profiles: dict[str, dict[str, str]]
    brought: dict[str, str]
    agreed: datetime | None


class _Edition(Struct):
    edition: int = 1


_EDITION = 2
"""Edition 1 held paths where this one holds their digests."""


def path_digest(path: str) -> str:
    return hashlib.sha256(path.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def encode_record(record: Record) -> bytes:
    fields: dict[str, Any] = msgspec.to_builtins(record)
    return jsonio.dumps({"edition": _EDITION, **fields}, indent=2)


def decode_record(data: bytes) -> Record:
    """Raises ValueError if it is damaged."""
    record = jsonio.loads(data, Record)
    if jsonio.loads(data, _Edition).edition >= _EDITION:
        return record
    pending = record.pending
    if pending:
        pending = msgspec.structs.replace(pending, selection=path_digest(pending.selection))
    return msgspec.structs.replace(
        record,
        outputs=tuple(map(path_digest, record.outputs)),
        pending=pending,
        rewinds=tuple(
            Rewind(rewind.to, rewind.at, tuple(map(path_digest, rewind.paths)))
            for rewind in record.rewinds
        ),
        brought={path_digest(path): sha256 for path, sha256 in record.brought.items()},
    )
