"""A brief as JSON, and what is said beside it."""

from collections.abc import Iterable

from friendpack.errors import FriendpackError, RefusedError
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


def agents_notes_note() -> str:
    return style.as_note(_("--with-agents would add the memory that agents keep."))


def empty_brief_error(brief: Brief, project_name: str) -> RefusedError:
    if brief.lacks_agents_notes:
        return RefusedError(
            _("{project}'s memory is kept by an agent").format(project=project_name),
            _("`friendpack brief --with-agents` prints it."),
        )
    if brief.skipped:
        return RefusedError(
            _("none of {project}'s notes could be read").format(project=project_name),
            _("`friendpack doctor` checks them."),
        )
    return RefusedError(
        _("{project} has no memory or summary").format(project=project_name),
        _("`friendpack brief --last` hands over the latest conversation, if there is one."),
    )


def last_with_ref_error() -> FriendpackError:
    return FriendpackError(_("--last and a REF exclude each other"), _("Drop one of the two."))
