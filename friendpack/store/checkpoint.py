"""A moment that is a list of frames, which it shares with the project's other checkpoints."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from friendpack.archive.manifest import Loss, Manifest, Occasion
from friendpack.archive.pooled import (
    ENCRYPTED_LIST_SUFFIX,
    POOL,
    FrameList,
    encode_list,
    name_of,
    read_list,
)
from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry, Kind, Progress
from friendpack.errors import DamagedError, FriendpackError
from friendpack.language import _, ngettext
from friendpack.store.frames import FrameChecker
from friendpack.store.list_names import REMNANT_MARK, machine_in_name, number_in_name
from friendpack.store.moment import Checked, Contents, Integrity, Moment, MomentKind, gaps_of
from friendpack.store.snapshot import Snapshot

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
    from friendpack.crypto.keys import Keys


class FrameDamage(NamedTuple):
    frames: int
    """How many of its frames are damaged or missing. With none, it is the list that is."""

    def error(self) -> DamagedError:
        if not self.frames:
            return DamagedError(_("its list of frames is cut short or corrupt"))
        message = ngettext(
            "{count:,} frame damaged or missing", "{count:,} frames damaged or missing", self.frames
        )
        return DamagedError(message.format(count=self.frames))


class Stretch(Struct, frozen=True, array_like=True, gc=False):
    """Where one section of an encrypted checkpoint is. It names no file."""

    start: int
    """The place in the list of the first of its members' frames."""
    count: int
    digest: str
    """Of those frames' names."""
    piece: str
    """The frame with its part of the manifest."""
    piece_size: int
    """Of that part, decoded."""
    files: int
    size: int
    has_conversation: bool

    def frames_in(self, names: list[str]) -> list[str] | None:
        """None if this is not the list that it was noted for."""
        frames = names[self.start : self.start + self.count]
        return frames if name_of(encode_list(frames)) == self.digest else None


