"""Save the projects that a hook names. One that fails costs no other."""

import dataclasses
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from friendpack.agents import activity, events
from friendpack.agents.agent import PROMPT, STOP, TOOL
from friendpack.agents.install import hook_states
from friendpack.agents.problems import STOPPED, ProblemKind, set_problems
from friendpack.archive.manifest import Cause, Occasion
from friendpack.archive.write.live_files import SETTLED_NS
from friendpack.errors import RefusedError
from friendpack.keep.checkpoint.look import note_root, read_look
from friendpack.keep.checkpoint.save import CheckpointRequest, Saved, save_checkpoint
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.spans import event_of
from friendpack.keep.turns.recorder import Recorder, seal
from friendpack.language import _
from friendpack.project.find import declared_project, find_project
from friendpack.project.home import home_root
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.project.user_wide import has_user_wide_files, user_wide_project
from friendpack.settings.read import user_folder
from friendpack.store.labels import opening_words
from friendpack.system.left_alone import is_left_alone
from friendpack.system.state import state_path

_LOCK_SECONDS = 120


@dataclass
class Outcome:
    """What came of one folder."""

    folder: str
    project: Project | None = None
    saved: Saved | None = None
    """None if a look showed that there was no need."""
    error: Exception | None = None
    is_new_plain_folder: bool = False

    @property
    def is_left_alone(self) -> bool:
        return self.project is None and self.error is None

    @property
    def root(self) -> str:
        return str(self.project.root) if self.project else self.folder


def save_all(job: Job) -> Iterator[Outcome]:
    roots: set[Path] = set()
    for folder in filter(lambda folder: Path(folder).is_dir(), job.saves):
        outcome = Outcome(folder)
        try:
            project = declared_project(Path(folder))
            if project is None and not is_left_alone(str(Path(folder).resolve())):
                project = find_project(folder)
                outcome.is_new_plain_folder = True
            outcome.project = project
            if project:
                note_root(folder, outcome.root)
                if project.root in roots:
                    continue
                roots.add(project.root)
                outcome.saved = _save(project, job)
                set_problems(folder, {}, mending=() if folder == outcome.root else STOPPED)
        except Exception as error:
            outcome.error = error
        yield outcome


def save_user_wide(job: Job) -> Outcome:
    """Save the user-wide context if it has changed. It has no turns, and no prompt's words."""
    outcome = Outcome(os.path.realpath(user_folder()))
    try:
        project = outcome.project = user_wide_project()
        if has_user_wide_files(project):
            request = CheckpointRequest(occasion=Occasion(cause=job.cause, agent=job.agent))
            with project.store.locked(wait=_LOCK_SECONDS):
                outcome.saved = save_checkpoint(project, refuse_to_confirm, request)
    except Exception as error:
        outcome.error = error
    return outcome


def refuse_to_confirm(warnings: object) -> bool:
    """A hook has no one to ask."""
    raise RefusedError(
        _("the store is synced, and the project has something to confirm"),
        _("Run `friendpack checkpoint` once at a terminal, or set `recipients`."),
    )


def _save(project: Project, job: Job) -> Saved | None:
    if job.conversation:
        for layout in home_root(project).layouts.values():
            if layout.profile.agent.name == job.agent:
                layout.note_conversation(job.conversation, job.transcript)
    if job.cause == Cause.PROMPT:
        _note_prompt(project, job)
    elif job.cause == Cause.STOP:
        events.write_event(str(project.root), event_of(job, STOP, job.time_ns))
    request = CheckpointRequest(
        occasion=Occasion(cause=job.cause, agent=job.agent, prompt=_words(job)),
        deadline=job.deadline,
        is_between_tools=not job.needs_all,
    )
    with ExitStack() as queue:
        if job.cause == Cause.DONE and not _join_queue(project, queue):
            return None
        with project.store.locked(wait=_LOCK_SECONDS):
            queue.close()
            began_ns = time.time_ns()
            if not job.needs_all and _is_saved(project):
                _record_nothing(project, began_ns)
                return None
            if job.cause == Cause.PROMPT and _has_a_tool_begun(project, job):
                request = dataclasses.replace(request, deadline=job.time_ns / 1e9)
            return save_checkpoint(project, refuse_to_confirm, request)


def _has_a_tool_begun(project: Project, job: Job) -> bool:
    """Then a prompt's checkpoint no longer comes before its turn."""
    waiting = filter(None, map(events.read_event, events.waiting_events(str(project.root))))
    if any(event.kind == TOOL and event.turn == job.turn for event in waiting):
        return True
    head = project.store.turns.head()
    key = f"{events.conversation_key(job.agent, job.conversation)} {job.turn}"
    turn = project.store.turns.read(head.recent[key]) if head and key in head.recent else None
    return bool(turn and (turn.steps or turn.unended_tools))


def _join_queue(project: Project, queue: ExitStack) -> bool:
    """One save that waits in the background is enough: it will see all that the others would."""
    from filelock import FileLock, Timeout

    lock = FileLock(state_path(activity.state_name("queue", str(project.root))), timeout=0)
    try:
        queue.enter_context(lock)
    except Timeout:
        return False
    return True


def _is_saved(project: Project) -> bool:
    """Once its files have settled, a checkpoint spares the next looks from reading them."""
    look = read_look(str(project.root))
    if look is None or look.is_large:
        return False
    has_settled = bool(look.digests) and time.time() - look.taken > SETTLED_NS / 1e9
    return not has_settled and look.holds_all()


def _words(job: Job) -> str:
    """The end of a turn is known by the prompt that began it, unless the store is encrypted."""
    if job.cause == Cause.STOP:
        return job.words or activity.read_note(f"{activity.PROMPT}-{job.agent}", job.start)
    return job.words


def _note_prompt(project: Project, job: Job) -> None:
    """A hook that is out of date, or that `hooks install` did not write, may miss some tools."""
    root = str(project.root)
    states = [state for state in hook_states() if state.agent.name == job.agent]
    is_old = any(state.is_outdated for state in states)
    found = {ProblemKind.OLD_HOOK: [job.agent]} if is_old else {}
    set_problems(root, found, mending=[ProblemKind.OLD_HOOK])
    event = event_of(job, PROMPT, job.time_ns)
    event.is_blind = is_old or not states
    opening = opening_words(job.words, Masker(project, despite_bad_rules=True).mask_quickly)
    if not project.settings.recipients:
        activity.write_note(f"{activity.PROMPT}-{job.agent}", job.start, opening)
    event.prompt = (opening or "").encode(errors="replace")
    if encryption := project.encryption():
        event.prompt = seal(event.prompt, encryption)
    events.write_event(root, event)
    events.sweep()


def _record_nothing(project: Project, began_ns: int) -> None:
    """No file has changed, which settles the tools that have ended."""
    newest = project.store.own_checkpoints()[0].number or 0
    head = project.store.turns.head()
    if head and head.checkpoint == newest:
        Recorder(project, newest).commit(began_ns)
