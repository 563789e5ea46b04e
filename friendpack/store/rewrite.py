"""Make a moment from another, from its stored bytes alone: written, checked, then swapped in."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.archive.manifest import Header, Loss, Manifest, complete
from friendpack.archive.read.open import open_archive
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.pooled import PoolWriter
from friendpack.archive.write.write import Written, write_archive
from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Entry, Progress, Skip, Source, Why
from friendpack.errors import DamagedError, FriendpackError, RefusedError
from friendpack.language import _
from friendpack.settings.read import Level
from friendpack.sources.combined import Whole
from friendpack.store.cards import CARDS_FOLDER, Card, Cards
from friendpack.store.checkpoint import Checkpoint, checkpoint_from_header, with_contents_noted
from friendpack.store.frames import FrameChecker
from friendpack.store.moment import Moment
from friendpack.store.pool import Pool
from friendpack.store.snapshot import Snapshot, snapshot_from_manifest
from friendpack.streams.hashing import Hashing

Change = Callable[[Source], Source]
Retell = Callable[[str], str]
"""Changes the words in a moment's header: its note and its prompt."""


@dataclass(frozen=True, kw_only=True)
class NewSnapshot:
    """Where a moment's copy goes, and what is not as in the moment."""

    path: Path
    format: Format = Format.TAR_ZST
    encryption: EncryptTo | None = None
    """With none, the copy is encrypted as the moment is."""
    number: int | None = None
    label: str | None = None
    note: str | None = None
    level: Level | None = None
    copy_of: int | None = None
    has_card: bool = False
    """True for a copy in the store."""


class Rewritten(NamedTuple):
    moment: Moment
    entries: list[Entry]
    skipped: list[Skip]


class _Opened(NamedTuple):
    source: Source
    header: Manifest
    encryption: EncryptTo | None


def copy_moment(
    moment: Moment, change: Change, copy: NewSnapshot, keys: Keys, progress: Progress | None
) -> Rewritten:
    source, old_header, encryption = _open(moment, change, keys)
    encryption = copy.encryption or encryption
    header = replace(
        old_header,
        format=copy.format,
        number=copy.number,
        label=copy.label,
        note=copy.note,
        level=copy.level or old_header.level,
        recipients=encryption.recipients if encryption else (),
        copy_of=copy.copy_of,
        occasion=None,
        checkpoint_id="",
    )
    with atomic.temporary(copy.path.parent) as temporary:
        card, written = _write_checked(_Opened(source, header, encryption), temporary, progress)
        card = _named(card, copy.path)
        if copy.has_card:
            card.save_card()  # First, because an encrypted archive cannot give its card back.
        atomic.rename_new(temporary, copy.path)
    atomic.sync_folder(copy.path.parent)
    return Rewritten(card, written.entries, written.skipped)


def replace_snapshot(
    snapshot: Snapshot, change: Change, keys: Keys, progress: Progress | None, retell: Retell | None
) -> Rewritten:
    """Its signature goes, since it would no longer hold."""
    folder = snapshot.path.parent
    opened = _open(snapshot, change, keys)
    if retell:
        opened = opened._replace(header=retold(opened.header, retell))
    with atomic.temporary(folder) as temporary:
        card, written = _write_checked(opened, temporary, progress)
        card = replace(_named(card, snapshot.path), machine=snapshot.machine)
        # With no card, either archive is taken for what it is. With the other's, for damaged.
        kinds = set(Card)
        if snapshot.encrypted:  # It cannot give its card back, so it gets one that fits both.
            snapshot.save_card_for_either_archive()
            kinds.remove(Card.FACTS)
        for kind in kinds:
            Cards(folder / CARDS_FOLDER).path(snapshot.name, kind).unlink(missing_ok=True)
        snapshot.signature.unlink(missing_ok=True)
        atomic.rename_over(temporary, snapshot.path)
    atomic.sync_folder(folder)
    card.save_card()
    return Rewritten(replace(card, number=snapshot.number), written.entries, written.skipped)


