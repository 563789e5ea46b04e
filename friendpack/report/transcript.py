"""A transcript and the list of conversations as JSON, and what is said beside them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from friendpack.language import _, ngettext
from friendpack.report import style
from friendpack.share.transcript import Rendered
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.history.conversations import Conversation


def transcript_document(transcript: Rendered) -> dict[str, object]:
    return {
        "text": transcript.open().read().decode(),
        "redacted": transcript.redacted,
        "unknown": transcript.unknown,
    }


def conversations_document(conversations: Iterable["Conversation"]) -> dict[str, object]:
    return {"conversations": list(map(_conversation_document, conversations))}


def _conversation_document(conversation: "Conversation") -> dict[str, object]:
    started, title = conversation.heading
    return {
        "id": conversation.id,
        "agent": conversation.agent,
        "started": started,
        "title": title,
        "live": conversation.moment is None,
        "path": conversation.entry.path,
    }


def no_conversations_line() -> str:
    return _("This project has no conversations.")


def unread_moments_note(causes: Sequence[str]) -> str:
    """`causes` has an error's message for each moment. Only the first is shown."""
    sentence = ngettext(
        "passed over {count:,} moment: {cause}",
        "passed over {count:,} moments: {cause}",
        len(causes),
    )
    return style.as_note(sentence.format(count=len(causes), cause=printable(causes[0])))


def unknown_records_note(count: int) -> str:
    sentence = ngettext(
        "left out {count:,} record of an unknown kind",
        "left out {count:,} records of an unknown kind",
        count,
    )
    return style.as_note(sentence.format(count=count))
