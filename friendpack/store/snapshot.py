"""A moment that is one ordinary archive, with its card beside it."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.archive.manifest import Manifest, Scope
from friendpack.archive.stored_words import SAFETY_NOTE_START
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.entry import Kind, Progress
from friendpack.errors import DamagedError, FriendpackError
from friendpack.store.cards import CARDS_FOLDER, Card, Cards
from friendpack.store.moment import SAFETY_LABEL, Checked, Integrity, Moment, MomentKind, gaps_of

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
    from friendpack.crypto.keys import Keys

_NAME = re.compile(r".*?-(\d{8}-\d{6})(?:-(.+?))?\.(?:tar|zip)(?:\.\w+)*", re.DOTALL)
_ANY_SIZE = 0


class Snapshot(Moment, frozen=True, kw_only=True, omit_defaults=True):
    kind: ClassVar[MomentKind] = MomentKind.SNAPSHOT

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

        return open_archive(self.path, keys, trusted=True, progress=progress, ref=self.shown_ref)

    def checksum(self) -> str:
        """The SHA-256 of the archive as it is on disk now."""
        import hashlib

        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def check(self, keys: "Keys | None" = None) -> Checked:
        if_unopened = Integrity.DAMAGED if self.unreadable else Integrity.UNCHECKED
        try:
            if self.encrypted and self.sha256:
                matches = self.checksum() == self.sha256
                if matches and self.gaps is not None:
                    return Checked(self, Integrity.WHOLE)
                if_unopened = Integrity.WHOLE if matches else Integrity.DAMAGED
            archive = self.open(keys)
            if archive.damage() or (self.project_id and not archive.manifest):
                return Checked(self, Integrity.DAMAGED)
        except DamagedError:
            return Checked(self, Integrity.DAMAGED)
        except (FriendpackError, OSError):
            return Checked(self, if_unopened)
        if archive.manifest and (self.encrypted or self.gaps is None):
            return Checked(self._with_new_card(archive.manifest), Integrity.WHOLE)
        return Checked(self, Integrity.WHOLE)

    def is_copied_by(self, card: Moment) -> bool:
        """By checksum or, where this snapshot has none, by its time and size."""
        if not isinstance(card, Snapshot) or card.rewrites != self.rewrites:
            return False
        if self.checkpoint and self.checkpoint == card.checkpoint:
            return True
        if self.sha256:
            if ({self.sha256, self.origin} - {None}) & {card.sha256, card.origin}:
                return True
            if card.origin or card.encrypted == self.encrypted:
                return False
        facts = (self.created, self.files, self.bytes)
        return bool(card.project_id) and facts == (card.created, card.files, card.bytes)

    def stored_card(self) -> "Snapshot | None":
        """The card as it was written, with the number that its own machine gave the moment."""
        card = self._cards.read(self.name, Card.FACTS, Snapshot)
        return card and _without_stored_words(replace(card, archive=self.archive))

    def save_card(self) -> None:
        self._cards.write(self.name, Card.FACTS, replace(self, archive=self.name))

    def save_card_for_either_archive(self) -> None:
        """Keep its number, label and time while a rewritten archive takes this one's place."""
        if card := self.stored_card():
            replace(card, size=_ANY_SIZE, sha256=None, origin=None).save_card()

    def note_checksum(self, sha256: str) -> None:
        """Add it to the card, if the disk allows."""
        with suppress(OSError):
            replace(self.stored_card() or self, sha256=sha256).save_card()

    @property
    def _cards(self) -> Cards:
        return Cards(self.path.parent / CARDS_FOLDER)

    def _with_new_card(self, manifest: Manifest) -> "Snapshot":
        card = replace(
            snapshot_from_manifest(self.path, self.size, manifest),
            sha256=self.checksum() if self.encrypted else self.sha256,
            states=self.states,
            machine=self.machine,
            origin=self.origin,
            checkpoint=self.checkpoint,
        )
        with suppress(OSError):
            card.save_card()
        return replace(card, number=self.number or card.number)


def load_snapshot(path: Path) -> Snapshot:
    """From its card or, if that is lost or stale, from the archive."""
    status = path.stat()
    by_name = snapshot_from_name(path, status.st_size, status.st_mtime)
    card = by_name.stored_card()
    if card and card.size == status.st_size:
        return card
    known = replace(card, size=status.st_size) if card else by_name
    if card and card.size == _ANY_SIZE and known.encrypted:
        with suppress(OSError):
            known.save_card()
        return known
    if known.encrypted:
        return replace(known, unreadable=card is not None)
    try:
        archive = known.open()
    except (FriendpackError, OSError):
        return replace(known, unreadable=True)
    if not archive.manifest:
        return replace(known, unreadable=archive.damage() is not None)
    rebuilt = snapshot_from_manifest(path, known.size, archive.manifest)
    with suppress(OSError):
        rebuilt.save_card()
    return rebuilt


def snapshot_from_manifest(path: Path, size: int, manifest: Manifest) -> Snapshot:
    sizes = [entry.size for entry in manifest.entries if entry.kind is not Kind.DIR]
    is_encrypted = path.name.endswith(ENCRYPTED_SUFFIX)
    return Snapshot(
        archive=str(path),
        size=size,
        created=manifest.created,
        number=manifest.number,
        label=manifest.label,
        note=None if is_encrypted else manifest.note,
        safety=manifest.safety,
        before_restoring=None if is_encrypted else manifest.before_restoring,
        scope=manifest.scope,
        level=manifest.level,
        project_id=manifest.project_id,
        recipients=manifest.recipients,
        files=len(sizes),
        bytes=sum(sizes),
        gaps=gaps_of(manifest, manifest.skipped),
        copy_of=manifest.copy_of,
        rewrites=manifest.rewrites,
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


def _without_stored_words(card: Snapshot) -> Snapshot:
    if card.safety and card.note and card.note.startswith(SAFETY_NOTE_START):
        return replace(card, note=None, before_restoring=card.note.removeprefix(SAFETY_NOTE_START))
    return card
