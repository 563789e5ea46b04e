"""Record how a sync ended, since it often runs where nobody reads its output."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from friendpack.agents.problems import NOT_SENT_AUTO, NOT_SENT_BY_HAND, ProblemKind, set_problems
from friendpack.entry import Skip
from friendpack.errors import DamagedError, FriendpackError, RefusedError, explain
from friendpack.keep.sync.backoff import end_pause
from friendpack.keep.sync.target import NoDestinationError
from friendpack.language import _, in_english
from friendpack.project.auto_destination import auto_destination
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.project.stored import NoMomentsError
from friendpack.settings.read import Level

_goes_to_auto_destination = ContextVar("goes_to_auto_destination", default=False)


class NotAgreedError(RefusedError):
    """The terms of --auto do not cover this copy. A sync by hand would not show why."""


@contextmanager
def outcome_recorded(project: Project) -> Iterator[None]:
    """A sync that succeeds mends the problem, wherever it went: the project has a copy again.

    The automatic destination has problems of its own. Inside `auto_outcome_recorded`, this
    records nothing.
    """
    if _goes_to_auto_destination.get():
        yield
        return
    try:
        yield
    except Exception as error:
        record_failure(project, error, is_auto=False)
        raise
    set_problems(str(project.root), {}, mending=NOT_SENT_BY_HAND)
    if project.auto_sync is None:
        forget_auto_failure(str(project.root))


@contextmanager
def auto_outcome_recorded(project: Project, *, is_by_hand: bool) -> Iterator[list[Skip]]:
    """Record a sync to the automatic destination. The caller adds what it skipped to the list.

    A hook's success does not hide the failure of a sync that the user ran.
    """
    root = str(project.root)
    skipped: list[Skip] = []
    token = _goes_to_auto_destination.set(True)
    try:
        yield skipped
    except Exception as error:
        record_failure(project, error, is_auto=True)
        raise
    finally:
        _goes_to_auto_destination.reset(token)
    end_pause(root)
    found = {ProblemKind.AUTO_PARTIAL: [skip.path for skip in skipped]} if skipped else {}
    mending = (*NOT_SENT_AUTO, *NOT_SENT_BY_HAND) if is_by_hand else NOT_SENT_AUTO
    set_problems(root, found, mending=mending)


def forget_auto_failure(root: str) -> None:
    end_pause(root)
    set_problems(root, {}, mending=NOT_SENT_AUTO)


def record_failure(project: Project, error: Exception, *, is_auto: bool) -> None:
    if isinstance(error, NoDestinationError | NoMomentsError):
        return  # No copy was tried.
    is_refusal = isinstance(error, RefusedError) and not isinstance(error, DamagedError)
    if is_refusal and project.level is Level.ISOLATED and not project.store.record().copies:
        return  # It is meant to stay here, so `sync --all` passes it over every time.
    explained = _explained(error)
    mask = Masker(project).message
    root = str(project.root)
    message, hint = mask(in_english(explained.message)), mask(in_english(explained.hint))
    if is_auto and (destination := auto_destination(project)):
        kind = ProblemKind.AUTO_REFUSED if is_refusal else ProblemKind.AUTO_FAILED
        if is_refusal and not isinstance(error, NotAgreedError):
            hint = ""  # It speaks to one who has seen the findings.
        set_problems(root, {kind: [message, hint, destination.name]}, mending=NOT_SENT_AUTO)
    else:
        kind = ProblemKind.COPY_REFUSED if is_refusal else ProblemKind.COPY_FAILED
        set_problems(root, {kind: [message, hint]}, mending=NOT_SENT_BY_HAND)


def _explained(error: Exception) -> FriendpackError:
    if isinstance(error, FriendpackError):
        return error
    if isinstance(error, OSError):
        return explain(error)
    message = _("friendpack has a bug ({name})").format(name=type(error).__name__)
    return FriendpackError(message, _("`friendpack sync` shows it."))
