"""What the hook says by itself. It needs no library, which may be slow to load, or broken."""

from friendpack.language import _
from friendpack.text import printable

_MOST_PATHS = 50


def broken_notice(error: Exception) -> str:
    notice = _("friendpack is broken ({name}), and saves nothing. Install it again.")
    return notice.format(name=type(error).__name__)


def unsaved_refusal(cause: str | None, *, can_ask: bool) -> str:
    """Say why a command that destroys is held back. A model reads this, so it stays English."""
    why = printable(cause or "the checkpoint was not done")
    reason = f"friendpack could not save the files, so this command could not be undone: {why}."
    if can_ask:
        return f"{reason} It needs the user's consent."
    return f"{reason} Tell the user. Only they can consent, by running it themselves."


def undo_unanswered(*, is_running: bool) -> str:
    if is_running:
        return _("friendpack is still at the undo. `friendpack status` shows how it ended.")
    return _("friendpack could not undo. `friendpack undo` in a terminal says why.")


def put_back_news(paths: list[str]) -> str:
    """A model reads this, so it stays English."""
    lines = [f"- {printable(path)}" for path in paths[:_MOST_PATHS]]
    if len(paths) > _MOST_PATHS:
        lines.append(f"- and {len(paths) - _MOST_PATHS:,} more")
    lead = (
        "friendpack: since your last turn, the user has put these files back to other versions or "
        "removed them. Read them again before you build on them, and do not redo what was taken "
        "back unless you are asked to."
    )
    return "\n".join([lead, *lines])
