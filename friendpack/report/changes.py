"""Differences and restore plans as text and JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.change import Change, How
from friendpack.entry import Kind, Skip, Why, ancestors
from friendpack.project.owner import registration
from friendpack.report import style
from friendpack.report.contents import NO_MANIFEST
from friendpack.report.snapshots import skip_documents, skip_lines, title, when
from friendpack.store.moment import Moment
from friendpack.store.store import Store
from friendpack.system import shell
from friendpack.text import count, printable, series, size

if TYPE_CHECKING:
    from friendpack.keep.compare.patch import Patch
    from friendpack.keep.restore.origin import Origin
    from friendpack.keep.restore.plan import RestorePlan
    from friendpack.keep.restore.verbs import Restore

DIFF_WORDS = {how: how.value for how in How}
PLAN_WORDS = {
    How.ADDED: "bring back",
    How.REMOVED: "remove",
    How.MODIFIED: "replace",
    How.MODE: "reset mode",
    How.TIME: "reset time",
}

_PAINT = {How.ADDED: style.good, How.REMOVED: style.bad, How.MODIFIED: style.warning}
_MOST_PER_KIND = 15


def change_documents(changes: Iterable[Change], context: set[str]) -> list[dict[str, object]]:
    return [
        {
            "path": change.path,
            "change": change.how,
            "kind": entry.kind,
            "context": change.path in context,
        }
        for change in changes
        if (entry := change.after or change.before)
    ]


def worth_showing(changes: Sequence[Change]) -> list[Change]:
    """A folder that comes or goes with its files needs no line of its own."""
    parents = {folder for change in changes for folder in ancestors(change.path)}
    return [c for c in changes if not c.is_folder or c.how is How.MODE or c.path not in parents]


def tally(changes: Sequence[Change], words: Mapping[How, str] = DIFF_WORDS) -> str:
    counts = Counter(change.how for change in worth_showing(changes))
    pattern = "{0:,} {1}" if words is DIFF_WORDS else "{1} {0:,}"
    return ", ".join(pattern.format(counts[how], words[how]) for how in How if counts[how])


def change_line(change: Change, words: Mapping[How, str] = DIFF_WORDS) -> str:
    old, new = change.before, change.after
    word = words[change.how].ljust(max(map(len, words.values())))
    detail = ""
    if old and new and old.kind is new.kind is Kind.FILE and size(old.size) != size(new.size):
        detail = style.dim(f"  {size(old.size)} → {size(new.size)}")
    name = printable(change.path) + "/" * change.is_folder
    return f"  {_PAINT.get(change.how, style.dim)(word)}  {name}{detail}"


def change_lines(
    changes: Sequence[Change],
    context: set[str],
    words: Mapping[How, str] = DIFF_WORDS,
    *,
    whole: bool,
) -> Iterator[str]:
    shown = worth_showing(changes)
    for heading, wanted in (("Context", True), ("Files", False)):
        group = [change for change in shown if (change.path in context) is wanted]
        if group:
            yield style.bold(f"{heading}:")
        for how in How:
            same = [change for change in group if change.how is how]
            most = len(same) if whole or (wanted and how is How.REMOVED) else _MOST_PER_KIND
            yield from (change_line(change, words) for change in same[:most])
            if same[most:]:
                yield style.dim(f"  … {words[how]} {len(same) - most:,} more; --dry-run lists all")


def origin_lines(origin: "Origin", store: Store) -> Iterator[str]:
    note, name = style.dim("note:"), title(origin.moment)
    if not origin.archive.manifest and not origin.archive.damage():
        yield f"{note} {name} {NO_MANIFEST}"
    for found in origin.damage[:_MOST_PER_KIND]:
        assert found.last_good
        words = printable(f"in {name}, {found.path} {found.message}.")
        good = f"The last good copy is in {title(found.last_good)}."
        yield f"{style.warning('warning:')} {words} {good}"
    if (newer := origin.newer_context) and origin.archive.overlay:
        yield f"{note} the context comes from {title(newer)}, which is newer than {name}"
    elif newer:
        command = f"`friendpack restore {shell.argument(store.ref_to_type(newer))}`"
        yield f"{note} {title(newer)} has newer context than {name}. {command} brings that back."


def heading(job: "Restore") -> str:
    moment = job.origin.moment
    if job.is_undo and isinstance(moment, Moment):
        return style.bold(f"Undo the restore of {when(moment.created)}")
    lead = "Finish the interrupted restore of" if job.plan.finishes else "Restore"
    return style.bold(f"{lead} {title(moment)}")


def plan_lines(plan: "RestorePlan", *, whole: bool = False) -> Iterator[str]:
    inside = [change for change in plan.changes if not plan.in_home(change.path)]
    yield from change_lines(inside, plan.context, PLAN_WORDS, whole=whole)
    if outside := [change for change in plan.changes if plan.in_home(change.path)]:
        yield style.bold("In the home folder:")
    for change in outside:
        place = style.place(plan.files.disk(change.path))
        yield change_line(change._replace(path=place), PLAN_WORDS)
    yield from skip_lines([s for s in plan.left_alone if s.why is not Why.UNREAD], "Left alone:")
    yield from skip_lines(plan.unmet, style.warning("Cannot restore:"))
    removed = (one for one in plan.changes if one.how is How.REMOVED and not one.is_folder)
    if lost := sum(change.path in plan.context for change in removed):
        keep = (
            ""
            if plan.archive.manifest and plan.archive.manifest.safety
            else " --keep-new keeps it."
        )
        yield style.warning(f"This removes context: {count(lost, 'file')} added since.") + keep
    if plan.foreign and plan.changes:
        yield style.warning("This archive is not one of this project's snapshots.")


def plan_question(plan: "RestorePlan") -> str:
    paths, doing = count(len(worth_showing(plan.changes)), "path"), tally(plan.changes, PLAN_WORDS)
    return f"Change {paths} in {style.place(plan.project.root)} ({doing})? It can be undone."


def outcome_line(plan: "RestorePlan", safety: Moment | None) -> str:
    if safety is None:
        return "Nothing to change." if plan.left_alone else "Nothing to change: it already matches."
    if plan.archive.manifest and plan.archive.manifest.safety:
        return f"{style.good('Undone.')} Another `friendpack undo` redoes it."
    key = ", with the key" if safety.encrypted else ""
    return f"{style.good('Restored.')} `friendpack undo` takes it back{key}."


def plan_document(plan: "RestorePlan", refused: Sequence[Skip]) -> dict[str, object]:
    return {
        "archive": plan.archive.path,
        "root": plan.project.root,
        "manifest": plan.archive.manifest is not None,
        "changes": change_documents(plan.changes, plan.context),
        "home": [plan.files.disk(c.path) for c in plan.changes if plan.in_home(c.path)],
        "skipped": skip_documents([*plan.left_alone, *refused]),
    }


def patch_lines(patch: "Patch") -> Iterator[str]:
    yield style.bold(f"--- a/{printable(patch.path)}")
    yield style.bold(f"+++ b/{printable(patch.path)}")
    paint = {"+": style.good, "-": style.bad, "@": style.dim}
    for line in patch.lines:
        shown = "\t".join(map(printable, line.removesuffix("\r").split("\t")))
        yield paint[line[0]](shown) if line[0] in paint else shown


def afterword_lines(plan: "RestorePlan") -> Iterator[str]:
    """What the user must still do for something that has come back."""
    added = [change.path for change in plan.changes if change.how is How.ADDED]
    yield from work_tree_lines(plan.project.root, added)
    home = plan.files.home
    # opencode's ids fall with time, and it refuses a subagent's conversation before its parent's.
    for path in reversed(added):
        if home and (parsed := home.allowed(path)) and parsed.is_conversation:
            layout = home.layouts[parsed.profile]
            commands = layout.resume_commands(plan.files.disk(path))
            if commands:
                ways = series([f"`{shell.command_line(words)}`" for words in commands], "or")
                title = layout.profile.agent.title
                yield f"{style.dim('note:')} {title}'s database is never written. Run {ways}"


def work_tree_lines(root: Path, paths: Iterable[str]) -> Iterator[str]:
    for path in (path for path in paths if f"/{path}".endswith("/.git")):
        folder = (root / path).parent
        if (registered := registration(folder)) and not registered.exists():
            yield (
                f"{style.warning('warning:')} the work tree {style.place(folder)} is back, but its "
                "repository no longer knows it. Add one with `git worktree add`, and "
                "move the files there."
            )
