"""Find which moments hold a value, and rewrite them without it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from msgspec.structs import replace

from friendpack.entry import Entry, Skip, Source, in_git_folder
from friendpack.errors import FriendpackError
from friendpack.history.secrets.versions import Version, Versions, version_of
from friendpack.keep.scrub.editor import Editor, FileEdit
from friendpack.keep.scrub.remaining import Left, Remaining, why_unread
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.sections import StoredFile, StoredSection
from friendpack.store.snapshot import Snapshot
from friendpack.store.turns import Edit, Turn
from friendpack.streams.blocks import Patch, blocks_of, patched
from friendpack.streams.compression import stream_of


class Holding(NamedTuple):
    changes: bool
    remaining: frozenset[Remaining]


@dataclass
class MomentScrubber:
    versions: Versions
    editor: Editor
    _sections: dict[StoredSection, Holding] = field(default_factory=dict)
    _in_snapshots: dict[tuple[str, str | None], FileEdit] = field(default_factory=dict)

    def survey(self, moments: Iterable[Moment]) -> tuple[list[Moment], set[Remaining]]:
        """Give the moments that would change, and what would stay in any of them."""
        changing: list[Moment] = []
        remaining: set[Remaining] = set()
        for moment in moments:
            try:
                parts = list(self._holdings(moment))
            except (FriendpackError, OSError) as error:
                if moment.path.exists():
                    remaining.add(Remaining(moment.shown_ref, why_unread(error)))
                continue
            remaining.update(*(part.remaining for part in parts))
            if any(part.changes for part in parts) or self._is_in_words(moment):
                changing.append(moment)
        return changing, remaining

    def _is_in_words(self, moment: Moment) -> bool:
        told = moment.with_key(self.versions.keys) if isinstance(moment, Checkpoint) else moment
        words = [told.note, told.occasion.prompt if told.occasion else None]
        return any(self.editor.overwriter.in_text(text) != text for text in filter(None, words))

    def _holdings(self, moment: Moment) -> Iterator[Holding]:
        if isinstance(moment, Checkpoint):
            for section in self.versions.reader.sections(moment):
                if section not in self._sections:
                    files = self.versions.reader.files(section)
                    edits = [(file.entry, self._edit(version_of(file))) for file in files]
                    self._sections[section] = _holding(edits)
                yield self._sections[section]
            return
        entries = []

        def is_new(entry: Entry) -> bool:
            entries.append(entry)
            return _key(entry) not in self._in_snapshots

        for version in self.versions.in_snapshot(moment, is_new):
            self._in_snapshots[_key(version.entry)] = self._edit(version)
        yield _holding((entry, self._in_snapshots[_key(entry)]) for entry in entries)

    def _edit(self, version: Version) -> FileEdit:
        path = version.entry.path
        if self.versions.is_context(path):
            return self.editor.edit(version, self.versions)
        left = None if in_git_folder(path) else self.editor.left_in_own(version, self.versions)
        return FileEdit(left=Left.OWN_FILE_IN_MOMENTS if left is Left.OWN_FILE else left)

    def rewrite(self, moments: Sequence[Moment]) -> list[Remaining]:
        """Rewrite those that `survey` gave. The caller holds the lock.

        The oldest checkpoint comes last, since it is the one to tell a next run what the value is.
        """
        store, keys = self.versions.project.store, self.versions.keys
        retell = self.editor.overwriter.in_text
        failed = []
        for snapshot in (moment for moment in moments if isinstance(moment, Snapshot)):
            try:
                old = snapshot.open(keys).entries
                new = store.rewrite(snapshot, self._patched, keys=keys, retell=retell).entries
            except FriendpackError:
                failed.append(Remaining(snapshot.shown_ref, Left.UNREADABLE))
                continue
            self._follow({old[entry.path].sha256 or "": entry.sha256 or "" for entry in new})
        checkpoints = [moment for moment in moments if isinstance(moment, Checkpoint)]
        store.rewrite_checkpoints(
            self.versions.reader, checkpoints, self._patches_for, retell, self._follow
        )
        return failed

    def _patches_for(self, file: StoredFile) -> Sequence[tuple[Patch, ...]]:
        is_context = self.versions.is_context(file.entry.path)
        return self._edit(version_of(file)).patches if is_context else ()

    def _patched(self, source: Source) -> Source:
        return _Patched(source, self._in_snapshots)

    def _follow(self, new_digests: dict[str, str]) -> None:
        """Renew the digests in the store's records. An old one could test a guess at the value."""
        store, retell = self.versions.project.store, self.editor.overwriter.in_text
        for turn in store.turns.all():
            new = replace(_with_digests(turn, new_digests), prompt=retell(turn.prompt))
            if new != turn:
                store.turns.write(new)
        if brought := store.record().brought:
            store.update(brought={path: new_digests.get(old, old) for path, old in brought.items()})


@dataclass
class _Patched:
    source: Source
    edits: dict[tuple[str, str | None], FileEdit]

    def __iter__(self) -> Iterator[Entry | Skip]:
        return iter(self.source)

    def open(self, entry: Entry) -> IO[bytes]:
        stream, edit = self.source.open(entry), self.edits[_key(entry)]
        if not edit.changes:
            return stream
        pairs = zip(blocks_of(stream), edit.patches, strict=True)
        return stream_of(patched(block.load(), patches) for block, patches in pairs)


def _key(entry: Entry) -> tuple[str, str | None]:
    return entry.path, entry.sha256


def _holding(edits: Iterable[tuple[Entry, FileEdit]]) -> Holding:
    listed = list(edits)
    remaining = (Remaining(entry.path, edit.left) for entry, edit in listed if edit.left)
    return Holding(any(edit.changes for _entry, edit in listed), frozenset(remaining))


def _with_digests(turn: Turn, new_digests: dict[str, str]) -> Turn:
    def renewed(entry: Entry | None) -> Entry | None:
        if entry is None or entry.sha256 not in new_digests:
            return entry
        return replace(entry, sha256=new_digests[entry.sha256], extends=None)

    def edited(edit: Edit) -> Edit:
        return replace(edit, before=renewed(edit.before), after=renewed(edit.after))

    steps = (replace(step, edits=tuple(map(edited, step.edits))) for step in turn.steps)
    return replace(turn, steps=tuple(steps))