def replace_checkpoint(
    pool: Pool, checkpoint: Checkpoint, change: Change, keys: Keys, progress: Progress | None
) -> Rewritten:
    source, header, encryption = _open(checkpoint, change, keys)
    header = replace(header, recipients=encryption.recipients if encryption else ())
    batch = Batch(source, header.project, None, {}, progress or (lambda size: None))
    with pool.staging(encryption) as staging:
        writer = PoolWriter(batch, put=staging.put, reads_ahead=True)
        sections = writer.sections()
        require_all_read(header, batch.skipped)
        if header.occasion:
            files, size = sum(s.files for s in sections), sum(s.size for s in sections)
            header = replace(header, occasion=replace(header.occasion, files=files, bytes=size))
        names = writer.finish(sections, header)
        if FrameChecker(staging.folder).damaged_among(names):
            raise reads_back_differently(pool.folder)
        card = checkpoint_from_header(checkpoint.path, names, complete(header, [], batch.skipped))
        card = replace(card, size=checkpoint.size, kept_for=checkpoint.kept_for)
        if checkpoint.is_remnant:
            card = with_contents_noted(card, batch.entries)
        elif checkpoint.last_copies is Loss.CONVERSATION:
            card = replace(card, kept_for=Loss.CONVERSATION)  # The notes are of the old frames.
        pool.swap(card, names, staging)
    return Rewritten(replace(card, number=checkpoint.number), batch.entries, batch.skipped)


def retold(header: Manifest, retell: Retell) -> Manifest:
    """Give the header that a moment has after a scrub."""
    occasion = header.occasion
    if occasion and occasion.prompt:
        occasion = replace(occasion, prompt=retell(occasion.prompt))
    note = header.note and retell(header.note)
    return replace(header, note=note, occasion=occasion, rewrites=header.rewrites + 1)


def _open(moment: Moment, change: Change, keys: Keys) -> _Opened:
    archive = moment.open(keys)
    archive.require_whole()
    if not archive.manifest:
        message = _("{ref} has no manifest, so it cannot be rewritten")
        raise RefusedError(
            message.format(ref=moment.shown_ref), _("Choose another from `friendpack list`.")
        )
    encryption = encryption_of(moment, archive.manifest, keys)
    return _Opened(change(Whole(archive)), archive.manifest, encryption)


def encryption_of(moment: Moment, header: Header, keys: Keys) -> EncryptTo | None:
    """What keeps a copy as closed as the moment is. The keys have just opened the moment."""
    if not moment.encrypted:
        return None
    recipients = header.recipients or moment.recipients  # A sync may have encrypted it.
    return EncryptTo(recipients) if recipients else keys.encryption()


def _write_checked(
    opened: _Opened, path: Path, progress: Progress | None
) -> tuple[Snapshot, Written]:
    source, header, encryption = opened
    with atomic.writing(path) as file:
        hashed = Hashing(file)
        with encrypting(hashed, encryption) as sink:
            written = write_archive(
                source, sink, header.format, top=header.project, header=header, progress=progress
            )
    require_all_read(header, written.skipped)
    with path.open("rb") as file:
        is_intact = hashlib.file_digest(file, "sha256").hexdigest() == hashed.sha256
    # The copy may be encrypted to someone else's key, and then its checksum is all there is.
    if not is_intact or (not encryption and open_archive(path, trusted=True).damage()):
        raise reads_back_differently(path.parent)
    manifest = complete(header, written.entries, written.skipped)
    card = snapshot_from_manifest(path, hashed.size, manifest)
    return replace(card, sha256=hashed.sha256), written


def _named(card: Snapshot, path: Path) -> Snapshot:
    card = replace(card, archive=str(path))
    return replace(card, note=None, before_restoring=None) if card.encrypted else card


def require_all_read(header: Manifest, skipped: list[Skip]) -> None:
    """A writer passes over a file that it cannot read. Here that would lose the file."""
    for skip in skipped:
        if skip.why is Why.UNREAD and skip not in header.skipped:
            raise DamagedError(_("{path} cannot be read from the moment").format(path=skip.path))


def reads_back_differently(folder: Path) -> FriendpackError:
    return FriendpackError(
        _("what was written to {folder} reads back differently").format(folder=folder),
        _("Nothing was changed. Check that disk, then try again."),
    )
