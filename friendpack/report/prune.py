"""What `prune` keeps and deletes, and why."""

from collections.abc import Iterator, Sequence

from friendpack.health.needed import Need, Needed
from friendpack.keep.prune.named import Deletion
from friendpack.keep.prune.verbs import PruneDecision, going_snapshots
from friendpack.language import N_, _, all_of, comma_list, ngettext
from friendpack.report import style
from friendpack.report.skips import MOST_LISTED
from friendpack.report.snapshots import moment_cells, snapshot_document
from friendpack.store.amount import amount, amounts
from friendpack.store.moment import Moment
from friendpack.text import printable, size

_NEEDS = {
    Needed.LAST: N_("last"),
    Needed.DAILY: N_("daily"),
    Needed.WEEKLY: N_("weekly"),
    Needed.MONTHLY: N_("monthly"),
    Needed.LABELLED: N_("labelled"),
    Needed.RECENT_SAFETY: N_("recent safety"),
    Needed.NEWEST_FULL: N_("newest full"),
    Needed.NEWEST_WHOLE: N_("newest that is whole"),
    Needed.HOLDS_MORE: N_("holds what newer ones left out"),
    Needed.UNCHECKED: N_("cannot be checked; give its key"),
    Needed.UNKNOWN_SCOPE: N_("what it covers is unknown"),
    Needed.DAMAGED: N_("unreadable; see verify"),
    Needed.FOR_UNDO: N_("for undo"),
    Needed.BEING_RESTORED: N_("being restored"),
    Needed.ONLY_COVER: N_("no full snapshot is known to be whole"),
    Needed.NOTES_GOT_WORSE: N_("the notes got worse after it"),
    Needed.LAST_CONVERSATION: N_("last copy of a conversation"),
    Needed.LAST_GOOD_COPY: N_("last good copy of {path}"),
}


def need_text(need: Need) -> str:
    return _(_NEEDS[need.why]).format(path=need.path)


def decision_lines(plan: list[PruneDecision]) -> list[str]:
    """Make a table of the snapshots, each with why it is kept or else in red."""
    rows = []
    for snapshot, kept_for in plan:
        fate = _("keep") if kept_for else _("delete")
        reasons = comma_list(map(need_text, kept_for))
        rows.append([fate, *moment_cells(snapshot), printable(reasons)])
    lines = style.table(rows, right=(1, 4))
    return [
        line if decision.kept_for else style.bad(line)
        for decision, line in zip(plan, lines, strict=True)
    ]


def retention_question(plan: list[PruneDecision]) -> str:
    return _("Delete {amount} for good?").format(amount=_amount_and_size(going_snapshots(plan)))


def retention_result(plan: list[PruneDecision], *, dry_run: bool) -> list[str]:
    """Say what was deleted. If no question was asked, the table comes first."""
    going = going_snapshots(plan)
    if not going:
        return [*decision_lines(plan), _("Nothing to delete.")]
    if dry_run:
        outcome = _("Would delete {amount}.").format(amount=_amount_and_size(going))
        return [*decision_lines(plan), outcome]
    return [_("Deleted {amount}.").format(amount=_amount_and_size(going))]


def retention_document(plan: list[PruneDecision], *, dry_run: bool) -> dict[str, object]:
    kept = [
        {**snapshot_document(snapshot), "reasons": list(map(need_text, kept_for))}
        for snapshot, kept_for in plan
        if kept_for
    ]
    deleted = list(map(snapshot_document, going_snapshots(plan)))
    return {"kept": kept, "deleted": deleted, "dry_run": dry_run}


