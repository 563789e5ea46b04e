"""Record how a sync ended, since it often runs where nobody reads its output."""

from collections.abc import Iterator
from contextlib import contextmanager

from friendpack.agents.problems import NOT_SENT, ProblemKind, set_problems
from friendpack.errors import DamagedError, FriendpackError, RefusedError, explain
from friendpack.keep.sync.target import NoDestinationError
from friendpack.project.model import Project
from friendpack.project.stored import NoMomentsError
from friendpack.settings.read import Level


@contextmanager
def outcome_recorded(project: Project) -> Iterator[None]:
    """A sync that succeeds mends the problem, wherever it went: the project has a copy again."""
    try:
        yield
    except (NoDestinationError, NoMomentsError):
        raise  # No copy was tried.
    except OSError as error:
        _record(project, explain(error))
        raise
    except FriendpackError as error:
        _record(project, error)
        raise
    set_problems(str(project.root), {}, mending=NOT_SENT)


def _record(project: Project, error: FriendpackError) -> None:
    from friendpack.scan.mask import mask

    is_refusal = isinstance(error, RefusedError) and not isinstance(error, DamagedError)
    if is_refusal and project.level is Level.ISOLATED and not project.store.record().copies:
        return  # It is meant to stay here, so `sync --all` passes it over every time.
    kind = ProblemKind.COPY_REFUSED if is_refusal else ProblemKind.COPY_FAILED
    details = [mask(error.message), mask(error.hint)]
    set_problems(str(project.root), {kind: details}, mending=NOT_SENT)
