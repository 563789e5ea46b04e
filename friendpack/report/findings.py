"""Findings as a compiler would print them, grouped so that hundreds fit a screen or two."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from friendpack.finding import CONTEXT_CATEGORIES, Category, Confidence, Finding
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling
from friendpack.report import style
from friendpack.report.wording import describe
from friendpack.settings.read import Allow
from friendpack.text import count, printable, series

K = TypeVar("K", bound=Hashable)

COLOURS = {Action.ALLOW: style.good, Action.WARN: style.warning, Action.BLOCK: style.bad}

_SHOWN = 24
"""Distinct findings that are printed. They are shared out among the rules."""
_RULES_PER_CATEGORY = 10
_ALLOWED_SHOWN = 6
_OTHER_PLACES = 2
_LOW_SHOWN = 3
_CATEGORIES = list(Category)


def finding_lines(
    rulings: Sequence[Ruling], base: Path | None, *, whole: bool = False, each_secret: bool = False
) -> list[str]:
    """Blocks, then warnings. Unless `whole`, what does not fit is counted instead."""
    place = _placer(base)
    standing = [one for one in rulings if one.action is not Action.ALLOW]
    low = [one.finding for one in standing if one.finding.confidence is Confidence.LOW]
    collapse = len(low) > _LOW_SHOWN and not whole
    active = [one for one in standing if not collapse or one.finding.confidence is Confidence.HIGH]
    groups = _grouped(active, lambda one: (one.action, one.finding.category))
    categories = [
        list(_grouped(groups[key], lambda one: one.finding.rule).values())
        for key in sorted(groups, key=lambda key: (-key[0].severity, _CATEGORIES.index(key[1])))
    ]
    most_rules = len(active) if whole else _RULES_PER_CATEGORY
    printed = [rule for rules in categories for rule in rules[:most_rules]]
    each = len(active) if whole else _fair_share([len(_distinct(rule)) for rule in printed])
    lines: list[str] = []
    for rules in categories:
        in_full = each_secret and rules[0][0].finding.category is Category.SECRET
        shown, most = (len(rules), len(active)) if in_full else (most_rules, each)
        for rule in rules[:shown]:
            lines += _rule_lines(rule, place, most, len(active) if whole else _OTHER_PLACES)
            first = rule[0].finding
            # All context has one remedy, which the verdict gives.
            if first.remedy and (whole or first.category not in CONTEXT_CATEGORIES):
                lines.append("    " + style.dim(printable(first.remedy)))
        if rest := rules[shown:]:
            lines.append(_other_rules(rest))
    return [*lines, *_low_lines(low, place)] if collapse else lines


def _low_lines(low: list[Finding], place: Callable[[Finding], str]) -> Iterator[str]:
    files: dict[str, list[Finding]] = {}
    for finding in low:
        files.setdefault(finding.path, []).append(finding)
    groups = sorted(files.values(), key=len, reverse=True)
    for group in groups[:_LOW_SHOWN]:
        values = count(len(group), "likely sample or default", "likely samples or defaults")
        yield f"{style.bold(place(group[0]) + ':')} {style.warning('warn:')} {values}"
    if rest := groups[_LOW_SHOWN:]:
        yield f"    ... and {sum(map(len, rest)):,} more, in {count(len(rest), 'file')}"
    yield "    " + style.dim("They do not block. `friendpack audit --all` lists each one.")


def allowed_lines(
    rulings: Sequence[Ruling], base: Path | None, *, whole: bool = False
) -> list[str]:
    """What the table or an exception lets through, a line for each kind."""
    place = _placer(base)
    allowed = [one for one in rulings if one.action is Action.ALLOW]
    groups = [[one] for one in allowed]
    if not whole:
        groups = list(_grouped(allowed, lambda one: (one.finding.rule, one.excuse)).values())
    shown = groups if whole else groups[:_ALLOWED_SHOWN]
    lines = []
    for first, *others in shown:
        more = f", and {len(others):,} more" if others else ""
        excuse = f" ({style.clip(printable(first.excuse), 60)})" if first.excuse else ""
        words = f"{place(first.finding)}: allow: {printable(first.finding.title)}{more}{excuse}"
        lines.append(style.dim(words))
    if rest := sum(map(len, groups[len(shown) :])):
        lines.append(style.dim(f"... and {count(rest, 'more allowed finding')}"))
    return lines


def lapsed_lines(exceptions: Iterable[Allow]) -> list[str]:
    return [
        f"{style.dim('note:')} This exception has run out: {printable(describe(exception))}"
        for exception in exceptions
    ]


def _fair_share(sizes: list[int]) -> int:
    """The most findings of each rule that keeps the total within _SHOWN, and at least one."""
    fitting = (n for n in range(_SHOWN, 1, -1) if sum(min(n, size) for size in sizes) <= _SHOWN)
    return next(fitting, 1)


def _rule_lines(
    rule: list[Ruling], place: Callable[[Finding], str], most: int, most_places: int
) -> Iterator[str]:
    distinct = _distinct(rule)
    for first, *repeats in distinct[:most]:
        yield _headline(first, place)
        if repeats:
            listed = [place(one.finding) for one in repeats[:most_places]]
            if more := len(repeats) - len(listed):
                listed.append(count(more, "more place"))
            yield f"    also at {series(listed)}"
    if rest := distinct[most:]:
        files = {one.finding.path for group in rest for one in group}
        yield f"    ... and {len(rest):,} more like this, in {count(len(files), 'file')}"


def _headline(ruling: Ruling, place: Callable[[Finding], str]) -> str:
    finding = ruling.finding
    action = COLOURS[ruling.action](f"{ruling.action}:")
    what = printable(f"{finding.title}: {finding.preview}" if finding.preview else finding.title)
    if finding.confidence is Confidence.LOW:
        what += " (likely a sample or a default)"
    line = f"{style.bold(place(finding) + ':')} {action} {what}"
    if finding.category is Category.BOUNDARY:
        return line
    return f"{line} {style.dim(f'[{printable(finding.rule)} {finding.fingerprint}]')}"


def _other_rules(rules: list[list[Ruling]]) -> str:
    totals = Counter({printable(rule[0].finding.rule): len(rule) for rule in rules})
    names = [name for name, _ in totals.most_common(3)]
    among = series(names if len(totals) <= len(names) else [*names, "others"])
    first = rules[0][0]
    findings = count(totals.total(), f"more {first.finding.category} finding")
    return f"... {COLOURS[first.action](f'{first.action}:')} {findings}, by {among}"


def _placer(base: Path | None) -> Callable[[Finding], str]:
    """Places are written from the current folder, so that an editor can jump to them."""

    def place(finding: Finding) -> str:
        path = finding.path if base is None else _from_here(base / finding.path)
        line = f":{finding.line}" if finding.line else ""
        return printable(f"{path}{line}: in {finding.inner}" if finding.inner else f"{path}{line}")

    return place


def _from_here(path: Path) -> str:
    try:
        return min(os.path.relpath(path), str(path), key=len)
    except ValueError:  # Another drive, on Windows.
        return str(path)


def _distinct(rulings: Iterable[Ruling]) -> list[list[Ruling]]:
    return list(_grouped(rulings, lambda one: one.finding.fingerprint).values())


def _grouped(rulings: Iterable[Ruling], key: Callable[[Ruling], K]) -> dict[K, list[Ruling]]:
    groups: dict[K, list[Ruling]] = {}
    for ruling in rulings:
        groups.setdefault(key(ruling), []).append(ruling)
    return groups
