"""What `allow` recorded, as text and as JSON."""

from friendpack.language import _
from friendpack.report import style
from friendpack.report.wording import describe, note_line
from friendpack.review.allow import Allowed
from friendpack.text import printable


def allow_document(allowed: Allowed) -> dict[str, object]:
    return {
        "exception": allowed.exception,
        "file": allowed.file,
        "changed": allowed.changed,
        "dry_run": allowed.dry_run,
    }


def allow_lines(allowed: Allowed) -> list[str]:
    if not allowed.changed:
        template = _("Already allowed {exception}")
    elif allowed.dry_run:
        template = _("Would allow {exception}")
    else:
        template = _("Allowed {exception}")
    return [
        template.format(exception=printable(describe(allowed.exception))),
        style.dim(_("in {file}").format(file=style.place(allowed.file))),
    ]


def unchecked_line() -> str:
    return note_line(
        _("No file was read. If this matches a finding, the next audit lists it as allowed.")
    )
