"""Check agent context as a whole: is it left behind by a move, or shared?"""

from collections.abc import Collection, Iterator

from friendpack.agents.registry import title_of
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import agent_path
from friendpack.entry import within
from friendpack.health.doctor.diagnosis import Diagnosis, Evidence, Symptom
from friendpack.project.files import ProjectFiles
from friendpack.project.home import left_behind
from friendpack.project.model import Project
from friendpack.project.moved import is_gone


def left_at_former_roots(
    project: Project, context: Collection[str]
) -> tuple[list[Diagnosis], set[str]]:
    """Return a diagnosis for each former root that still has agent context, and its paths."""
    if not project.settings.agent_context:
        return [], set()
    diagnoses = []
    all_paths: set[str] = set()
    for root in project.store.record().former_roots:
        if not is_gone(root):
            continue
        if paths := left_behind(project, root, context):
            all_paths.update(paths)
            evidence = Evidence(names=_agent_titles(paths), place=root)
            command = ("init", "--adopt", root)
            diagnoses.append(Diagnosis(Symptom.LEFT_BEHIND, evidence=evidence, command=command))
    return diagnoses, all_paths


def _agent_titles(paths: list[str]) -> tuple[str, ...]:
    titles = [title_of(parsed.agent) for parsed in map(agent_path, paths) if parsed]
    return tuple(dict.fromkeys(titles))


def shared_memories(files: ProjectFiles, context: Collection[str]) -> Iterator[Diagnosis]:
    """Name each memory that another folder uses too. `files` must have been walked."""
    if not files.home:
        return
    for profile, other_folder in files.home.shared.items():
        memory = f"{AGENTS_FOLDER}/{profile}/memory"
        if any(within(path, memory) for path in context):
            title = files.home.profiles[profile].agent.title
            evidence = Evidence(names=(title,), place=other_folder)
            yield Diagnosis(Symptom.SHARED_MEMORY, memory, evidence)
