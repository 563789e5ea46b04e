"""Check the hooks: are they gone, failing, or installed but never run?"""

from collections.abc import Iterator, Mapping

from friendpack.agents.agent import APPROVED_HOOK
from friendpack.agents.install import hook_states
from friendpack.agents.problems import ProblemKind, problems_of
from friendpack.health.doctor.diagnosis import Diagnosis, Evidence, Symptom
from friendpack.project.model import Project


def check_hooks(project: Project, git_hooks: Mapping[str, bool]) -> Iterator[Diagnosis]:
    """`git_hooks` says of each of git's hooks whether git would still run it."""
    yield from _check_agents_hooks()
    for problem in problems_of(str(project.root)):
        if problem.kind is not ProblemKind.OLD_HOOK:  # That was checked afresh above.
            yield Diagnosis(Symptom.NOT_SAVED, evidence=Evidence(problem=problem))
    gone = tuple(name for name, is_live in git_hooks.items() if not is_live)
    if gone:
        command = ("hooks", "install")
        yield Diagnosis(Symptom.GIT_HOOKS_GONE, evidence=Evidence(names=gone), command=command)


def _check_agents_hooks() -> Iterator[Diagnosis]:
    not_run = []
    for state in hook_states():
        evidence = Evidence(names=(state.agent.title,), place=str(state.elsewhere or ""))
        command = ("hooks", "install", "--agent", state.agent.name)
        if state.is_gone:
            yield Diagnosis(Symptom.HOOK_GONE, evidence=evidence, command=command)
        elif state.is_outdated:
            yield Diagnosis(Symptom.HOOK_OUTDATED, evidence=evidence, command=command)
        elif not state.last_run:
            not_run.append(state.agent)
    if not_run:
        titles = tuple(agent.title for agent in not_run)
        unapproved = tuple(agent.title for agent in not_run if agent.needs == APPROVED_HOOK)
        evidence = Evidence(names=titles, awaiting_approval=unapproved)
        yield Diagnosis(Symptom.HOOK_NOT_RUN, evidence=evidence)
