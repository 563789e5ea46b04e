"""What the hook says when nothing was saved. It needs no library, which may be what is broken."""

from friendpack.language import _
from friendpack.text import printable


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
