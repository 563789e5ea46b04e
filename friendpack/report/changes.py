"""Lists of changes as text and JSON: those that a diff finds, and those that a restore plans."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from friendpack.change import Change, How
from friendpack.entry import Kind, ancestors
from friendpack.language import N_, _, comma_list
from friendpack.report import style
from friendpack.text import printable, size

_DIFF_LABELS = {
    How.ADDED: N_("added"),
    How.REMOVED: N_("removed"),
    How.MODIFIED: N_("modified"),
    How.MODE: N_("mode"),
    How.TIME: N_("time"),
}
_DIFF_COUNTS = {
    How.ADDED: N_("{count:,} added"),
    How.REMOVED: N_("{count:,} removed"),
    How.MODIFIED: N_("{count:,} modified"),
    How.MODE: N_("{count:,} mode"),
    How.TIME: N_("{count:,} time"),
}
_PLAN_UNLISTED = {
    How.ADDED: N_("… bring back {count:,} more; --dry-run lists all"),
    How.REMOVED: N_("… remove {count:,} more; --dry-run lists all"),
    How.MODIFIED: N_("… replace {count:,} more; --dry-run lists all"),
    How.MODE: N_("… reset mode {count:,} more; --dry-run lists all"),
    How.TIME: N_("… reset time {count:,} more; --dry-run lists all"),
}

_LABEL_PAINT = {How.ADDED: style.good, How.REMOVED: style.bad, How.MODIFIED: style.warning}
_MOST_PER_KIND = 15


def change_documents(changes: Iterable[Change], context: set[str]) -> list[dict[str, object]]:
    documents: list[dict[str, object]] = []
    for change in changes:
        if entry := change.after or change.before:
            documents.append(
                {
                    "path": change.path,
                    "change": change.how,
                    "kind": entry.kind,
                    "context": change.path in context,
                }
            )
    return documents


def worth_showing(changes: Sequence[Change]) -> list[Change]:
    """Leave out each folder that comes or goes with its files: it needs no line of its own."""
    parents = {folder for change in changes for folder in ancestors(change.path)}
    return [
        change
        for change in changes
        if not change.is_folder or change.how is How.MODE or change.path not in parents
    ]


def tally(changes: Sequence[Change], templates: Mapping[How, str] = _DIFF_COUNTS) -> str:
    """Count the changes of each kind, as in `2 added, 1 modified`."""
    counts = Counter(change.how for change in worth_showing(changes))
    return comma_list(_(templates[how]).format(count=counts[how]) for how in How if counts[how])


def change_line(change: Change, labels: Mapping[How, str] = _DIFF_LABELS) -> str:
    label = _(labels[change.how])
    column_width = max(style.width(_(other)) for other in labels.values())
    padded = label.ljust(len(label) + column_width - style.width(label))
    paint = _LABEL_PAINT.get(change.how, style.dim)
    name = printable(change.path)
    if change.is_folder:
        name += "/"
    return f"  {paint(padded)}  {name}{_size_change(change)}"


def _size_change(change: Change) -> str:
    """Show a file's old and new size, if they read differently."""
    old, new = change.before, change.after
    if not old or not new or old.kind is not Kind.FILE or new.kind is not Kind.FILE:
        return ""
    if size(old.size) == size(new.size):
        return ""
    return style.dim(f"  {size(old.size)} → {size(new.size)}")


def change_lines(
    changes: Sequence[Change],
    context: set[str],
    labels: Mapping[How, str] = _DIFF_LABELS,
    *,
    whole: bool,
) -> Iterator[str]:
    """List the changes to the context, and then the others. Only a plan is ever not `whole`."""
    shown = worth_showing(changes)
    if in_context := [change for change in shown if change.path in context]:
        yield style.bold(_("Context:"))
        for how in How:
            # Context that is about to be removed is always named in full.
            yield from _lines_of_kind(in_context, how, labels, whole=whole or how is How.REMOVED)
    if others := [change for change in shown if change.path not in context]:
        yield style.bold(_("Files:"))
        for how in How:
            yield from _lines_of_kind(others, how, labels, whole=whole)


def _lines_of_kind(
    changes: Sequence[Change], how: How, labels: Mapping[How, str], *, whole: bool
) -> Iterator[str]:
    of_kind = [change for change in changes if change.how is how]
    listed = of_kind if whole else of_kind[:_MOST_PER_KIND]
    for change in listed:
        yield change_line(change, labels)
    if unlisted := len(of_kind) - len(listed):
        yield style.dim("  " + _(_PLAN_UNLISTED[how]).format(count=unlisted))
