"""What changed between two moments of a project, and when one path changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.change import Change, How, compare
from friendpack.context import AGENTS_FOLDER
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Why, in_git_folder, open_file, within
from friendpack.errors import FriendpackError
from friendpack.health.ledger.read import Ledger, Shift, ledger_of, read_ledger, shift
from friendpack.health.notes import main_notes, read_disk
from friendpack.keep.compare.selection import RestoreOptions, chooser, compare_with, fence_finder
from friendpack.keep.refs import are_context, find_path
from friendpack.project.files import (
    context_files,
    context_of,
    project_files,
    saved_context,
    spellings,
)
from friendpack.project.model import Project
from friendpack.store.moment import Moment, readable
from friendpack.text import nfc


@dataclass(frozen=True)
class Difference:
    old: Archive
    new: Archive | None
    """None for the project as it is now."""
    changes: list[Change]
    """Those of the context first."""
    context: set[str]
    unread: list[str]
    """Paths that could not be compared."""

    def contents(self, changes: Sequence[Change]) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """The files of these changes, before and after. The caller has checked their sizes."""
        before = _read(self.old, [change.before for change in changes])
        return before, _read(self.new, [change.after for change in changes])


def _read(archive: Archive | None, entries: list[Entry | None]) -> dict[str, bytes]:
    files = {entry.path: entry for entry in entries if entry and entry.kind is Kind.FILE}
    if archive:
        return {entry.path: b"".join(chunks) for entry, chunks in archive.files(files)}
    found = {}
    for path, entry in files.items():
        with open_file(entry.disk or "") as file:
            found[path] = file.read(entry.size)
    return found


def difference(
    project: Project, old: Archive, new: Archive | None = None, only: Sequence[str] = ()
) -> Difference:
    """Within what both sides cover. Git's own files count only when `only` names them."""
    for archive in filter(None, (old, new)):
        if not archive.frames:
            archive.require_whole()
    if new is None and not project.root.is_dir():
        raise FriendpackError(
            f"{project.root} has been moved or deleted", "Give two REFs to compare."
        )
    if new is None:
        selection = RestoreOptions(only=tuple(only), with_git=True, with_nested=True)
        both = compare_with(project, old, selection, with_settings=True)
        after, context, named, fenced = both.now, both.context, both.named, both.fences
        covered = [both.chosen]
    else:
        after, context = (
            new.entries,
            context_of(project, [*old.entries.values(), *new.entries.values()]),
        )
        known = [*old.entries, *after]
        named = frozenset(find_path(project, typed, known, "either snapshot") for typed in only)
        manifests = [one.manifest for one in (old, new) if one.manifest]
        fenced = {skip.path: skip for one in manifests for skip in one.skipped}
        covered = [
            chooser(project, one, RestoreOptions(), named, context, _scope(one))
            for one in (old, new)
        ]
    fence_of = fence_finder(fenced)
    with_git = any(map(in_git_folder, named))

    def part(entries: dict[str, Entry]) -> dict[str, Entry]:
        return {
            path: entry
            for path, entry in entries.items()
            if (with_git or not in_git_folder(path))
            and not fence_of(path)
            and all(covers(path) for covers in covered)
        }

    changes = [one for one in compare(part(old.entries), part(after)) if one.how is not How.TIME]
    changes = [one for one in changes if not (one.is_folder and within(one.path, AGENTS_FOLDER))]
    changes.sort(key=lambda change: change.path not in context)
    unread = [path for path, skip in fenced.items() if skip.why is Why.UNREAD]
    return Difference(old, new, changes, context, unread)


def _scope(archive: Archive) -> set[str] | None:
    manifest = archive.manifest
    return set(manifest.paths) if manifest and manifest.scope is Scope.PATHS else None


def versions(
    project: Project, typed: str, keys: Keys | None = None
) -> tuple[list[tuple[Moment, How]], list[str]]:
    """The snapshots in which a file or folder changed, newest first, and why some were not read."""
    forms = spellings(project, typed)
    is_context = are_context(project, [typed])
    scopes = (Scope.PROJECT, Scope.CONTEXT) if is_context else (Scope.PROJECT,)

    def by_form(snapshot: Moment) -> list[dict[str, Entry]]:
        entries = (
            saved_context(project, snapshot, keys) if is_context else snapshot.open(keys).entries
        )
        return [{p: one for p, one in entries.items() if within(nfc(p), form)} for form in forms]

    covering = [one for one in project.store.moments() if one.scope in scopes]
    listings, unread = readable(reversed(covering), by_form)
    meant = next((at for at in range(len(forms)) if any(held[at] for _, held in listings)), 0)
    found = []
    last: dict[str, Entry] = {}
    for snapshot, candidates in listings:
        held = candidates[meant]
        if any(change.how is not How.TIME for change in compare(last, held)):
            how = How.MODIFIED if last and held else How.ADDED if held else How.REMOVED
            found.append((snapshot, how))
        last = held
    return found[::-1], unread


def shift_of(project: Project, difference: Difference, *, reveal: bool = False) -> Shift:
    changed = {c.path: e for c in difference.changes if (e := c.after or c.before)}
    if not main_notes(project, context_files(project, changed.values())):
        return Shift(Ledger(), Ledger())
    if difference.new:
        after = ledger_of(project, difference.new, reveal=reveal)
    else:
        entries = [one for one in project_files(project).items() if isinstance(one, Entry)]
        after = read_ledger(project, context_files(project, entries), read_disk, reveal=reveal)
    return shift(ledger_of(project, difference.old, reveal=reveal), after)
