"""Run the rules over one window of bytes, and again under each layer that hides something."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from friendpack.finding import Category
from friendpack.scan import encoded, layers
from friendpack.scan.candidate import Candidate
from friendpack.scan.checks import CHECKS
from friendpack.scan.layers import Layer, Span, merged
from friendpack.scan.places import Place, place_of
from friendpack.scan.rules import BASE64, CONTAINER, ESCAPE, HEX, WIDE, Rule, Rules, regex

MAX_LAYERS = 8

_BEHIND = 160
"""How far before its trigger's end a match may start."""
_AROUND_ESCAPE = 200
_LONGEST_WORD = 8192
_WORD_END = re.compile(rb"\s|\Z")


class Found(Struct, kw_only=True):
    """A match, or a container if it has no rule. Its span is rewritten at each layer."""

    rule: Rule | None
    start: int
    end: int
    value: bytes
    key: str = ""
    codec: str | None = None
    torn: bool = False
    """It starts inside what may be an escape, so a match in the decoded text is truer."""


class Search:
    """The rules as they apply to one file."""

    def __init__(self, rules: Rules, path: str, personal: bool, named: list[Rule]) -> None:
        self._triggers = rules.triggers(personal)
        self._path, self._personal, self._named = path, personal, named

    @cached_property
    def _place(self) -> Place:
        credentials = any(rule.credential_file for rule in self._named)
        return place_of(self._path, credentials=credentials, context=self._personal)

    def window(self, data: bytes, codec: str | None) -> list[Found]:
        """In order. Only containers overlap other finds."""
        found = self._scan(data, 0, named=not codec, wide=not codec)
        if codec:
            layer = layers.wide(data, codec)
            found += _lift(self._scan(layer.data, 1, named=True), layer, 0)
        return _best(found)

    def _scan(self, data: bytes, depth: int, named: bool = False, wide: bool = True) -> list[Found]:
        found: list[Found] = []
        suspect: list[Span] = []
        signs: dict[str, list[int]] = {}
        for triggers in self._triggers:
            for index, ends in triggers.matcher.ends(data).items():
                target = triggers.targets[index]
                if isinstance(target, str):
                    signs.setdefault(target, []).extend(ends)
                elif isinstance(target, Rule):
                    spans = _around(ends, _BEHIND, target.reach)
                    found += (hit for span in spans for hit in self._confirm(target, data, *span))
                    suspect += spans
                else:
                    for start, end in target[1].spans(data, ends):
                        found.append(_found(target[0], data, start, end))
                    suspect += _around(ends, _BEHIND, _AROUND_ESCAPE)
        for rule in self._named if named else ():
            found += self._confirm(rule, data, 0, len(data)) if rule.pattern else ()
        if depth < MAX_LAYERS and (signs or suspect):
            if not wide:
                signs.pop(WIDE, None)
            suspect += _around(signs.get(ESCAPE, []), _AROUND_ESCAPE, _AROUND_ESCAPE)
            suspect += ((hit.start, hit.end) for hit in found)
            for offset, layer in _layers(data, suspect, signs):
                found += _lift(
                    self._scan(layer.data, depth + 1, wide=not layer.codec), layer, offset
                )
            for (start, end), content in encoded.containers(data, signs.get(CONTAINER, [])):
                found.append(Found(rule=None, start=start, end=end, value=content))
        return found

    def _confirm(self, rule: Rule, data: bytes, position: int, stop: int) -> Iterator[Found]:
        pattern, check = regex(rule), CHECKS[rule.check]
        while match := pattern.search(data, position, stop):
            # What reaches the end of the stretch may go on, or may end differently.
            whole = pattern.match(data, match.start()) if match.end() + 4 > stop else match
            position = max(match.end(), match.start() + 1)
            if whole:
                start, end = whole.span(whole.lastindex or 0)
                candidate = Candidate(data, whole.start(), start, end, self._place)
                if "key" in pattern.groupindex:
                    candidate.key = (whole["key"] or b"").decode(errors="replace")
                if check(candidate):
                    yield _found(rule, data, candidate.start, candidate.end, candidate.key)
                    position = max(candidate.end, whole.start() + 1)
                elif whole.start() < start and end - start < _BEHIND:
                    # The value that was turned down may hold the next key.
                    position = start


