"""The callbacks through which a verb asks its caller and reports its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from typing import TypeVar

from friendpack.entry import Progress
from friendpack.errors import RefusedError

Q = TypeVar("Q")

Ask = Callable[[Q], bool]
"""Given a typed value, such as a plan or some warnings, says whether the verb may go on.

The caller words the question. A verb asks only when there is something to decide, and never in a
dry run.
"""


class Step(StrEnum):
    CHECKING = "Checking"
    READING = "Reading"
    SAVING = "Saving"
    RESTORING = "Restoring"
    COPYING = "Copying"
    PACKING = "Packing"


Track = Callable[[Step, int | None], AbstractContextManager[Progress]]
"""Opens a long step of a verb, given its size in bytes if that is known."""


def untracked(step: Step, total: int | None) -> AbstractContextManager[Progress]:
    return nullcontext(lambda done: None)


def require_yes(ask: Ask[Q], question: Q) -> None:
    if not ask(question):
        raise RefusedError("declined; nothing was done", "")
