"""Why a project is not fully saved or copied, and whether its user has been told.

The record lies outside the store, which may be the very thing that is full or locked.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum

from msgspec import Struct

from friendpack import jsonio
from friendpack.agents.activity import state_name
from friendpack.system.state import read_state, write_state

_MOST_DETAILS = 5
_DAY_SECONDS = 24 * 3600


class ProblemKind(StrEnum):
    FAILED = "failed"
    """The details are the error's message and hint."""
    LATE = "late"
    """A tool started before its checkpoint was done."""
    TOO_LARGE = "too-large"
    """The details are paths."""
    UNREAD = "unread"
    """The details are paths."""
    MANY_FILES = "many-files"
    NO_TURNS = "no-turns"
    OLD_HOOK = "old-hook"
    """The detail is the agent's name."""
    COPY_REFUSED = "copy-refused"
    """The details are the error's message and hint."""
    COPY_FAILED = "copy-failed"
    """The details are the error's message and hint."""
    COPY_BEHIND = "copy-behind"
    """The details are the destination and the day of the newest moment there."""
    COPY_UNSCRUBBED = "copy-unscrubbed"
    """The detail is the destination."""
    SCRUB_UNFINISHED = "scrub-unfinished"
    AUTO_REFUSED = "auto-refused"
    """The details are the error's message, a hint that may be empty, and the destination."""
    AUTO_FAILED = "auto-failed"
    """The details are the error's message and hint, and the automatic destination."""
    AUTO_PARTIAL = "auto-partial"
    """The details are the moments that were left out."""


STOPPED = (ProblemKind.FAILED, ProblemKind.LATE)
"""With these, the newest checkpoint may be stale."""
PARTIAL = (ProblemKind.TOO_LARGE, ProblemKind.UNREAD, ProblemKind.MANY_FILES, ProblemKind.NO_TURNS)
NOT_SENT_BY_HAND = (ProblemKind.COPY_REFUSED, ProblemKind.COPY_FAILED)
NOT_SENT_AUTO = (ProblemKind.AUTO_REFUSED, ProblemKind.AUTO_FAILED, ProblemKind.AUTO_PARTIAL)
NOT_SENT = (*NOT_SENT_BY_HAND, *NOT_SENT_AUTO)
"""Only a sync mends these."""


class Problem(Struct, frozen=True):
    kind: ProblemKind
    since: float
    noted: float
    """When it was last found to hold."""
    details: tuple[str, ...] = ()
    more: int = 0
    """How many further details there were."""

    @property
    def identity(self) -> str:
        """Which files were unread, or why a sync stopped, changes too often to be news."""
        if self.kind is ProblemKind.UNREAD or self.kind in NOT_SENT:
            return self.kind
        return f"{self.kind} {self.details}"


class _Record(Struct):
    problems: dict[ProblemKind, Problem] = {}
    told: dict[str, float] = {}
    """When the user was told of each, by its identity."""


def problems_of(folder: str) -> list[Problem]:
    return list(_read(folder).problems.values())


def set_problems(
    folder: str,
    found: Mapping[ProblemKind, Sequence[str]],
    *,
    mending: Collection[ProblemKind] = (),
    as_of: float | None = None,
) -> None:
    """Note the problems that were found, with their details, and drop the others of `mending`.

    A save that began at `as_of` cannot mend a wait that ran out after that.
    """
    record, now = _read(folder), time.time()
    if not (found or record.problems):
        return
    for kind, problem in list(record.problems.items()):
        came_later = kind is ProblemKind.LATE and as_of and as_of < problem.noted <= now
        if kind in mending and kind not in found and not came_later:
            del record.problems[kind]
    for kind, details in found.items():
        since = record.problems[kind].since if kind in record.problems else now
        shown = tuple(details[:_MOST_DETAILS])
        record.problems[kind] = Problem(kind, since, now, shown, len(details) - len(shown))
    standing = {problem.identity for problem in record.problems.values()}
    # A file that a program keeps writing is unread now and then. Once a day is enough to say so.
    if now - record.told.get(ProblemKind.UNREAD, 0) < _DAY_SECONDS:
        standing.add(ProblemKind.UNREAD)
    record.told = {identity: at for identity, at in record.told.items() if identity in standing}
    _write(folder, record)


def take_untold(folder: str) -> list[Problem]:
    """Return the problems that are news, and count them as told."""
    record = _read(folder)
    untold = [each for each in record.problems.values() if each.identity not in record.told]
    if untold:
        record.told |= {problem.identity: time.time() for problem in untold}
        _write(folder, record)
    return untold


def _read(folder: str) -> _Record:
    with suppress(ValueError):
        return jsonio.loads(read_state(state_name("problems", folder)), _Record)
    return _Record()


def _write(folder: str, record: _Record) -> None:
    write_state(state_name("problems", folder), jsonio.dumps(record))