def deletion_lines(plan: Deletion) -> Iterator[str]:
    """Say what a deletion takes away, what is lost by it, and what stays elsewhere."""
    project = plan.project
    if plan.everything:
        folder = style.place(project.store.folder)
        yield _("This deletes {folder}. The working files stay.").format(folder=folder)
    else:
        rows = [[_("delete"), *moment_cells(moment)] for moment in plan.moments]
        yield from map(style.bad, style.table(rows, right=(1, 4)))
    yield from _loss_lines(plan)
    yield from _copy_lines(plan)
    if plan.everything and project.parent and project.parent.store.has_moments():
        root = style.place(project.parent.root)
        yield _("The snapshots of {root} hold it too, and stay.").format(root=root)
    for work_tree in plan.work_trees:
        sentence = _("It also deletes {amount} of the removed work tree {root}.")
        root = style.place(work_tree.project.root)
        yield sentence.format(amount=amount(work_tree.moments), root=root)
        yield from _loss_lines(work_tree)
        if work_tree.elsewhere:
            yield from _copy_lines(work_tree)
    for staying in plan.staying_work_trees:
        sentence = _("The work tree {root} is still there, and its moments stay.")
        yield sentence.format(root=style.place(staying))


def deletion_question(plan: Deletion) -> str:
    return _("Delete {amount} for good?").format(amount=_deleted_amount(plan))


def deletion_result(plan: Deletion, *, dry_run: bool) -> list[str]:
    if dry_run:
        outcome = _("Would delete {amount}.").format(amount=_deleted_amount(plan))
        return [*deletion_lines(plan), outcome]
    return [_("Deleted {amount}.").format(amount=_deleted_amount(plan))]


def deletion_document(plan: Deletion, *, dry_run: bool) -> dict[str, object]:
    kept = [moment for moment in plan.project.store.snapshots() if moment not in plan.moments]
    copies = [
        {"destination": destination, "numbers": [moment.number for moment in moments]}
        for destination, moments in plan.elsewhere.items()
    ]
    return {
        "kept": [{**snapshot_document(moment), "reasons": [_("not named")]} for moment in kept],
        "deleted": list(map(snapshot_document, plan.moments)),
        "only_here": [{"path": path} for path in plan.only_here],
        "copies": copies,
        "work_trees": [
            {"root": work_tree.project.root, **deletion_document(work_tree, dry_run=dry_run)}
            for work_tree in plan.work_trees
        ],
        "dry_run": dry_run,
    }


def _loss_lines(plan: Deletion) -> Iterator[str]:
    if plan.only_here:
        count = len(plan.only_here)
        sentence = ngettext(
            "On this machine, nothing else holds these versions of {count:,} file:",
            "On this machine, nothing else holds these versions of {count:,} files:",
            count,
        )
        yield style.warning(sentence.format(count=count))
        for path in plan.only_here[:MOST_LISTED]:
            yield f"  {printable(path)}"
        if count > MOST_LISTED:
            yield "  " + _("and {count:,} more").format(count=count - MOST_LISTED)
    elif not plan.unread:
        yield _("Every file in them is also on disk or in a moment that stays.")
    if plan.unread:
        sentence = _("{moments} could not be opened, and may hold the only copy.")
        yield style.warning(sentence.format(moments=amount(plan.unread)))


def _copy_lines(plan: Deletion) -> list[str]:
    lines = []
    for destination, moments in plan.elsewhere.items():
        place = style.place(destination)
        if moments:
            sentence = _("Copies of {moments} stay at {destination}.")
            lines.append(sentence.format(moments=amount(moments), destination=place))
        elif plan.everything:
            sentence = _("Copies of earlier snapshots stay at {destination}.")
            lines.append(sentence.format(destination=place))
    return lines or [_("No copy elsewhere is known.")]


def _amount_and_size(snapshots: Sequence[Moment]) -> str:
    count = len(snapshots)
    phrase = ngettext("{count:,} snapshot ({size})", "{count:,} snapshots ({size})", count)
    return phrase.format(count=count, size=size(sum(snapshot.size for snapshot in snapshots)))


def _deleted_amount(plan: Deletion) -> str:
    if not plan.everything:
        return amount(plan.moments)
    parts = amounts(moment.kind for moment in plan.moments)
    if plan.packs:
        packs = ngettext("{count:,} pack", "{count:,} packs", plan.packs)
        parts.append(packs.format(count=plan.packs))
    if count := len(plan.work_trees):
        work_trees = ngettext("{count:,} removed work tree", "{count:,} removed work trees", count)
        parts.append(work_trees.format(count=count))
    return all_of([*parts, _("the journal")])
