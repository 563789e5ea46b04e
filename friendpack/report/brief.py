"""A brief as JSON, and what is said beside it."""

from collections.abc import Iterable

from friendpack.errors import RefusedError
from friendpack.language import _
from friendpack.report import style
from friendpack.report.skips import skip_documents, skip_lines
from friendpack.share.brief import Brief


def brief_document(brief: Brief, *, check: bool) -> dict[str, object]:
    return {
        "text": brief.markdown(check=check),
        "layers": [layer._asdict() for layer in brief.layers],
        "redacted": brief.redacted,
        "skipped": skip_documents(brief.skipped),
    }


def left_out_warnings(brief: Brief) -> Iterable[str]:
    return skip_lines(
        brief.skipped,
        one=style.as_warning(_("left out {path}: {reason}")),
        more=style.as_warning(_("left out {count:,} more; --json lists them all")),
    )


def empty_brief_error(project_name: str) -> RefusedError:
    return RefusedError(
        _("{project} has no memory or summary").format(project=project_name),
        _("A brief is made of the notes in .friend/; `friendpack status` shows what is there."),
    )
