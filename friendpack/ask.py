"""The callbacks through which a verb asks its caller and reports its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from typing import TypeVar

from friendpack.entry import Progress
from friendpack.errors import RefusedError
from friendpack.language import _

Q = TypeVar("Q")

Ask = Callable[[Q], bool]
"""Given a typed value, such as a plan or some warnings, says whether the verb may go on.

The caller words the question. A verb asks only when there is something to decide, and never in a
dry run.
"""


class Step(StrEnum):
    """A long step of a verb. The words for each are in report/notices.py."""

    CHECKING = "checking"
    READING = "reading"
    SAVING = "saving"
    RESTORING = "restoring"
    COPYING = "copying"
    PACKING = "packing"


Track = Callable[[Step, int | None], AbstractContextManager[Progress]]
"""Opens a long step of a verb, given its size in bytes if that is known."""


def untracked(step: Step, total: int | None) -> AbstractContextManager[Progress]:
    return nullcontext(lambda byte_count: None)


def require_yes(ask: Ask[Q], question: Q) -> None:
    if not ask(question):
        raise RefusedError(_("declined; nothing was done"), "")
