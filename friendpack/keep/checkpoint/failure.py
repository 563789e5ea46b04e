"""Record why a checkpoint failed where no one was there to see it."""

from friendpack.agents.problems import ProblemKind, set_problems
from friendpack.errors import FriendpackError


def note_failure(root: str, error: FriendpackError) -> str:
    """Make it one of the project's problems, and return its message with any secret masked."""
    from friendpack.scan.mask import mask

    message = mask(error.message)
    set_problems(root, {ProblemKind.FAILED: [message, mask(error.hint)]})
    return message
