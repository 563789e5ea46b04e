"""A saved moment of a project: what its card says, and how it is opened and checked."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from msgspec import Struct

from friendpack import jsonio
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.archive.manifest import Header, Manifest, Occasion, Scope
from friendpack.context import AGENTS_FOLDER
from friendpack.entry import Entry, Progress, Skip, Source, Why
from friendpack.settings.read import Level
from friendpack.sources.combined import Whole
from friendpack.system.disks import WINDOWS
from friendpack.text import fold

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
    from friendpack.crypto.keys import Keys

SAFETY_LABEL = "before-restore"


class MomentKind(StrEnum):
    """Only for naming a moment to the user."""

    SNAPSHOT = "snapshot"
    CHECKPOINT = "checkpoint"


class Integrity(Enum):
    WHOLE = auto()
    DAMAGED = auto()
    UNCHECKED = auto()
    """It cannot be opened, usually for want of a key, and its card has no checksum."""


class Contents(NamedTuple):
    """A moment's entries in groups, which are read only when asked for.

    Two moments that have a group of one name have the same entries in it.
    """

    header: Manifest | None
    """Its own `entries` may be empty. None for an archive that was made by hand."""
    groups: Mapping[str, Callable[[], Iterable[Entry]]]
    is_complete: bool = True
    """False if the moment is damaged, and these are only the entries that could be found."""


class Moment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The fields are its card. An encrypted moment's card has no note and no name of a file."""

    kind: ClassVar[MomentKind]

    archive: str
    """The file that names it in the store. Its files are reached by `open` alone."""
    size: int
    created: datetime
    number: int | None = None
    label: str | None = None
    note: str | None = None
    safety: bool = False
    before_restoring: str | None = None
    """For a safety snapshot, the name of the archive that was then restored."""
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
    """If it was pulled from a sync destination, the machine that it was taken on."""
    own_number: int | None = None
    """The number that a pulled checkpoint has on that machine, if it has another here."""
    occasion: Occasion | None = None
    """Why it was taken, if nobody asked for it by name."""
    rewrites: int = 0
    """How often a scrub has rewritten it."""

    def supersedes(self, other: "Moment") -> bool:
        """Whether the other is this moment as it was before a scrub."""
        is_same = (self.created, self.label) == (other.created, other.label)
        has_as_much = other.is_remnant or not self.is_remnant
        return self.rewrites > other.rewrites and is_same and has_as_much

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
    def is_remnant(self) -> bool:
        return self.scope is Scope.REMNANT

    @property
    def cache_key(self) -> str:
        """Differs between any two moments, also if one has taken the other's name."""
        return f"{self.name} {self.size}"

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

    def check(self, keys: "Keys | None" = None) -> "Checked":
        """Read every stored byte, to find out whether it is whole."""
        raise NotImplementedError

    def source(self, keys: "Keys | None" = None) -> Source:
        """Its files, and what it left out: all that a copy of it must have."""
        return Whole(self.open(keys))

    def contents(self, keys: "Keys | None" = None) -> Contents:
        archive = self.open(keys)
        is_complete = archive.manifest is not None or not archive.damage()
        return Contents(archive.manifest, {self.cache_key: archive.entries.values}, is_complete)

    def with_key(self, keys: "Keys") -> "Moment":
        """The card, with what it lacks because the moment is encrypted."""
        return self

    def is_copied_by(self, card: "Moment") -> bool:
        """Whether a card at a sync destination describes a copy of this moment."""
        raise NotImplementedError


class Checked(NamedTuple):
    moment: Moment
    """With what its card lacked and its manifest has."""
    integrity: Integrity

    @property
    def is_whole(self) -> bool:
        return self.integrity is Integrity.WHOLE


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
