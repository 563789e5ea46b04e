"""Lists of changes as text and JSON: those that a diff finds, and those that a restore plans."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from friendpack.change import Change, How
from friendpack.entry import Kind, Why, ancestors
from friendpack.language import N_, _, comma_list, ngettext
from friendpack.report import style
from friendpack.report.skips import skip_lines
from friendpack.report.snapshots import title, when
from friendpack.store.moment import Moment
from friendpack.text import printable, size

if TYPE_CHECKING:
    from friendpack.keep.compare.patch import Patch
    from friendpack.keep.restore.plan import RestorePlan
    from friendpack.keep.restore.verbs import Restore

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
_PLAN_LABELS = {
    How.ADDED: N_("bring back"),
    How.REMOVED: N_("remove"),
    How.MODIFIED: N_("replace"),
    How.MODE: N_("reset mode"),
    How.TIME: N_("reset time"),
}
_PLAN_COUNTS = {
    How.ADDED: N_("bring back {count:,}"),
    How.REMOVED: N_("remove {count:,}"),
    How.MODIFIED: N_("replace {count:,}"),
    How.MODE: N_("reset mode {count:,}"),
    How.TIME: N_("reset time {count:,}"),
}
_PLAN_UNLISTED = {
    How.ADDED: N_("… bring back {count:,} more; --dry-run lists all"),
    How.REMOVED: N_("… remove {count:,} more; --dry-run lists all"),
    How.MODIFIED: N_("… replace {count:,} more; --dry-run lists all"),
    How.MODE: N_("… reset mode {count:,} more; --dry-run lists all"),
    How.TIME: N_("… reset time {count:,} more; --dry-run lists all"),
}

_LABEL_PAINT = {How.ADDED: style.good, How.REMOVED: style.bad, How.MODIFIED: style.warning}
_PATCH_PAINT = {"+": style.good, "-": style.bad, "@": style.dim}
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


def patch_lines(patch: "Patch") -> Iterator[str]:
    yield style.bold(f"--- a/{printable(patch.path)}")
    yield style.bold(f"+++ b/{printable(patch.path)}")
    for line in patch.lines:
        between_tabs = line.removesuffix("\r").split("\t")
        shown = "\t".join(map(printable, between_tabs))
        paint = _PATCH_PAINT.get(line[0])
        yield paint(shown) if paint else shown


def heading(job: "Restore") -> str:
    moment = job.point.moment
    if job.is_undo and isinstance(moment, Moment):
        words = _("Undo the restore of {time}").format(time=when(moment.created))
    elif job.plan.finishes:
        words = _("Finish the interrupted restore of {moment}").format(moment=title(moment))
    else:
        words = _("Restore {moment}").format(moment=title(moment))
    return style.bold(words)


def plan_lines(plan: "RestorePlan", *, whole: bool = False) -> Iterator[str]:
    """Say what a restore will change, what it leaves alone, and what to beware of."""
    in_project = [change for change in plan.changes if not plan.in_home(change.path)]
    in_home = [change for change in plan.changes if plan.in_home(change.path)]
    yield from change_lines(in_project, plan.context, _PLAN_LABELS, whole=whole)
    if in_home:
        yield style.bold(_("In the home folder:"))
    for change in in_home:
        place = style.place(plan.files.disk(change.path))
        yield change_line(change._replace(path=place), _PLAN_LABELS)
    yield from skip_lines(
        [skip for skip in plan.left_alone if skip.why is not Why.UNREAD],
        one=_("Left alone: {path}: {reason}"),
        more=_("Left alone: {count:,} more; --json lists them all"),
    )
    yield from unmet_lines(plan)
    yield from _removed_context_warnings(plan)
    if plan.foreign and plan.changes:
        yield style.warning(_("This archive is not one of this project's snapshots."))


def unmet_lines(plan: "RestorePlan") -> Iterator[str]:
    one = _("*Cannot restore:* {path}: {reason}")
    more = _("*Cannot restore:* {count:,} more; --json lists them all")
    return skip_lines(
        plan.unmet,
        one=style.highlight(one, style.warning),
        more=style.highlight(more, style.warning),
    )


def _removed_context_warnings(plan: "RestorePlan") -> Iterator[str]:
    removed = [
        change
        for change in plan.changes
        if change.how is How.REMOVED and not change.is_folder and change.path in plan.context
    ]
    if not removed:
        return
    if plan.is_of_safety_snapshot:
        template = ngettext(
            "*This removes context: {count:,} file added since.*",
            "*This removes context: {count:,} files added since.*",
            len(removed),
        )
    else:
        template = ngettext(
            "*This removes context: {count:,} file added since.* --keep-new keeps it.",
            "*This removes context: {count:,} files added since.* --keep-new keeps it.",
            len(removed),
        )
    yield style.highlight(template, style.warning).format(count=len(removed))


def plan_question(plan: "RestorePlan") -> str:
    count = len(worth_showing(plan.changes))
    template = ngettext(
        "Change {count:,} path in {root} ({tally})? It can be undone.",
        "Change {count:,} paths in {root} ({tally})? It can be undone.",
        count,
    )
    root = style.place(plan.project.root)
    return template.format(count=count, root=root, tally=tally(plan.changes, _PLAN_COUNTS))


def outcome_line(plan: "RestorePlan", safety: Moment | None) -> str:
    if safety is None:
        if plan.left_alone:
            return _("Nothing to change.")
        return _("Nothing to change: it already matches.")
    if plan.is_of_safety_snapshot:
        template = _("*Undone.* Another `friendpack undo` redoes it.")
    elif safety.encrypted:
        template = _("*Restored.* `friendpack undo` takes it back, with the key.")
    else:
        template = _("*Restored.* `friendpack undo` takes it back.")
    return style.highlight(template, style.good)
