"""The process that does a hook's work: a checkpoint, or the audit of a command."""

import gc
import sys
from pathlib import Path

from msgspec import Struct

from friendpack import jsonio
from friendpack.agents import activity, dialects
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
    start: str
    """Where it was started."""
    words: str = ""
    """The prompt, or the command."""


def checkpoint(job: Job) -> None:
    failure, roots = None, set()
    for folder in dict.fromkeys((job.start, job.folder)):
        try:
            project = agents_project(Path(folder))
            if project and project.root not in roots:
                roots.add(project.root)
                _checkpoint(project, job)
        except (FriendpackError, OSError) as error:
            explained = explain(error) if isinstance(error, OSError) else error
            from friendpack.scan.mask import mask

            failure = mask(f"{explained.message}. {explained.hint}")
        except Exception as error:
            failure = (
                f"friendpack has a bug ({type(error).__name__}). `friendpack checkpoint` shows it."
            )
    for place in (job.start, *map(str, roots)):
        activity.leave(activity.FAILURE, place, failure)


def _checkpoint(project: Project, job: Job) -> None:
    from friendpack.keep.checkpoint.take import Checkpointed, take_checkpoint

    words = job.words
    # The end of a turn is known by the prompt that began it. No plain copy lies beside encryption.
    if job.cause == dialects.PROMPT and not project.settings.recipients:
        activity.leave(f"{activity.PROMPT}-{job.agent}", job.start, opening_words(words))
    elif job.cause == dialects.STOP:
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

    sys.stdout.buffer.write(jsonio.dumps(answer(job.agent, job.words, Path(job.folder))))


if __name__ == "__main__":
    main()
