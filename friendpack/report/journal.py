"""The journal's decisions, as a table and as JSON."""

from collections import Counter
from collections.abc import Sequence

from friendpack.language import _, comma_list, ngettext
from friendpack.report import style
from friendpack.report.wording import describe, first_paths, warning_line
from friendpack.review.journal import Decision, Mention
from friendpack.text import printable

_PATHS_SHOWN = 2


def journal_document(decisions: Sequence[Decision], damaged: int) -> dict[str, object]:
    return {"decisions": decisions, "damaged": damaged}


def journal_lines(decisions: Sequence[Decision]) -> list[str]:
    return style.table([_row(decision) for decision in decisions])


def empty_line() -> str:
    return _("The journal is empty.")


def damage_line(damaged: int) -> str:
    template = ngettext(
        "passed over {count:,} damaged line of the journal",
        "passed over {count:,} damaged lines of the journal",
        damaged,
    )
    return warning_line(template.format(count=damaged))


def _row(decision: Decision) -> list[str]:
    if decision.exception:
        what = describe(decision.exception)
    else:
        what = _("for {audience}: {findings}").format(
            audience=decision.audience, findings=_findings(decision.findings)
        )
    if decision.destination:
        what = _("{decision}, to {destination}").format(
            decision=what, destination=style.place(decision.destination)
        )
    time = decision.time.astimezone().strftime("%Y-%m-%d %H:%M")
    return [time, decision.event, printable(decision.command), printable(what)]


def _findings(mentions: Sequence[Mention]) -> str:
    """`secret ×2, log in .env and chat.jsonl`."""
    counts = Counter(mention.category for mention in mentions)
    categories = comma_list(
        category if count == 1 else f"{category} ×{count}" for category, count in counts.items()
    )
    paths = list(dict.fromkeys(mention.path for mention in mentions if mention.path != "."))
    if not paths:
        return categories
    return _("{categories} in {paths}").format(
        categories=categories, paths=first_paths(paths, _PATHS_SHOWN)
    )
