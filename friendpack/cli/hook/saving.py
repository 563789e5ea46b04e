"""The worker's saving: save, answer the hook, and only then do the upkeep."""

import os
import sys
from contextlib import suppress

from friendpack import jsonio
from friendpack.agents import activity
from friendpack.agents.problems import ProblemKind, set_problems, take_untold
from friendpack.archive.manifest import Cause
from friendpack.cli.hook.copying import copy_all
from friendpack.errors import FriendpackError, explain
from friendpack.health.copies import lag_details
from friendpack.keep.checkpoint.failure import note_failure
from friendpack.keep.checkpoint.save import Saved
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.save import Outcome, refuse_to_confirm, save_all, save_user_wide
from friendpack.project.model import Project
from friendpack.report import problems as words


def save(job: Job) -> None:
    activity.write_note(activity.IS_BROKEN, job.start, None)
    outcomes = list(save_all(job))
    failures, unposted = [], []
    for outcome in outcomes:
        notices = _first_notices(outcome)
        failure = _note_failure(outcome.root, outcome.error) if outcome.error else None
        notices += _untold(outcome.root)
        unposted += [notice for notice in notices if not activity.post_message(job.start, notice)]
        if failure:
            failures.append(failure)
            if not activity.can_keep_notes():
                unposted.append(words.failure_notice(failure, outcome.root))
    with suppress(OSError):  # The hook need not have waited.
        answer = jsonio.dumps([next(iter(failures), None), unposted])
        os.write(sys.stdout.fileno(), answer + b"\n")
    for outcome in outcomes:
        if outcome.saved:
            _keep_up(outcome.saved, job.start)
        if outcome.project and job.cause == Cause.PROMPT:
            _tell_of_lag(outcome.project, job.start)
    if job.cause in (Cause.PROMPT, Cause.STOP):
        outcomes.append(_save_user_wide(job, has_told_of_failure=bool(failures)))
    if job.cause == Cause.STOP:
        copy_all([outcome.project for outcome in outcomes if outcome.project], job.start)


def _save_user_wide(job: Job, *, has_told_of_failure: bool) -> Outcome:
    """What stops a project, such as a full store, stops this too, and is said only once."""
    outcome = save_user_wide(job)
    if outcome.error and has_told_of_failure:
        return outcome
    if outcome.error:
        _note_failure(outcome.root, outcome.error)
    for notice in _untold(outcome.root):
        activity.post_message(job.start, notice)
    if outcome.project and outcome.saved:
        _keep_up(outcome.saved, job.start)
        _tell_of_lag(outcome.project, job.start)
    return outcome


def _tell_of_lag(project: Project, start: str) -> None:
    from friendpack.health.doctor.diagnosis import Diagnosis, Symptom, enabled

    root, found = str(project.root), {}
    with suppress(FriendpackError, OSError):  # Saving says so if the store cannot be read.
        details = lag_details(project)
        if details and enabled([Diagnosis(Symptom.NOT_COPIED)], project.settings):
            found[ProblemKind.COPY_BEHIND] = details
        set_problems(root, found, mending=[ProblemKind.COPY_BEHIND])
    for notice in _untold(root):
        activity.post_message(start, notice)


def _first_notices(outcome: Outcome) -> list[str]:
    """Say once how a folder is treated that nothing marks as a project."""
    if outcome.is_left_alone:
        notice = words.left_alone_notice(outcome.folder)
    elif outcome.is_new_plain_folder and outcome.saved:
        notice = words.plain_folder_notice(outcome.root)
    else:
        return []
    if activity.read_note(activity.WAS_TOLD, outcome.folder):
        return []
    activity.write_note(activity.WAS_TOLD, outcome.folder, "yes")
    return [notice]


def _note_failure(root: str, error: Exception) -> str:
    """Record why a project was not saved, and return that message."""
    if isinstance(error, OSError):
        error = explain(error)
    if not isinstance(error, FriendpackError):
        error = FriendpackError(*words.bug_words(error))
    return note_failure(root, error)


def _untold(root: str) -> list[str]:
    return [words.problem_notice(problem, root) for problem in take_untold(root)]


def _keep_up(saved: Saved, start: str) -> None:
    from friendpack.keep.checkpoint.take import check_context, keep_up
    from friendpack.report.health import way_back

    project = saved.reading.plan.project
    try:
        if damage := check_context(saved):
            activity.post_message(start, way_back(damage, project))
        if saved.is_new and not (saved.checkpoint.encrypted or project.is_global):
            _note_sizes(saved, start)
        keep_up(saved, refuse_to_confirm)
    except Exception as error:
        _note_failure(str(project.root), error)
        for notice in _untold(str(project.root)):
            activity.post_message(start, notice)


def _note_sizes(saved: Saved, start: str) -> None:
    """Let the next hook see for itself whether a memory or a summary has shrunk."""
    from friendpack.health.notes import roles

    context = saved.reading.context
    role_of = roles(saved.reading.plan.project, context.values())
    notes = [context[path] for path, role in role_of.items() if role.is_note]
    lines = [f"{note.size} {note.disk}" for note in notes if note.size]
    activity.write_note(activity.NOTE_SIZES, start, "\n".join(lines))
