"""A whole audit, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from friendpack.entry import Skip
from friendpack.errors import UncheckedError
from friendpack.finding import Category
from friendpack.language import N_, _, all_of, comma_list, ngettext, paragraph, with_aside
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling, Verdict
from friendpack.project.masker import Masker
from friendpack.reason import Reason
from friendpack.report import style, wording
from friendpack.report.findings import COLOURS, allowed_lines, finding_lines, lapsed_lines
from friendpack.report.masking import masked_name
from friendpack.report.reasons import reason_text
from friendpack.report.routes import exact_way_text, problem_text, route_summary, unbuilt_text
from friendpack.report.synced import synced_document
from friendpack.review.judge import Review
from friendpack.review.surroundings import FailedRoute, RouteRow, Surroundings
from friendpack.text import printable, size

_MOST_PATHS = 3
_HOW_TO_READ: dict[str, str] = {
    Reason.REGENERABLE: N_("regenerable; --everything reads them"),
    Reason.GIT_OBJECTS: N_("--via history reads them"),
}
_HOW_TO_READ_AT_A_GATE = _HOW_TO_READ | {
    Reason.GIT_OBJECTS: N_("`friendpack audit --via history` reads them"),
}
_HEADLINES = {
    Action.ALLOW: N_("Clear for {audience}:"),
    Action.WARN: N_("Warning for {audience}:"),
    Action.BLOCK: N_("Blocked for {audience}:"),
}
_TOTALS = {
    Action.BLOCK: N_("{count:,} blocked"),
    Action.WARN: N_("{count:,} to confirm"),
    Action.ALLOW: N_("{count:,} allowed"),
}


def audit_document(review: Review, around: Surroundings) -> dict[str, object]:
    """Every path in it is masked."""
    verdict, report = review.verdict, review.report
    masker = Masker(review.project)
    return {
        "verdict": verdict.action,
        "level": verdict.level,
        "audience": verdict.audience,
        "reason": _reason(verdict),
        "via": [carried.route for carried in review.routes] or ["folder"],
        "exact": all(carried.exact for carried in review.routes),
        "files": report.files,
        "bytes": report.bytes,
        "allowed": len(verdict.findings(Action.ALLOW)),
        "findings": [_finding_document(ruling, masker) for ruling in verdict.rulings],
        "left_out": [{"path": skip.path, "reason": reason_text(skip)} for skip in report.left_out],
        "routes": [_worded(row) for row in around.routes],
        "synced": [
            {"what": what, **synced_document(place)} for what, place in around.synced.items()
        ],
    }


def _finding_document(ruling: Ruling, masker: Masker) -> dict[str, object]:
    finding = ruling.finding
    # The audit has masked the paths of its own findings, each once. A boundary is the policy's.
    is_boundary = finding.category is Category.BOUNDARY
    return {
        "path": masked_name(finding.path, masker) if is_boundary else finding.path,
        "inner": finding.inner,
        "line": finding.line,
        "category": finding.category,
        "rule": finding.rule,
        "action": ruling.action,
        "confidence": finding.confidence,
        "fingerprint": finding.fingerprint,
        "preview": wording.preview(finding),
        "title": finding.title,
        "remedy": finding.remedy,
        "exception": ruling.excuse,
    }


def audit_lines(
    review: Review, around: Surroundings, *, whole: bool, each_secret: bool = False
) -> list[str]:
    rulings = review.verdict.rulings
    findings = finding_lines(rulings, review.base, whole=whole, each_secret=each_secret)
    left_out = _left_out_lines(review.report.left_out, _HOW_TO_READ)
    sections = [
        findings + lapsed_lines(review.lapsed),
        allowed_lines(rulings, review.base, whole=whole),
        list(wording.synced_lines(around.synced)),
        list(_route_lines(around.routes)),
        [_read_line(review), *left_out, *verdict_lines(review)],
    ]
    lines: list[str] = []
    for section in sections:
        if lines and section:
            lines.append("")
        lines += section
    return lines


def quiet_lines(review: Review, *, whole: bool) -> list[str]:
    if review.verdict.action is Action.ALLOW:
        return []
    return finding_lines(review.verdict.rulings, review.base, whole=whole) + verdict_lines(review)


def verdict_lines(review: Review) -> list[str]:
    verdict = review.verdict
    headline = _(_HEADLINES[verdict.action]).format(audience=verdict.audience)
    first_line = _("{headline} {reason}.").format(
        headline=COLOURS[verdict.action](style.bold(headline)), reason=printable(_reason(verdict))
    )
    steps = [f"  {printable(step)}" for step in wording.next_steps(verdict)]
    return [first_line, *steps]


def unread_lines(reviews: Sequence[Review]) -> list[str]:
    """Name, for a gate, what may leave too and was left unread on purpose."""
    skips = [skip for review in reviews for skip in review.report.left_out]
    readable = [skip for skip in skips if skip.reason in _HOW_TO_READ_AT_A_GATE]
    return _left_out_lines(readable, _HOW_TO_READ_AT_A_GATE)


def _left_out_lines(skips: Sequence[Skip], how_to_read: dict[str, str]) -> list[str]:
    """Name what was left out in one line, with the flag that includes each kind."""
    if not skips:
        return []
    by_reason: dict[tuple[str, str], list[Skip]] = {}
    for skip in skips:
        by_reason.setdefault((skip.reason, skip.detail), []).append(skip)
    groups = []
    for alike in by_reason.values():
        first, paths = alike[0], [skip.path for skip in alike]
        why = _(how_to_read[first.reason]) if first.reason in how_to_read else reason_text(first)
        # The count of the others takes the last path's place.
        named = _MOST_PATHS - 1 if len(paths) > _MOST_PATHS else _MOST_PATHS
        groups.append(with_aside(wording.first_paths(paths, named), why))
    return [style.dim(printable(_("Not read: {paths}.").format(paths=_("; ").join(groups))))]


def _reason(verdict: Verdict) -> str:
    if verdict.action is not Action.ALLOW:
        return wording.reason(verdict.findings(verdict.action))
    if verdict.rulings:
        return _("the policy and your exceptions allow all that was found")
    return _("nothing private was found")


def _read_line(review: Review) -> str:
    verdict, report = review.verdict, review.report
    if review.routes:
        template = ngettext(
            "Read {count:,} file ({size}) via {routes}, at level {level}.",
            "Read {count:,} files ({size}) via {routes}, at level {level}.",
            report.files,
        )
    else:
        template = ngettext(
            "Read {count:,} file ({size}), at level {level}.",
            "Read {count:,} files ({size}), at level {level}.",
            report.files,
        )
    routes = all_of(carried.route for carried in review.routes)
    read = template.format(
        count=report.files, size=size(report.bytes), routes=routes, level=verdict.level
    )
    totals = _totals(verdict)
    return style.dim(paragraph([read, totals]) if totals else read)


def _totals(verdict: Verdict) -> str | None:
    """`3 findings: 1 blocked, 2 allowed.`"""
    counts = Counter(
        ruling.action
        for ruling in verdict.rulings
        if ruling.finding.category is not Category.BOUNDARY
    )
    if not counts:
        return None
    totals = [
        _(template).format(count=counts[action])
        for action, template in _TOTALS.items()
        if action in counts
    ]
    return ngettext(
        "{count:,} finding: {totals}.", "{count:,} findings: {totals}.", counts.total()
    ).format(count=counts.total(), totals=comma_list(totals))


class _WordedRoute(msgspec.Struct, frozen=True):
    """A row of the table of routes, with the fields that the JSON has."""

    route: str
    summary: str
    audited: bool = False
    exact: bool = False
    context: tuple[str, ...] = ()
    exact_way: str | None = None
    unbuilt: str | None = None
    """What would run after the audit, and might add files."""


def _worded(row: RouteRow | FailedRoute) -> _WordedRoute:
    if isinstance(row, FailedRoute):
        cause = row.error.cause if isinstance(row.error, UncheckedError) else row.error.message
        return _WordedRoute(row.route, problem_text(cause))
    carried = row.carried
    unbuilt = None
    if carried.unbuilt:
        unbuilt = _("{reason}. {remedy}").format(
            reason=unbuilt_text(carried.unbuilt), remedy=exact_way_text(carried.unbuilt)
        )
    return _WordedRoute(
        route=carried.route,
        summary=route_summary(carried),
        audited=row.audited,
        exact=carried.exact,
        context=tuple(carried.context),
        exact_way=None if carried.exact or carried.problem else exact_way_text(carried),
        unbuilt=unbuilt,
    )


def _route_lines(rows: Sequence[RouteRow | FailedRoute]) -> Iterator[str]:
    if not rows:
        return
    yield style.bold(_("Routes"))
    routes = [_worded(row) for row in rows]
    table = style.table([(f"{route.route}:", printable(route.summary)) for route in routes])
    for route, line in zip(routes, table, strict=True):
        yield f"  {style.warning(line) if route.context else line}"
        advice = route.unbuilt or route.exact_way
        if route.audited and advice:
            yield f"    {style.dim(printable(advice))}"
