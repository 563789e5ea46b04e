"""project.json: what the store remembers of a project beside its moments."""

from datetime import datetime

from msgspec import Struct

from friendpack.settings.read import Level


class Pending(Struct, frozen=True):
    """A restore that began to change the project and has not finished."""

    archive: str
    safety: str
    selection: str
    """The options that it was run with, to know the same request again."""
    overlay: str | None = None
    """The snapshot whose context takes the place of the archive's own."""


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
    inode: int = 0
    marks: tuple[str, ...] | None = None
    """With the root's inode, what it is known by after a move: see project/moved.py."""
    former_roots: tuple[str, ...] = ()
    agent_roots: tuple[str, ...] = ()
    """The working folders that conversations restored from elsewhere were held in."""
    profiles: dict[str, dict[str, str]] = {}
    """The agents' profiles that have held something of the project. See agents/profiles.py."""
    brought: dict[str, str] = {}
    """The SHA-256 of each conversation as the last restore wrote it. Undo takes back no other."""
