"""A restore's notes, warnings and JSON. Its plan is in restore_plan.py."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from friendpack.change import Change, How
from friendpack.context.agent_paths import agent_path
from friendpack.entry import Skip
from friendpack.history.selection import is_remnant
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.restore.point import RestorePoint
from friendpack.keep.restore.to_folder import Extraction
from friendpack.keep.restore.verbs import Restore
from friendpack.language import _, ngettext, one_of
from friendpack.project.owner import registration
from friendpack.reason import Reason
from friendpack.report import diagnoses, style
from friendpack.report.changes import change_documents
from friendpack.report.contents import file_lines, totals
from friendpack.report.problems import stale_text
from friendpack.report.skips import skip_documents, skip_lines
from friendpack.report.snapshots import title
from friendpack.store.moment import Moment
from friendpack.store.store import Store
from friendpack.system import shell
from friendpack.text import printable

_MOST_DIAGNOSES = 15


def restore_document(job: Restore, *, dry_run: bool) -> dict[str, object]:
    plan = job.plan
    in_home = [change.path for change in plan.changes if plan.in_home(change.path)]
    return {
        "archive": plan.archive.path,
        "root": plan.project.root,
        "manifest": plan.archive.manifest is not None,
        "changes": change_documents(plan.changes, plan.context),
        "home": [plan.files.disk(path) for path in in_home],
        "skipped": skip_documents([*plan.left_alone, *job.refused]),
        "dry_run": dry_run,
        "safety": job.safety.archive if job.safety else None,
        **_turn_fields(job),
    }


def _turn_fields(job: Restore) -> dict[str, object]:
    if not job.is_undo:
        turns = [turn.turn.id for turn in job.discarded.turns]
        return {"discards": {"turns": turns, "hand_edits": job.discarded.hand_edits}}
    undone = job.undone
    return {
        "turn": undone.turn.turn.id if undone else None,
        "conflicts": [conflict.path for conflict in undone.conflicts] if undone else [],
        "unsure": undone.turn.unsure if undone else [],
    }


def extraction_document(extraction: Extraction, *, dry_run: bool) -> dict[str, object]:
    changes = (Change(entry.path, How.ADDED, None, entry) for entry in extraction.entries)
    return {
        "archive": extraction.archive.path,
        "root": extraction.target,
        "manifest": extraction.archive.manifest is not None,
        "changes": change_documents(changes, extraction.context),
        "skipped": skip_documents(extraction.skipped),
        "dry_run": dry_run,
        "safety": None,
    }


def restore_point_notes(point: RestorePoint, store: Store) -> Iterator[str]:
    """Say what is wrong with the chosen moment, and whether another is newer."""
    name = title(point.moment)
    if not point.archive.manifest and not point.archive.damage():
        sentence = _(
            "{name} has no manifest to check against: it was not made by `friendpack snapshot`"
        )
        yield style.as_note(sentence.format(name=name))
    if is_remnant(point.archive):
        sentence = _("{name} is a remnant, so only the files that are missing come back from it")
        yield style.as_note(sentence.format(name=name))
    for diagnosis in point.damage[:_MOST_DIAGNOSES]:
        assert diagnosis.last_good
        sentence = _("in {moment}, {damage}. The last good copy is in {good_moment}.").format(
            moment=name,
            damage=printable(diagnoses.sentence(diagnosis, diagnosis.path)),
            good_moment=title(diagnosis.last_good),
        )
        yield style.as_warning(sentence)
    for problem in point.problems:
        yield style.as_warning(printable(stale_text(problem, name)))
    if point.newer_context:
        yield style.as_note(_newer_context_text(point, point.newer_context, store))
    if point.newer_checkpoints:
        yield style.as_note(_newer_checkpoints_text(point, store))


def _newer_checkpoints_text(point: RestorePoint, store: Store) -> str:
    newest, count = point.newer_checkpoints[0], len(point.newer_checkpoints)
    sentence = ngettext(
        "the checkpoint {newest} is newer than {moment}. `friendpack restore {ref}` takes that.",
        "{count:,} checkpoints are newer than {moment}, up to {newest}. "
        "`friendpack list` shows them.",
        count,
    )
    ref = shell.argument(store.ref_to_type(newest))
    return sentence.format(count=count, newest=title(newest), moment=title(point.moment), ref=ref)


def _newer_context_text(point: RestorePoint, newer: Moment, store: Store) -> str:
    if point.archive.overlay:
        sentence = _("the context comes from {newer}, which is newer than {moment}")
        return sentence.format(newer=title(newer), moment=title(point.moment))
    sentence = _(
        "{newer} has newer context than {moment}. `friendpack restore {ref}` brings that back."
    )
    ref = shell.argument(store.ref_to_type(newer))
    return sentence.format(newer=title(newer), moment=title(point.moment), ref=ref)


def has_files_line() -> str:
    """Say why `restore --all` passes over a project."""
    return _("Left alone: it has files.")


def refusal_warnings(refused: Sequence[Skip]) -> Iterator[str]:
    return skip_lines(
        refused,
        one=style.as_warning(_("{path}: {reason}")),
        more=style.as_warning(_("{count:,} more; --json lists them all")),
    )


def afterword_lines(plan: RestorePlan, *, with_work_trees: bool = True) -> Iterator[str]:
    """Say what the user must still do for something that has come back."""
    if with_work_trees:
        yield from unlinked_work_tree_warnings([plan])
    yield from _resume_notes(plan, [change.path for change in plan.changes if change.after])
    yield from _branch_notes(plan)


def unlinked_work_tree_warnings(plans: Iterable[RestorePlan]) -> Iterator[str]:
    for plan in plans:
        added = (change.path for change in plan.changes if change.how is How.ADDED)
        yield from _work_tree_warnings(plan.project.root, added)


def _branch_notes(plan: RestorePlan) -> Iterator[str]:
    for skip in plan.left_alone:
        file = agent_path(skip.path)
        is_written = skip.reason is Reason.BRANCHED and any(
            skip.detail in change.path for change in plan.changes
        )
        if file and is_written:
            sentence = _("the conversation {id} went two ways. The saved one is back as {new_id}.")
            yield style.as_note(
                printable(sentence.format(id=file.conversation, new_id=skip.detail))
            )


def _work_tree_warnings(root: Path, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if path.rpartition("/")[2] != ".git":
            continue
        folder = (root / path).parent
        registered_at = registration(folder)
        if not registered_at or registered_at.exists():
            continue
        if registered_at.parent.parent.exists():
            sentence = _(
                "the work tree {folder} is back, but its repository no longer knows it. "
                "Add one with `git worktree add`, and move the files there."
            )
        else:
            sentence = _(
                "the work tree {folder} is back, but its repository is no longer where it was. "
                "Once that is back too, run `{command}` in it."
            )
        command = printable(shell.command_line(["git", "worktree", "repair", str(folder)]))
        yield style.as_warning(sentence.format(folder=style.place(folder), command=command))


def _resume_notes(plan: RestorePlan, written: Sequence[str]) -> Iterator[str]:
    """Name the commands that put a conversation back into its agent's database."""
    home = plan.files.home
    if not home:
        return
    # opencode's ids fall with time, and it refuses a subagent's conversation before its parent's.
    for path in reversed(written):
        parsed = home.allowed(path)
        if not parsed or not parsed.is_conversation:
            continue
        layout = home.layouts[parsed.profile]
        if commands := layout.resume_commands(plan.files.disk(path)):
            sentence = _("{agent}'s database is never written. Run {commands}").format(
                agent=layout.profile.agent.title,
                commands=one_of(f"`{shell.command_line(words)}`" for words in commands),
            )
            yield style.as_note(sentence)


def extraction_warnings(extraction: Extraction) -> Iterator[str]:
    yield from refusal_warnings(extraction.skipped)
    yield from _work_tree_warnings(extraction.target, (entry.path for entry in extraction.entries))


def extraction_plan_lines(extraction: Extraction) -> Iterator[str]:
    yield from file_lines(extraction.entries)
    sentence = _("Would restore {totals} to {folder}")
    yield sentence.format(totals=totals(extraction.entries), folder=style.place(extraction.target))


def extraction_result_line(extraction: Extraction) -> str:
    sentence = style.highlight(_("*Restored* {totals} to {folder}"), style.good)
    return sentence.format(totals=totals(extraction.entries), folder=style.place(extraction.target))
