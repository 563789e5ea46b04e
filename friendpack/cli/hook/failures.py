"""Record what went wrong in the hook itself, where no worker could."""

from friendpack.agents import activity
from friendpack.keep.checkpoint.look import root_of
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.wait import LateError
from friendpack.report.unsaved import broken_notice


def after_error(job: Job, error: Exception) -> list[str]:
    """Return the lines for the user, unless they have been told already."""
    try:
        return _record(job, error)
    except Exception as second_error:
        if activity.read_note(activity.IS_BROKEN, job.start):
            return []
        activity.write_note(activity.IS_BROKEN, job.start, "yes")
        return [broken_notice(second_error)]


def _record(job: Job, error: Exception) -> list[str]:
    from friendpack.agents.problems import ProblemKind, set_problems, take_untold
    from friendpack.report import problems as words

    found: dict[ProblemKind, tuple[str, ...]] = {ProblemKind.FAILED: words.bug_words(error)}
    if isinstance(error, LateError):
        found = {ProblemKind.LATE: ()}
    notices = []
    for root in map(root_of, job.saves or job.starts):
        set_problems(root, found)
        notices += [words.problem_notice(problem, root) for problem in take_untold(root)]
    return notices
