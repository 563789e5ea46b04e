"""Check what runs unwatched: are the hooks gone, failing or never run, and has syncing stopped?"""

import time
from collections.abc import Iterator, Mapping

from friendpack.agents.agent import APPROVED_HOOK
from friendpack.agents.in_use import hooks_in_use
from friendpack.agents.install import hook_states
from friendpack.agents.problems import NOT_SENT, Problem, ProblemKind, problems_of
from friendpack.health.copies import lag_details
from friendpack.health.doctor.diagnosis import Diagnosis, Evidence, Symptom
from friendpack.project.model import Project
from friendpack.store.scrubs import read_scrubs

_CHECKED_AFRESH = (ProblemKind.OLD_HOOK, ProblemKind.COPY_BEHIND)


def check_hooks(project: Project, git_hooks: Mapping[str, bool]) -> Iterator[Diagnosis]:
    """`git_hooks` says of each of git's hooks whether git would still run it."""
    if not project.is_global:
        yield from _check_agents_hooks()
    for problem in problems_of(str(project.root)):
        if problem.kind not in (*_CHECKED_AFRESH, *NOT_SENT):
            yield Diagnosis(Symptom.NOT_SAVED, evidence=Evidence(problem=problem))
    gone = tuple(name for name, is_live in git_hooks.items() if not is_live)
    if gone and not project.is_global:
        command = ("hooks", "install")
        yield Diagnosis(Symptom.GIT_HOOKS_GONE, evidence=Evidence(names=gone), command=command)


def check_copies(project: Project) -> Iterator[Diagnosis]:
    problems = [problem for problem in problems_of(str(project.root)) if problem.kind in NOT_SENT]
    now, scrubs = time.time(), read_scrubs(project.store)
    if details := lag_details(project):
        problems.append(Problem(ProblemKind.COPY_BEHIND, now, now, details))
    for destination in scrubs.stale_copies:
        problems.append(Problem(ProblemKind.COPY_UNSCRUBBED, now, now, (destination,)))
    if scrubs.is_unfinished:
        problems.append(Problem(ProblemKind.SCRUB_UNFINISHED, now, now, ()))
    for problem in problems:
        yield Diagnosis(Symptom.NOT_COPIED, evidence=Evidence(problem=problem))


def _check_agents_hooks() -> Iterator[Diagnosis]:
    not_run = []
    for state in hooks_in_use(hook_states()):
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
