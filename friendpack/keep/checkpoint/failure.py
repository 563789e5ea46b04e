"""Record why a checkpoint failed where no one was there to see it."""

from pathlib import Path

from friendpack.agents.problems import ProblemKind, set_problems
from friendpack.errors import FriendpackError
from friendpack.language import in_english
from friendpack.project.find import project_at
from friendpack.project.masker import Masker


def note_failure(root: str, error: FriendpackError) -> str:
    """Make it one of the project's problems, and return its message with any secret masked."""
    try:
        masker = Masker(project_at(Path(root)))
    except (FriendpackError, OSError):
        masker = Masker(None)
    message = masker.message(in_english(error.message))
    set_problems(root, {ProblemKind.FAILED: [message, masker.message(in_english(error.hint))]})
    return message