class Checkpoint(Moment, frozen=True, kw_only=True, omit_defaults=True):
    """Its `size` is what it added to the pool."""

    kind: ClassVar[MomentKind] = MomentKind.CHECKPOINT

    occasion: Occasion = Occasion()
    """Without the prompt and the paths, if it is encrypted."""
    id: str = ""
    """`identity` reads it."""
    listed: str = ""
    """The digest of its list, by which it is known to be whole without a key."""
    kept_for: str | None = None
    """What was lost right after it. `loss_after` reads it."""
    remains: tuple[Stretch, ...] | None = None
    """If it is encrypted, the sections that a remnant of it needs. None if that is not known."""
    has_conversations: bool = False
    """Only for a remnant."""
    has_other_files: bool = False
    """Only for a remnant: it would be smaller if it held nothing but its conversations."""

    @property
    def encrypted(self) -> bool:
        return self.archive.endswith(ENCRYPTED_LIST_SUFFIX)

    @property
    def identity(self) -> str:
        """The same on every machine, whether it is plain, encrypted or a remnant."""
        return self.id or _id_by_time(number_in_name(self.name), self.created)

    def list_digest(self) -> str:
        """What it should be or, if its card is lost, what it is."""
        return self.listed or name_of(self.path.read_bytes())

    @property
    def cache_key(self) -> str:
        return f"{self.name} {self.listed}"

    @property
    def remnant_path(self) -> Path:
        stem, dot, suffixes = self.name.replace(REMNANT_MARK, "").partition(".")
        return self.path.with_name(stem + REMNANT_MARK + dot + suffixes)

    @property
    def loss_after(self) -> Loss | None:
        return Loss.stored_as(self.kept_for)

    @property
    def last_copies(self) -> Loss | None:
        """What its card says that it is the last to hold."""
        stretches = self.remains or ()
        if self.has_conversations or any(stretch.has_conversation for stretch in stretches):
            return Loss.CONVERSATION
        if stretches or self.is_remnant:
            return Loss.FILES
        return self.loss_after if self.remains is None else None

    def open(self, keys: "Keys | None" = None, progress: Progress | None = None) -> "Archive":
        from friendpack.archive.read.open import open_pooled

        return open_pooled(self.path, keys, ref=self.shown_ref)

    def check(self, keys: "Keys | None" = None) -> Checked:
        try:
            if self.listed:
                is_damaged = bool(self.damage(FrameChecker(self.path.parent / POOL)))
            else:
                is_damaged = bool(self.open(keys).damage())
        except DamagedError:
            is_damaged = True
        except (FriendpackError, OSError):
            return Checked(self, Integrity.DAMAGED if self.unreadable else Integrity.UNCHECKED)
        return Checked(self, Integrity.DAMAGED if is_damaged else Integrity.WHOLE)

    def damage(self, checker: FrameChecker) -> FrameDamage | None:
        """Check it without a key. Raises FileNotFoundError if it is thinned out meanwhile."""
        damaged = checker.damaged_among(read_list(self.path))
        digest = name_of(self.path.read_bytes())
        if damaged or self.unreadable or self.listed not in ("", digest):
            return FrameDamage(len(damaged))
        return None

    def contents(self, keys: "Keys | None" = None) -> Contents:
        """Each frame of its manifest is a group, so that a comparison reads few of them."""
        with suppress(FriendpackError):  # Opening it whole says what is wrong, and salvages more.
            frames = FrameList(self.path, keys)
            groups = {
                frames.names[number]: partial(frames.entries_in, number)
                for number in frames.entry_frames()
            }
            return Contents(frames.header(), groups)
        return super().contents(keys)._replace(is_complete=False)

    def with_key(self, keys: "Keys") -> "Checkpoint":
        if self.encrypted:
            with suppress(DamagedError):
                occasion = FrameList(self.path, keys).header().occasion
                return replace(self, occasion=occasion or self.occasion)
        return self

    def is_copied_by(self, card: Moment) -> bool:
        if isinstance(card, Checkpoint):
            is_same = card.identity == self.identity and card.rewrites >= self.rewrites
            return is_same and (self.is_remnant or not card.is_remnant)
        return isinstance(card, Snapshot) and card.checkpoint == self.listed


def with_contents_noted(remnant: Checkpoint, entries: Iterable[Entry]) -> Checkpoint:
    paths = [entry.path for entry in entries if entry.kind is not Kind.DIR]
    return replace(
        remnant,
        has_conversations=any(map(is_conversation, paths)),
        has_other_files=not all(map(is_conversation, paths)),
    )


def without_words(occasion: Occasion) -> Occasion:
    """What may stand on the card of an encrypted checkpoint."""
    changes = occasion.changes and replace(occasion.changes, paths=())
    return replace(occasion, prompt=None, changes=changes)


def _id_by_time(number: int | None, created: datetime) -> str:
    """For a checkpoint that an earlier release saved without an id."""
    return name_of(f"{number} {created.timestamp()}".encode())[:16]


def checkpoint_from_header(path: Path, names: list[str], manifest: Manifest) -> Checkpoint:
    occasion = manifest.occasion or Occasion()
    if path.name.endswith(ENCRYPTED_LIST_SUFFIX):
        occasion = without_words(occasion)
    number = number_in_name(path.name)
    return Checkpoint(
        archive=str(path),
        size=0,
        created=manifest.created,
        id=manifest.checkpoint_id or _id_by_time(manifest.number, manifest.created),
        number=number,
        own_number=None if number == manifest.number else manifest.number,
        machine=machine_in_name(path.name),
        scope=manifest.scope,
        level=manifest.level,
        project_id=manifest.project_id,
        recipients=manifest.recipients,
        files=occasion.files,
        bytes=occasion.bytes,
        gaps=gaps_of(manifest, manifest.skipped),
        occasion=occasion,
        rewrites=manifest.rewrites,
        listed=name_of(encode_list(names)),
    )
