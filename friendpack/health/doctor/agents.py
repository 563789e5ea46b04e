"""What the doctor says of agent context as a whole: left behind by a move, or shared."""

import os
from collections.abc import Collection, Iterator

from friendpack import text
from friendpack.agents.registry import title_of
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import agent_path
from friendpack.entry import within
from friendpack.health.doctor.diagnosis import Check, Diagnosis
from friendpack.project.files import ProjectFiles
from friendpack.project.home import left_behind
from friendpack.project.model import Project


def left_at_former_roots(
    project: Project, context: Collection[str]
) -> tuple[list[Diagnosis], set[str]]:
    """A diagnosis for each former root that still has some, and the paths concerned."""
    notes, paths = [], set[str]()
    for root in project.store.record().former_roots if project.settings.agent_context else ():
        if not os.path.isdir(root) and (behind := left_behind(project, root, context)):
            paths.update(behind)
            agents = dict.fromkeys(
                title_of(parsed.agent) for path in behind if (parsed := agent_path(path))
            )
            message = f"has moved, and {text.series(agents)} still looks for it at {root}"
            notes.append(
                Diagnosis(
                    check=Check.LEFT_BEHIND,
                    path=".",
                    message=message.replace(" looks ", " look ") if len(agents) > 1 else message,
                    is_damage=True,
                    command=("init", "--adopt", root),
                )
            )
    return notes, paths


def shared_memories(files: ProjectFiles, context: Collection[str]) -> Iterator[Diagnosis]:
    """`files` has been walked."""
    if not files.home:
        return
    for profile, other in files.home.shared.items():
        memory = f"{AGENTS_FOLDER}/{profile}/memory"
        title = files.home.profiles[profile].agent.title
        if any(within(path, memory) for path in context):
            yield Diagnosis(
                check=Check.SHARED_MEMORY,
                path=memory,
                message=f"is shared with {other}: {title} keeps one memory for both",
                advice="A restore rewinds it only when --only names it.",
            )
