"""Write the remnant of a checkpoint and check it, and only then take the lock to swap it in."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from msgspec.structs import replace

from friendpack.archive.manifest import REMNANT_VERSION, Header, Occasion, Scope, complete
from friendpack.archive.pooled import encode_list, read_list
from friendpack.archive.read.open import Archive
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.pooled import Part, PoolWriter, Section
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Entry, Kind, Skip, with_ancestors
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.sources.combined import Chain
from friendpack.store.checkpoint import (
    Checkpoint,
    FrameDamage,
    Stretch,
    checkpoint_from_header,
    with_contents_noted,
)
from friendpack.store.frames import FrameChecker, Staging
from friendpack.store.rewrite import encryption_of, reads_back_differently, require_all_read
from friendpack.store.store import Store
from friendpack.streams.compression import stream_of


@dataclass
class _SomeOf:
    """A Source: some paths of an archive. Each file is checked, and no other is read."""

    archive: Archive
    paths: Collection[str]
    _current: Iterator[bytes] = field(default=iter(()))

    def __iter__(self) -> Iterator[Entry | Skip]:
        entries = [entry for entry in self.archive.entries.values() if entry.path in self.paths]
        yield from (entry for entry in entries if entry.kind is not Kind.FILE)
        files = [entry.path for entry in entries if entry.kind is Kind.FILE]
        for entry, chunks in self.archive.files(files):
            self._current = chunks
            yield entry

    def open(self, entry: Entry) -> IO[bytes]:
        return stream_of(self._current)


def keep_paths(store: Store, old: Checkpoint, paths: Collection[str], keys: Keys) -> None:
    """Replace a checkpoint with a remnant of exactly these paths."""
    archive = old.open(keys)
    if not archive.manifest:
        raise FrameDamage(0).error()
    recipients = archive.manifest.recipients or old.recipients
    manifest = replace(archive.manifest, skipped=(), recipients=recipients)
    batch = _batch(_SomeOf(archive, with_ancestors(paths)), manifest)
    with store.pool.staging(encryption_of(old, manifest, keys)) as staging:
        writer = PoolWriter(batch, put=staging.put, reads_ahead=True)
        sections = writer.sections()
        require_all_read(manifest, batch.skipped)
        card, names = _finish(old, manifest, writer, sections)
        _swap_in(store, old, with_contents_noted(card, batch.entries), names, staging)


def keep_stretches(
    store: Store, old: Checkpoint, stretches: Sequence[Stretch], header: Header
) -> None:
    """Replace an encrypted checkpoint with a remnant of some of its frames, without its key."""
    old_names = read_list(old.path)
    sections, moved, start = [], [], 1
    for stretch in stretches:
        frames = stretch.frames_in(old_names)
        if frames is None:
            raise FrameDamage(0).error()
        sections.append(_section_of(stretch, frames))
        moved.append(replace(stretch, start=start))
        start += stretch.count
    with store.pool.staging(EncryptTo(old.recipients)) as staging:
        writer = PoolWriter(_batch(Chain([]), header), put=staging.put)
        card, names = _finish(old, header, writer, sections)
        card = replace(
            card,
            remains=tuple(moved),
            has_conversations=any(stretch.has_conversation for stretch in stretches),
            has_other_files=not all(stretch.has_conversation for stretch in stretches),
        )
        _swap_in(store, old, card, names, staging)


def _batch(source: _SomeOf | Chain, header: Header) -> Batch:
    return Batch(source, header.project, None, {}, lambda size: None)


def _section_of(stretch: Stretch, frames: list[str]) -> Section:
    """With no more than it takes to list its frames, and to size the manifest."""
    return Section(
        stamps="",
        parts=[Part(key="", name=name, size=0, raw=0) for name in frames],
        piece=Part(key="", name=stretch.piece, size=0, raw=stretch.piece_size),
        marks=b"",
        files=stretch.files,
        size=stretch.size,
    )


def _finish(
    old: Checkpoint, header: Header, writer: PoolWriter, sections: list[Section]
) -> tuple[Checkpoint, list[str]]:
    occasion = replace(
        header.occasion or Occasion(),
        files=sum(section.files for section in sections),
        bytes=sum(section.size for section in sections),
    )
    header = replace(header, format_version=REMNANT_VERSION, scope=Scope.REMNANT, occasion=occasion)
    names = writer.finish(sections, header)
    return checkpoint_from_header(old.remnant_path, names, complete(header, [], [])), names


def _swap_in(
    store: Store, old: Checkpoint, card: Checkpoint, names: list[str], staging: Staging
) -> None:
    pool = store.pool
    if FrameChecker(staging.folder).damaged_among(list(staging.sizes)):
        raise reads_back_differently(pool.folder)
    shared = set(names) - staging.sizes.keys()
    if damaged := FrameChecker(pool.frames).damaged_among(list(shared)):
        raise FrameDamage(len(damaged)).error()
    size = sum(staging.sizes.values()) + sum((pool.frames / name).stat().st_size for name in shared)
    card = replace(card, size=size + len(encode_list(names)))
    staging.make_durable()
    with store.locked():
        require_unchanged(store, [old])
        pool.leave_remnant(old, card, names, staging)


def require_unchanged(store: Store, checkpoints: Collection[Checkpoint]) -> None:
    """Check, under the lock, that these have not been pruned or rewritten, or begun to restore."""
    present = {checkpoint.cache_key for checkpoint in store.pool.checkpoints()}
    pending = store.record().pending
    for checkpoint in checkpoints:
        is_being_restored = pending and pending.archive == checkpoint.archive
        if is_being_restored or checkpoint.cache_key not in present:
            raise store_changed()


def store_changed() -> FriendpackError:
    return FriendpackError(_("the store changed since the plan was made"), _("Try again."))
