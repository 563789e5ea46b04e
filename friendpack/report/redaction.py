"""What `redact` did, as a note and as JSON."""

from pathlib import Path

from friendpack import text
from friendpack.language import ngettext
from friendpack.report.wording import note_line
from friendpack.share.redact import Redacted


def redaction_document(redacted: Redacted, output: Path | None) -> dict[str, object]:
    """Include the text itself, unless it was written to `output`."""
    words = None if output else text.decode(redacted.open().read())
    return {"output": output, "text": words, "redacted": redacted.values}


def redaction_line(redacted: Redacted) -> str:
    template = ngettext("redacted {count:,} value", "redacted {count:,} values", redacted.values)
    return note_line(template.format(count=redacted.values))