def _found(rule: Rule, data: bytes, start: int, end: int, key: str = "") -> Found:
    torn = layers.inside_escape(data, start)
    return Found(rule=rule, start=start, end=end, value=data[start:end], key=key, torn=torn)


def _around(ends: list[int], before: int, after: int) -> list[Span]:
    spans: list[Span] = []
    start = stop = -1
    for end in sorted(ends):
        if end - before > stop or start < 0:
            spans.append((start, stop))
            start = max(0, end - before)
        stop = end + after
    return [*spans, (start, stop)][1:]


def _layers(
    data: bytes, suspect: list[Span], signs: dict[str, list[int]]
) -> Iterator[tuple[int, Layer]]:
    for start, end in _whole_words(data, suspect):
        piece = data[start:end]
        for layer in (layers.unescape(piece), layers.shift_jis(piece)):
            if layer:
                yield start, layer
    for kind, texts in ((BASE64, encoded.base64_texts), (HEX, encoded.hex_texts)):
        for start, end in encoded.runs(data, signs[kind]) if kind in signs else ():
            yield from ((start, layer) for layer in texts(data[start:end]))
    if WIDE in signs:
        yield from layers.wide_stretches(data)


def _whole_words(data: bytes, spans: list[Span]) -> list[Span]:
    """Widened to white space, so that no escape, character or value is cut in two."""
    widened = []
    for start, end in merged(spans):
        first = max(0, start - _LONGEST_WORD)
        line = data.rfind(b"\n", first, start) + 1
        if start - line > _BEHIND:
            line = max(line, data.rfind(b" ", first, start), first)
        after = _WORD_END.search(data, end, end + _LONGEST_WORD)
        widened.append((line, after.end() if after else end))
    return merged(widened)


def _lift(found: list[Found], layer: Layer, offset: int) -> list[Found]:
    """The finds with their spans as they lay before `layer` was taken off."""
    found = _best(found) if found else found
    for group in ([f for f in found if f.rule], [f for f in found if not f.rule]):
        spans = layer.origin([(hit.start, hit.end) for hit in group]) if group else []
        for hit, (start, end) in zip(group, spans, strict=True):
            hit.start, hit.end, hit.codec = offset + start, offset + end, layer.codec
    return found


def _best(found: list[Found]) -> list[Found]:
    """One find for each occurrence."""
    if len(found) < 2:
        return found
    matches = _apart(hit for hit in found if hit.rule)
    containers = _apart(hit for hit in found if not hit.rule)
    return sorted([*matches, *containers], key=lambda hit: hit.start)


def _apart(found: Iterable[Found]) -> list[Found]:
    kept: list[Found] = []
    for hit in sorted(found, key=lambda hit: (hit.start, -hit.end)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
        elif hit.start + 1 == kept[-1].end < hit.end - 1:
            # Neighbours in base64 can share a digit.
            hit.start += 1
            kept.append(hit)
        elif _rank(hit) > _rank(kept[-1]):
            kept[-1] = hit
    return kept


def _rank(hit: Found) -> tuple[int, ...]:
    """Secrets before personal data, and a known kind before a generic one; then the longer."""
    rule, size = hit.rule, hit.end - hit.start
    if rule is None:
        return (size,)
    secret = rule.category is Category.SECRET
    # A term inside a password or an address must not leave the rest of it behind.
    whole = rule.id != "private-term"
    certain = not rule.generic and not rule.near
    prose = rule.check.startswith("prose")
    return (
        whole,
        secret,
        certain,
        not hit.torn,
        size,
        not rule.generic,
        not prose,
        bool(hit.codec),
    )
