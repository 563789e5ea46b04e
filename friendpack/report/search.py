"""What `search` found, as text and JSON."""

from collections.abc import Iterator
from itertools import islice

from friendpack.context.agent_paths import agent_path, is_conversation
from friendpack.keep.search.find import Match, SearchResult
from friendpack.keep.search.holders import Holders, count_moments
from friendpack.language import _, comma_list
from friendpack.report import style
from friendpack.report.snapshots import ref_and_label
from friendpack.text import printable

_MOST_NAMED = 6


def progress_title() -> str:
    return _("Searching")


def no_match_note(*, all_files: bool) -> str:
    return _("No match.") if all_files else _("No match in the context; try --all-files.")


def unread_warnings(result: SearchResult) -> Iterator[str]:
    for reason in result.unread:
        yield style.as_warning(_("not searched: {reason}").format(reason=printable(reason)))


def match_lines(result: SearchResult) -> Iterator[str]:
    """Yield each match with the moments that have it. A heading parts the inexact ones."""
    was_exact = True
    for match in result.matches:
        if was_exact and not match.exact:
            yield style.dim(_("With all the words:"))
        was_exact = match.exact
        yield f"{_place(match)}: {printable(match.text)}"
        holders = printable(comma_list(_holder_names(result, match)))
        yield style.dim("    " + _("in {moments}").format(moments=holders))


def search_document(result: SearchResult) -> dict[str, object]:
    fields = ("archive", "number", "label", "created")
    moment_documents = {
        moment.name: {name: getattr(moment, name) for name in fields} for moment in result.moments
    }
    # Many matches have the same holders, so each list of them is made once.
    holder_documents: dict[Holders, list[object]] = {}
    matches = []
    for match in result.matches:
        if match.held_by not in holder_documents:
            holder_documents[match.held_by] = [
                moment_documents[moment.name] for moment in result.holding(match)
            ]
        matches.append(_match_document(match, holder_documents[match.held_by]))
    return {"matches": matches, "unread": result.unread}


def _match_document(match: Match, holders: list[object]) -> dict[str, object]:
    parsed = agent_path(match.path) if is_conversation(match.path) else None
    return {
        "path": match.path,
        "line": match.line,
        "text": match.text,
        "exact": match.exact,
        "current": match.is_current,
        "agent": parsed.agent if parsed else None,
        "conversation": parsed.conversation if parsed else None,
        "snapshots": holders,
    }


def _place(match: Match) -> str:
    parsed = agent_path(match.path)
    if parsed and parsed.is_conversation:
        return style.bold(f"{parsed.agent} {printable(parsed.conversation)}")
    return f"{style.bold(printable(match.path))}:{match.line}"


def _holder_names(result: SearchResult, match: Match) -> list[str]:
    """Name what has the line. Of many moments, only the newest few and the oldest are named."""
    names = [_("today's files")] if match.is_current else []
    total = count_moments(match.held_by)
    if total <= _MOST_NAMED:
        return [*names, *map(ref_and_label, result.holding(match))]
    newest = list(islice(result.holding(match), _MOST_NAMED - 2))
    names += map(ref_and_label, newest)
    names.append(_("{count} more").format(count=total - len(newest) - 1))
    names.append(ref_and_label(result.oldest_holding(match)))
    return names
