"""Findings as a compiler would print them, grouped so that hundreds fit a screen or two."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from friendpack.finding import CONTEXT_CATEGORIES, Category, Confidence, Finding
from friendpack.language import N_, _, all_of, ngettext, with_aside
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling
from friendpack.report import style
from friendpack.report.wording import describe, note_line, title_and_preview
from friendpack.settings.read import Allow
from friendpack.text import printable

K = TypeVar("K", bound=Hashable)

COLOURS = {Action.ALLOW: style.good, Action.WARN: style.warning, Action.BLOCK: style.bad}

_LABELS = {Action.ALLOW: N_("allow:"), Action.WARN: N_("warn:"), Action.BLOCK: N_("block:")}
_SHOWN = 24
"""Distinct findings that are printed. They are shared out among the rules."""
_RULES_PER_CATEGORY = 10
_ALLOWED_SHOWN = 6
_OTHER_PLACES = 2
_OTHER_RULES_NAMED = 3
_LOW_SHOWN = 3
_CATEGORIES = list(Category)

_RuleGroup = list[Ruling]
"""The rulings of one rule that have the same action."""


def finding_lines(
    rulings: Sequence[Ruling], base: Path | None, *, whole: bool = False, each_secret: bool = False
) -> list[str]:
    """List the blocks, then the warnings. Unless `whole`, what does not fit is only counted."""
    standing = [ruling for ruling in rulings if ruling.action is not Action.ALLOW]
    if whole:
        return list(_whole_lines(standing, base))
    samples = [ruling for ruling in standing if ruling.finding.confidence is Confidence.LOW]
    if len(samples) <= _LOW_SHOWN:
        return list(_fitted_lines(standing, base, each_secret))
    others = [ruling for ruling in standing if ruling.finding.confidence is Confidence.HIGH]
    return [*_fitted_lines(others, base, each_secret), *_sample_lines(samples, base)]


def _whole_lines(rulings: list[Ruling], base: Path | None) -> Iterator[str]:
    for groups in _by_category(rulings):
        for group in groups:
            yield from _rule_lines(group, base, most=len(group), most_places=len(group))
            yield from _remedy_lines(group[0].finding)


def _fitted_lines(rulings: list[Ruling], base: Path | None, each_secret: bool) -> Iterator[str]:
    categories = _by_category(rulings)
    printed = [group for groups in categories for group in groups[:_RULES_PER_CATEGORY]]
    share = _fair_share([len(_by_fingerprint(group)) for group in printed])
    for groups in categories:
        category = groups[0][0].finding.category
        if each_secret and category is Category.SECRET:
            most_rules, most = len(groups), len(rulings)
        else:
            most_rules, most = _RULES_PER_CATEGORY, share
        for group in groups[:most_rules]:
            yield from _rule_lines(group, base, most=most, most_places=_OTHER_PLACES)
            # All context has one remedy, which the verdict gives.
            if group[0].finding.category not in CONTEXT_CATEGORIES:
                yield from _remedy_lines(group[0].finding)
        if len(groups) > most_rules:
            yield _other_rules_line(groups[most_rules:])


def _by_category(rulings: list[Ruling]) -> list[list[_RuleGroup]]:
    """Group the rulings by action and category, the worst first, and within those by rule."""
    categories = _grouped(rulings, lambda ruling: (ruling.action, ruling.finding.category))
    categories.sort(
        key=lambda group: (-group[0].action.severity, _CATEGORIES.index(group[0].finding.category))
    )
    return [_grouped(category, lambda ruling: ruling.finding.rule) for category in categories]


def _fair_share(sizes: list[int]) -> int:
    """Give the most findings of each rule that keeps the total within _SHOWN, and at least one."""
    for share in range(_SHOWN, 1, -1):
        if sum(min(share, size) for size in sizes) <= _SHOWN:
            return share
    return 1


def _rule_lines(
    group: _RuleGroup, base: Path | None, *, most: int, most_places: int
) -> Iterator[str]:
    distinct = _by_fingerprint(group)
    for first, *repeats in distinct[:most]:
        yield _headline(first, base)
        if repeats:
            yield "    " + _repeats_line(repeats, base, most_places)
    if rest := distinct[most:]:
        paths = {ruling.finding.path for rulings in rest for ruling in rulings}
        template = ngettext(
            "... and {count:,} more like this, in {files}",
            "... and {count:,} more like this, in {files}",
            len(rest),
        )
        yield "    " + template.format(count=len(rest), files=_files(len(paths)))


def _headline(ruling: Ruling, base: Path | None) -> str:
    finding = ruling.finding
    what = printable(title_and_preview(finding))
    if finding.is_public:
        what = _("{finding} (public by design)").format(finding=what)
    elif finding.confidence is Confidence.LOW:
        what = _("{finding} (likely a sample or a default)").format(finding=what)
    line = f"{style.bold(_place(finding, base) + ':')} {_label(ruling.action)} {what}"
    if finding.category is Category.BOUNDARY:
        return line
    ids = f"[{printable(finding.rule)} {finding.fingerprint}]"
    return f"{line} {style.dim(ids)}"


def _repeats_line(repeats: list[Ruling], base: Path | None, most_places: int) -> str:
    places = [_place(ruling.finding, base) for ruling in repeats[:most_places]]
    if more := len(repeats) - len(places):
        template = ngettext("{count:,} more place", "{count:,} more places", more)
        places.append(template.format(count=more))
    return _("also at {places}").format(places=all_of(places))


def _remedy_lines(finding: Finding) -> list[str]:
    return ["    " + style.dim(printable(_(finding.remedy)))] if finding.remedy else []


def _other_rules_line(groups: list[_RuleGroup]) -> str:
    totals = Counter({printable(group[0].finding.rule): len(group) for group in groups})
    names = [name for name, _total in totals.most_common(_OTHER_RULES_NAMED)]
    if len(totals) > len(names):
        names.append(_("others"))
    first = groups[0][0]
    words = ngettext(
        "{count:,} more {category} finding, by {rules}",
        "{count:,} more {category} findings, by {rules}",
        totals.total(),
    ).format(count=totals.total(), category=first.finding.category, rules=all_of(names))
    return f"... {_label(first.action)} {words}"


def _sample_lines(samples: list[Ruling], base: Path | None) -> Iterator[str]:
    """Count the findings of low confidence, file by file."""
    files = _grouped(samples, lambda ruling: ruling.finding.path)
    files.sort(key=len, reverse=True)
    for in_file in files[:_LOW_SHOWN]:
        values = ngettext(
            "{count:,} likely sample or default",
            "{count:,} likely samples or defaults",
            len(in_file),
        ).format(count=len(in_file))
        place = _place(in_file[0].finding, base)
        yield f"{style.bold(place + ':')} {_label(Action.WARN)} {values}"
    if rest := files[_LOW_SHOWN:]:
        more = sum(map(len, rest))
        template = ngettext(
            "... and {count:,} more, in {files}", "... and {count:,} more, in {files}", more
        )
        yield "    " + template.format(count=more, files=_files(len(rest)))
    yield "    " + style.dim(_("They do not block. `friendpack audit --all` lists each one."))


def allowed_lines(
    rulings: Sequence[Ruling], base: Path | None, *, whole: bool = False
) -> list[str]:
    """List what the table or an exception lets through, a line for each kind."""
    allowed = [ruling for ruling in rulings if ruling.action is Action.ALLOW]
    if whole:
        return [_allowed_line([ruling], base) for ruling in allowed]
    kinds = _grouped(allowed, lambda ruling: (ruling.finding.rule, ruling.excuse))
    lines = [_allowed_line(kind, base) for kind in kinds[:_ALLOWED_SHOWN]]
    if more := sum(map(len, kinds[_ALLOWED_SHOWN:])):
        template = ngettext(
            "... and {count:,} more allowed finding",
            "... and {count:,} more allowed findings",
            more,
        )
        lines.append(style.dim(template.format(count=more)))
    return lines


def _allowed_line(kind: list[Ruling], base: Path | None) -> str:
    first, more = kind[0], len(kind) - 1
    what = printable(_(first.finding.title))
    if more:
        template = ngettext("{title}, and {count:,} more", "{title}, and {count:,} more", more)
        what = template.format(title=what, count=more)
    label = _(_LABELS[Action.ALLOW])
    line = f"{_place(first.finding, base)}: {label} {what}"
    if first.excuse:
        excuse = _("inline marker") if first.finding.marked else printable(_(first.excuse))
        line = with_aside(line, style.clip(excuse, 60))
    return style.dim(line)


def lapsed_lines(exceptions: Iterable[Allow]) -> list[str]:
    template = _("This exception has run out: {exception}")
    return [note_line(template.format(exception=describe(exception))) for exception in exceptions]


def _label(action: Action) -> str:
    return COLOURS[action](_(_LABELS[action]))


def _files(number: int) -> str:
    return ngettext("{count:,} file", "{count:,} files", number).format(count=number)


def _place(finding: Finding, base: Path | None) -> str:
    """Write a finding's place from the current folder, so that an editor can jump to it."""
    place = finding.path if base is None else _from_here(base / finding.path)
    if finding.line:
        place += f":{finding.line}"
    if finding.inner:
        place = _("{place}: in {inner}").format(place=place, inner=finding.inner)
    return printable(place)


def _from_here(path: Path) -> str:
    try:
        return min(os.path.relpath(path), str(path), key=len)
    except ValueError:  # Another drive, on Windows.
        return str(path)


def _by_fingerprint(rulings: Iterable[Ruling]) -> list[list[Ruling]]:
    return _grouped(rulings, lambda ruling: ruling.finding.fingerprint)


def _grouped(rulings: Iterable[Ruling], key: Callable[[Ruling], K]) -> list[list[Ruling]]:
    """Group the rulings that have the same key, in the order in which the keys first appear."""
    groups: dict[K, list[Ruling]] = {}
    for ruling in rulings:
        groups.setdefault(key(ruling), []).append(ruling)
    return list(groups.values())
