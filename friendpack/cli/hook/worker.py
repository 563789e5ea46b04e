"""The process that does a hook's work: a checkpoint, or the audit of a command."""

import gc
import sys
from pathlib import Path

from msgspec import Struct

from friendpack import jsonio
from friendpack.agents import activity
from friendpack.agents.agent import PROMPT, STOP
from friendpack.agents.registry import AGENTS
from friendpack.archive.manifest import Occasion
from friendpack.errors import FriendpackError, RefusedError, explain
from friendpack.project.find import agents_project
from friendpack.project.model import Project
from friendpack.store.labels import opening_words

_LOCK_SECONDS = 120


class Job(Struct):
    agent: str
    cause: str
    folder: str
    """Where the agent is now."""
    starts: list[str]
    """Where it was started: a workspace may have several folders."""
    conversation: str = ""
    transcript: str = ""
    words: str = ""
    """The prompt, or the command."""

    @property
    def start(self) -> str:
        return self.starts[0]


def checkpoint(job: Job) -> None:
    """Save each project that the agent works in. One that fails costs no other."""
    saved: set[Path] = set()
    failures = []
    for folder in dict.fromkeys((*job.starts, job.folder)):
        project, failure = None, None
        try:
            project = agents_project(Path(folder))
            if project is None or project.root in saved:
                continue
            saved.add(project.root)
            _checkpoint(project, job)
        except Exception as error:
            failure = _words_for(error)
            failures.append(failure)
        if project:
            activity.leave(activity.FAILURE, str(project.root), failure)
    activity.leave(activity.FAILURE, job.start, failures[0] if failures else None)


def _words_for(error: Exception) -> str:
    from friendpack.scan.mask import mask

    if isinstance(error, OSError):
        error = explain(error)
    if isinstance(error, FriendpackError):
        return mask(f"{error.message}. {error.hint}")
    return f"friendpack has a bug ({type(error).__name__}). `friendpack checkpoint` shows it."


def _checkpoint(project: Project, job: Job) -> None:
    from friendpack.keep.checkpoint.take import Checkpointed, take_checkpoint
    from friendpack.project.home import home_root

    if job.conversation:
        for layout in home_root(project).layouts.values():
            if layout.profile.agent.name == job.agent:
                layout.note_conversation(job.conversation, job.transcript)
    words = job.words
    # The end of a turn is known by the prompt that began it. No plain copy lies beside encryption.
    if job.cause == PROMPT and not project.settings.recipients:
        activity.leave(f"{activity.PROMPT}-{job.agent}", job.start, opening_words(words))
    elif job.cause == STOP:
        words = words or activity.left(f"{activity.PROMPT}-{job.agent}", job.start)

    def refuse(warnings: object) -> bool:
        hint = "Run `friendpack checkpoint` once at a terminal, or set `recipients`."
        raise RefusedError("the store is synced, and the project has something to confirm", hint)

    def tell(done: Checkpointed) -> None:
        from friendpack.health.notes import roles
        from friendpack.report.health import way_back

        if done.damage:
            activity.leave(activity.MESSAGE, job.start, way_back(done.damage, project))
        if not project.settings.recipients:
            context = {
                e.path: e for e in done.plan.entries if e.path in done.plan.context and e.size
            }
            found = roles(project, context.values()).items()
            notes = (context[path] for path, role in found if role.is_note)
            activity.leave(
                activity.NOTES, job.start, "\n".join(f"{e.size} {e.disk}" for e in notes)
            )

    occasion = Occasion(cause=job.cause, agent=job.agent, prompt=words)
    take_checkpoint(project, refuse, occasion, wait=_LOCK_SECONDS, on_saved=tell)


def main() -> None:
    gc.set_threshold(100_000)
    job = jsonio.loads(sys.stdin.buffer.read(), Job)
    if sys.argv[1] == "checkpoint":
        checkpoint(job)
        return
    from friendpack.cli.hook.gate import answer

    sys.stdout.buffer.write(jsonio.dumps(answer(AGENTS[job.agent], job.words, Path(job.folder))))


if __name__ == "__main__":
    main()
