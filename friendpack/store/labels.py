"""Check a snapshot's label and note, which are shown and stored in the clear."""

from collections.abc import Callable

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.text import fold, nfc

LATEST = "latest"
MAX_LABEL, MAX_NOTE = 200, 10_000


def clean_label(label: str | None, holds_secret: Callable[[str], bool]) -> str | None:
    label = nfc(label or "").strip()
    if fold(label) == LATEST or fold(label).startswith("@"):
        message = _("`{label}` cannot be a label: `latest` and `@NUMBER` already name snapshots")
        raise FriendpackError(message.format(label=label), _("Choose another label."))
    if len(label) > MAX_LABEL:
        message = _("a label has at most {count} characters").format(count=MAX_LABEL)
        raise FriendpackError(message, _("Put the rest in -m."))
    if label and holds_secret(label):
        hint = _("It becomes a file name; choose another.")
        raise FriendpackError(_("the label holds a secret"), hint)
    return label or None


def clean_note(note: str | None, mask: Callable[[str], str]) -> str | None:
    if note and len(note) > MAX_NOTE:
        message = _("a note has at most {count:,} characters").format(count=MAX_NOTE)
        raise FriendpackError(message, _("Shorten it."))
    return mask(note) if note else None


def opening_words(prompt: str | None, mask: Callable[[str], str]) -> str | None:
    """A prompt is masked before it is cut, so that no secret is left too short to know."""
    words = " ".join(mask(prompt[:MAX_NOTE]).split()) if prompt else ""
    return words[:100] or None
