"""A whole audit, as text and as JSON."""

from collections.abc import Iterator, Sequence

import msgspec

from friendpack.entry import Skip
from friendpack.finding import Category
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling, Verdict
from friendpack.reason import Reason
from friendpack.reason_words import reason_text
from friendpack.report import style, wording
from friendpack.report.findings import COLOURS, allowed_lines, finding_lines, lapsed_lines
from friendpack.report.wording import synced_lines
from friendpack.review.judge import Review
from friendpack.review.surroundings import RouteRow, Surroundings
from friendpack.text import count, printable, series, size

_NAMED = 3
_FLAGS: dict[str, str] = {
    Reason.REGENERABLE: "regenerable; --everything reads",
    Reason.GIT_OBJECTS: "--via history reads",
}
_GATE_FLAGS: dict[str, str] = {
    **_FLAGS,
    Reason.GIT_OBJECTS: "`friendpack audit --via history` reads",
}


def audit_document(review: Review, around: Surroundings) -> dict[str, object]:
    verdict, report = review.verdict, review.report
    return {
        "verdict": verdict.action,
        "level": verdict.level,
        "audience": verdict.audience,
        "reason": _reason(verdict),
        "via": [one.route for one in review.routes] or ["folder"],
        "exact": all(one.exact for one in review.routes),
        "files": report.files,
        "bytes": report.bytes,
        "allowed": len(verdict.findings(Action.ALLOW)),
        "findings": [_finding(ruling) for ruling in verdict.rulings],
        "left_out": [{"path": skip.path, "reason": reason_text(skip)} for skip in report.left_out],
        "routes": around.routes,
        "synced": [
            {"what": what, **msgspec.structs.asdict(place)} for what, place in around.synced.items()
        ],
    }


def _finding(ruling: Ruling) -> dict[str, object]:
    finding = ruling.finding
    return {
        "path": finding.path,
        "inner": finding.inner,
        "line": finding.line,
        "category": finding.category,
        "rule": finding.rule,
        "action": ruling.action,
        "confidence": finding.confidence,
        "fingerprint": finding.fingerprint,
        "preview": finding.preview,
        "title": finding.title,
        "remedy": finding.remedy,
        "exception": ruling.excuse,
    }


def audit_lines(
    review: Review, around: Surroundings, *, whole: bool, each_secret: bool = False
) -> list[str]:
    rulings = review.verdict.rulings
    sections = [
        finding_lines(rulings, review.base, whole=whole, each_secret=each_secret)
        + lapsed_lines(review.lapsed),
        allowed_lines(rulings, review.base, whole=whole),
        list(synced_lines(around.synced)),
        list(_route_lines(around.routes)),
        [_read_line(review), *_left_out_lines(review.report.left_out), *verdict_lines(review)],
    ]
    return [line for section in sections if section for line in ("", *section)][1:]


def quiet_lines(review: Review, *, whole: bool) -> list[str]:
    if review.verdict.action is Action.ALLOW:
        return []
    return [
        *finding_lines(review.verdict.rulings, review.base, whole=whole),
        *verdict_lines(review),
    ]


def verdict_lines(review: Review) -> list[str]:
    verdict = review.verdict
    word = {Action.ALLOW: "Clear", Action.WARN: "Warning", Action.BLOCK: "Blocked"}[verdict.action]
    headline = COLOURS[verdict.action](style.bold(f"{word} for {verdict.audience}:"))
    steps = [f"  {printable(step)}" for step in wording.next_steps(verdict)]
    return [f"{headline} {printable(_reason(verdict))}.", *steps]


def unread_lines(reviews: Sequence[Review]) -> list[str]:
    """For a gate: what may leave too, and was left unread on purpose."""
    skips = (skip for review in reviews for skip in review.report.left_out)
    return _left_out_lines([skip for skip in skips if skip.reason in _FLAGS], _GATE_FLAGS)


def _left_out_lines(skips: Sequence[Skip], flags: dict[str, str] = _FLAGS) -> list[str]:
    """One line, with the flag that includes each kind."""
    by_reason: dict[str, list[str]] = {}
    for skip in skips:
        key = skip.reason if skip.reason in flags else reason_text(skip)
        by_reason.setdefault(key, []).append(skip.path)
    parts = []
    for reason, paths in by_reason.items():
        why = f"{flags[reason]} them" if reason in flags else reason
        if len(paths) > _NAMED:
            paths[_NAMED - 1 :] = [f"{len(paths) - _NAMED + 1:,} more"]
        parts.append(f"{series(paths)} ({why})")
    return [style.dim(printable(f"Not read: {'; '.join(parts)}."))] if parts else []


def _reason(verdict: Verdict) -> str:
    if verdict.action is not Action.ALLOW:
        return wording.reason(verdict.findings(verdict.action))
    if verdict.rulings:
        return "the policy and your exceptions allow all that was found"
    return "nothing private was found"


def _read_line(review: Review) -> str:
    verdict, report = review.verdict, review.report
    via = f" via {series(one.route for one in review.routes)}" if review.routes else ""
    own = [one.action for one in verdict.rulings if one.finding.category is not Category.BOUNDARY]
    words = {Action.BLOCK: "blocked", Action.WARN: "to confirm", Action.ALLOW: "allowed"}
    totals = ", ".join(f"{own.count(one):,} {word}" for one, word in words.items() if one in own)
    found = f" {count(len(own), 'finding')}: {totals}." if own else ""
    read = f"{count(report.files, 'file')} ({size(report.bytes)})"
    return style.dim(f"Read {read}{via}, at level {verdict.level}.{found}")


def _route_lines(rows: Sequence[RouteRow]) -> Iterator[str]:
    if rows:
        yield style.bold("Routes")
    table = style.table([(f"{row.route}:", printable(row.summary)) for row in rows])
    for row, line in zip(rows, table, strict=True):
        yield f"  {style.warning(line) if row.context else line}"
        if row.audited and (advice := row.unbuilt or row.exact_way):
            yield f"    {style.dim(printable(advice))}"
