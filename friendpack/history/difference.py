"""What differs between two moments, or between a moment and the project as it is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from friendpack.archive.read.open import Archive
from friendpack.change import Change, How, compare
from friendpack.context import AGENTS_FOLDER
from friendpack.entry import Entry, Kind, Skip, Why, in_git_folder, open_file, within
from friendpack.errors import FriendpackError
from friendpack.history.comparison import compare_with, exact_scope
from friendpack.history.fences import fence_finder
from friendpack.history.paths import Searched, find_path
from friendpack.history.selection import Selection, chooser
from friendpack.language import _
from friendpack.project.files import context_of
from friendpack.project.model import Project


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


class _NewSide(NamedTuple):
    """What the older moment is compared with, and which paths both sides cover."""

    entries: Mapping[str, Entry]
    context: set[str]
    named: frozenset[str]
    fences: Mapping[str, Skip]
    is_covered: Callable[[str], bool]


def difference(
    project: Project, old: Archive, new: Archive | None = None, only: Sequence[str] = ()
) -> Difference:
    """Within what both sides cover. Git's own files count only when `only` names them."""
    for archive in (old, new):
        if archive and not archive.frames:
            archive.require_whole()
    side = _moment_side(project, old, new, only) if new else _disk_side(project, old, only)
    fence_of = fence_finder(side.fences)
    with_git = any(map(in_git_folder, side.named))

    def compared(entries: Mapping[str, Entry]) -> dict[str, Entry]:
        return {
            path: entry
            for path, entry in entries.items()
            if (with_git or not in_git_folder(path)) and not fence_of(path)
            if side.is_covered(path)
        }

    changes = list(filter(_is_real, compare(compared(old.entries), compared(side.entries))))
    changes.sort(key=lambda change: change.path not in side.context)
    unread = [path for path, skip in side.fences.items() if skip.why is Why.UNREAD]
    return Difference(old, new, changes, side.context, unread)


def _disk_side(project: Project, old: Archive, only: Sequence[str]) -> _NewSide:
    if not project.root.is_dir():
        message = _("{root} has been moved or deleted").format(root=project.root)
        raise FriendpackError(message, _("Give two REFs to compare."))
    selection = Selection(only=tuple(only), with_git=True, with_nested=True)
    disk = compare_with(project, old, selection, with_settings=True)
    return _NewSide(disk.now, disk.context, disk.named, disk.fences, disk.chosen)


def _moment_side(project: Project, old: Archive, new: Archive, only: Sequence[str]) -> _NewSide:
    context = context_of(project, [*old.entries.values(), *new.entries.values()])
    known = [*old.entries, *new.entries]
    named = frozenset(find_path(project, typed, known, Searched.TWO_MOMENTS) for typed in only)
    manifests = [archive.manifest for archive in (old, new) if archive.manifest]
    fences = {skip.path: skip for manifest in manifests for skip in manifest.skipped}
    old_covers, new_covers = (
        chooser(project, archive, Selection(), named, context, exact_scope(archive))
        for archive in (old, new)
    )
    return _NewSide(
        new.entries, context, named, fences, lambda path: old_covers(path) and new_covers(path)
    )


def _is_real(change: Change) -> bool:
    """A new time is no change, and the agents' folders exist only in archives."""
    is_made_up = change.is_folder and within(change.path, AGENTS_FOLDER)
    return change.how is not How.TIME and not is_made_up


def _read(archive: Archive | None, entries: list[Entry | None]) -> dict[str, bytes]:
    files = {entry.path: entry for entry in entries if entry and entry.kind is Kind.FILE}
    if archive:
        return {entry.path: b"".join(chunks) for entry, chunks in archive.files(files)}
    contents = {}
    for path, entry in files.items():
        with open_file(entry.disk or "") as file:
            contents[path] = file.read(entry.size)
    return contents
