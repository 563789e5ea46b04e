"""At a turn's end, make the automatic copies, and tell the user if one has stopped."""

from collections.abc import Iterable

from friendpack.agents import activity
from friendpack.agents.problems import (
    NOT_SENT_AUTO,
    ProblemKind,
    problems_of,
    set_problems,
    take_untold,
)
from friendpack.project.model import Project
from friendpack.report.problems import problem_notice


def copy_all(projects: Iterable[Project], start: str) -> None:
    """A disk that is not there stops every project alike, and is said only once."""
    failures: set[tuple[str, ...]] = set()
    for project in projects:
        root = str(project.root)
        if project.auto_sync is None:  # Its table may have been deleted by hand.
            set_problems(root, {}, mending=NOT_SENT_AUTO)
            continue
        _copy(project)
        for problem in take_untold(root):
            if problem.details not in failures:
                activity.post_message(start, problem_notice(problem, root))
        standing = problems_of(root)
        failures |= {each.details for each in standing if each.kind is ProblemKind.AUTO_FAILED}


def _copy(project: Project) -> None:
    from friendpack.keep.sync.auto.run import sync_after_turn
    from friendpack.keep.sync.outcome import record_failure

    try:
        if project.store.has_moments():
            sync_after_turn(project)
    except Exception as error:
        record_failure(project, error, is_auto=True)
