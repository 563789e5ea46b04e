"""What `diff` found, and each file's patch, as text and JSON."""

import stat
from collections.abc import Iterable, Iterator

from friendpack.entry import Entry, Kind
from friendpack.history.difference import Difference
from friendpack.keep.compare.patch import MAX_FILE, NoHunks, Patch
from friendpack.keep.compare.verbs import Diff
from friendpack.language import N_, _, all_of
from friendpack.report import style
from friendpack.report.changes import change_documents, change_lines, tally
from friendpack.report.contents import no_manifest_note
from friendpack.report.health import shift_lines
from friendpack.report.snapshots import title
from friendpack.text import printable

_MOST_UNREAD = 5
_PAINT = {"+": style.good, "-": style.bad, "@": style.dim}
_NO_HUNKS = {
    NoHunks.TOO_LARGE: N_("(larger than {limit} MiB)"),
    NoHunks.BINARY: N_("(binary)"),
    NoHunks.SAME_TEXT: N_("(the same text)"),
}


def diff_notes(difference: Difference) -> Iterator[str]:
    for archive in (difference.old, difference.new):
        if archive and not archive.manifest:
            yield no_manifest_note(archive)
    if difference.unread:
        paths = printable(all_of(difference.unread[:_MOST_UNREAD]))
        yield style.as_note(_("not compared: {paths}").format(paths=paths))


def diff_lines(diff: Diff) -> Iterator[str]:
    yield from shift_lines(diff.shift)
    yield from change_lines(diff.difference.changes, diff.difference.context, whole=True)
    yield _summary(diff)


def diff_document(diff: Diff, patches: Iterable[Patch]) -> dict[str, object]:
    difference = diff.difference
    return {
        "old": difference.old.path,
        "new": difference.new.path if difference.new else None,
        "changes": change_documents(difference.changes, difference.context),
        "ledger": diff.shift,
        "patches": patch_documents(patches),
    }


def patch_documents(patches: Iterable[Patch]) -> list[dict[str, object]]:
    return [{"path": patch.path, "lines": _body(patch)} for patch in patches]


def thinned_notes(paths: list[str]) -> Iterator[str]:
    if paths:
        note = _("no patch of {paths}: a version has been thinned out")
        yield style.as_note(note.format(paths=printable(all_of(paths[:_MOST_UNREAD]))))


def patch_lines(patch: Patch) -> Iterator[str]:
    """Yield one file's patch in the unified format, which `git apply` reads."""
    yield from map(style.bold, _headers(patch))
    for line in _body(patch):
        # Tabs stay as they are, while every other control character is escaped.
        shown = "\t".join(map(printable, line.removesuffix("\r").split("\t")))
        paint = _PAINT.get(line[0])
        yield paint(shown) if paint else shown


def _headers(patch: Patch) -> list[str]:
    path = printable(patch.path)
    old = _unless_folder(patch.change.before)
    new = _unless_folder(patch.change.after)
    headers = [
        f"--- a/{path}" if old else "--- /dev/null",
        f"+++ b/{path}" if new else "+++ /dev/null",
    ]
    if patch.no_hunks is NoHunks.SAME_TEXT:
        # An empty file has no hunk, so only git's own headers can say that it came or went.
        git_header = f"diff --git a/{path} b/{path}"
        if new and not old:
            return [git_header, f"new file mode {_git_mode(new)}", *headers]
        if old and not new:
            return [git_header, f"deleted file mode {_git_mode(old)}", *headers]
    return headers


def _unless_folder(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.kind is not Kind.DIR else None


def _git_mode(entry: Entry) -> str:
    return "100755" if entry.mode & stat.S_IXUSR else "100644"


def _body(patch: Patch) -> list[str]:
    """Return the hunks, or one line that says why there are none."""
    if patch.no_hunks:
        return [_(_NO_HUNKS[patch.no_hunks]).format(limit=MAX_FILE >> 20)]
    return patch.lines


def _summary(diff: Diff) -> str:
    changes = tally(diff.difference.changes)
    old = title(diff.old)
    if diff.new is None:
        template = (
            _("{changes} from {old} to now.") if changes else _("No changes from {old} to now.")
        )
        return template.format(changes=changes, old=old)
    template = (
        _("{changes} from {old} to {new}.") if changes else _("No changes from {old} to {new}.")
    )
    return template.format(changes=changes, old=old, new=title(diff.new))
