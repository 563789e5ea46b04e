"""The manifest: a snapshot's last member, which says what the snapshot is and holds."""

from contextlib import suppress
from datetime import datetime
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive import stored_words
from friendpack.archive.formats import Format
from friendpack.entry import Entry, Kind, Skip
from friendpack.errors import DamagedError, UnsupportedError
from friendpack.reason import Reason
from friendpack.settings.read import Level
from friendpack.system.disks import safe_mode

MANIFEST_NAME = ".friendpack-manifest.json"
FORMAT_VERSION = 2
"""That of an archive with agent context, which version 1 would write into the project."""
REMNANT_VERSION = 3
"""That of a remnant, which an earlier reader could take for a whole project."""
_NEWEST_VERSION = REMNANT_VERSION
MAX_MANIFEST = 1 << 30

_REASONS = {reason.value: reason for reason in Reason} | stored_words.REASONS


class Scope(StrEnum):
    PROJECT = "project"
    CONTEXT = "context"
    PATHS = "paths"
    REMNANT = "remnant"
    """What thinning kept of a checkpoint. That it lacks a path tells nothing."""


class Loss(StrEnum):
    """What a checkpoint lacks that the one before it has, which is therefore kept."""

    FILES = "files"
    NOTES = "notes"
    CONVERSATION = "conversation"

    @classmethod
    def stored_as(cls, stored: str | None) -> "Loss | None":
        """One that this release does not know counts as a loss of files."""
        if stored is None:
            return None
        name = stored_words.LOSSES.get(stored, stored)
        return cls(name) if name in tuple(cls) else cls.FILES


class Tally(Struct, frozen=True, omit_defaults=True):
    """How a checkpoint's files differ from the one before, logs and `.git/` aside."""

    added: int = 0
    removed: int = 0
    modified: int = 0
    paths: tuple[str, ...] = ()
    """The first few of those added or modified."""


class Cause(StrEnum):
    """What a checkpoint was taken for."""

    MANUAL = "manual"
    SETUP = "setup"
    WATCH = "watch"
    PROMPT = "prompt"
    STOP = "stop"
    COMMAND = "command"
    """Before a shell command."""
    TOOL = "tool"
    """Before any other tool."""
    DONE = "done"
    """After a tool."""
    LATE = "late"
    """For a tool that had started by the time that it was done."""


class Occasion(Struct, frozen=True, omit_defaults=True):
    """Why a checkpoint was taken, and the figures that `list` shows of it."""

    cause: str = Cause.MANUAL.value
    """A Cause, or one of a later release."""
    agent: str | None = None
    prompt: str | None = None
    """Its opening words, with secrets masked."""
    changes: Tally | None = None
    """None if there was nothing to compare with."""
    files: int | None = None
    bytes: int | None = None
    loss: str | None = None
    """`Loss.stored_as` reads it."""


class Header(Struct, frozen=True, kw_only=True):
    """What is known of a snapshot before it is written."""

    format_version: int = 1
    format: Format
    project_id: str
    project: str
    number: int | None = None
    created: datetime
    label: str | None = None
    note: str | None = None
    level: Level
    safety: bool = False
    before_restoring: str | None = None
    """For a safety snapshot, the name of the archive that was then restored."""
    scope: Scope = Scope.PROJECT
    paths: tuple[str, ...] = ()
    """With Scope.PATHS, the exact paths covered. One that has no entry did not exist."""
    exclusions: tuple[str, ...] = ()
    context_link: str | None = None
    """Where `.friend` led, if it was a link to a folder."""
    recipients: tuple[str, ...] = ()
    """The public keys that the archive is encrypted to."""
    agents: tuple[str, ...] = ()
    """The agents whose context in the home folder it covers, even if they had none."""
    profiles: dict[str, dict[str, str]] = {}
    """For each of those, the environment variables that chose the place that was read."""
    roots: tuple[str, ...] = ()
    """The working folders by which those agents' conversations know the project."""
    catalogue: int = 1
    """The edition of the rules that said what is context. See `ContextRule.since`."""
    copy_of: int | None = None
    """The number of the moment that `snapshot --from` made it of."""
    occasion: Occasion | None = None
    lean: bool = False
    """It leaves out build caches and locks, as a checkpoint does."""
    checkpoint_id: str = ""
    """Random. A checkpoint keeps it on every machine, and as a remnant."""
    agreed: datetime | None = None
    """The time of the other machine's moment that these files go on from, if one was restored."""
    rewrites: int = 0
    """How often a scrub has rewritten it. Of two copies of a moment, the higher one counts."""
    root: Entry


class Manifest(Header, frozen=True, kw_only=True):
    skipped: tuple[Skip, ...] = ()
    entries: tuple[Entry, ...] = ()


class _Versioned(Struct):
    format_version: int


def encode_manifest(header: Header, entries: list[Entry], skipped: list[Skip]) -> bytes:
    return jsonio.dumps(complete(header, entries, skipped)) + b"\n"


def complete(header: Header, entries: list[Entry], skipped: list[Skip]) -> Manifest:
    fields = {name: getattr(header, name) for name in Header.__struct_fields__}
    return Manifest(**fields, entries=tuple(entries), skipped=tuple(skipped))


def decode_manifest(data: bytes) -> Manifest:
    with suppress(ValueError):
        if (manifest := jsonio.loads(data, Manifest)).format_version <= _NEWEST_VERSION:
            return _with_safe_modes(_without_stored_words(manifest))
    with suppress(ValueError):
        if (version := jsonio.loads(data, _Versioned).format_version) > _NEWEST_VERSION:
            raise UnsupportedError(
                f"it has format version {version}; this friendpack reads up to {_NEWEST_VERSION}",
                "Upgrade friendpack, or extract the snapshot with tar or unzip.",
            )
    raise DamagedError("its manifest cannot be read")


def _without_stored_words(manifest: Manifest) -> Manifest:
    """With a Reason for each id that is known, and for the words that release 1.0 stored."""
    skipped = tuple(
        replace(skip, reason=_REASONS.get(skip.reason, skip.reason)) for skip in manifest.skipped
    )
    note = manifest.note or ""
    if manifest.safety and note.startswith(stored_words.SAFETY_NOTE_START):
        restored = note.removeprefix(stored_words.SAFETY_NOTE_START)
        manifest = replace(manifest, note=None, before_restoring=restored)
    return replace(manifest, skipped=skipped)


def _with_safe_modes(manifest: Manifest) -> Manifest:
    """On Windows the first release recorded the modes that Python makes up, open to everyone."""
    made_up = (0o777, 0o666, 0o555, 0o444)
    if manifest.root.mode != 0o777 or any(entry.mode not in made_up for entry in manifest.entries):
        return manifest
    root, *entries = (
        entry
        if entry.kind is Kind.LINK
        else replace(
            entry, mode=safe_mode(entry.mode, is_dir=entry.kind is Kind.DIR), modeless=True
        )
        for entry in (manifest.root, *manifest.entries)
    )
    return replace(manifest, root=root, entries=tuple(entries))


def manifest_entry(header: Header, size: int) -> Entry:
    created = int(header.created.timestamp()) * 10**9
    return Entry(MANIFEST_NAME, size=size, mode=0o600, mtime_ns=created)


def with_agents_of(manifest: Manifest, newer: Manifest) -> Manifest:
    roots = tuple(dict.fromkeys(newer.roots + manifest.roots))
    profiles = manifest.profiles | newer.profiles
    return replace(manifest, agents=newer.agents or manifest.agents, profiles=profiles, roots=roots)
