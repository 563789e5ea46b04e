"""Run the rules over one window of bytes, and again under each layer that hides something."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from friendpack.finding import Category
from friendpack.scan.checks import multiline
from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.confidence import (
    Standing,
    Value,
    standing_of,
    standing_of_issued,
    standing_of_private_key,
)
from friendpack.scan.checks.file_kinds import (
    FileKind,
    is_lock_file,
    is_program,
    kind_of,
)
from friendpack.scan.checks.public_keys import is_public_key
from friendpack.scan.checks.registry import Origin
from friendpack.scan.checks.unlabelled import may_be_prefixed
from friendpack.scan.decode import base64_hex, escapes
from friendpack.scan.decode.escapes import Layer, Span, merged
from friendpack.scan.match.found import Found, without_overlaps
from friendpack.scan.match.known import Known
from friendpack.scan.match.rules import (
    ALLOW,
    BASE64,
    CONTAINER,
    ESCAPE,
    HEX,
    MAIL,
    QUOTED,
    TAR,
    TOO_DEEP,
    Prescan,
    Rule,
    Rules,
    regex,
    repeat_of,
)
from friendpack.text import UTF8_BOM

MAX_LAYERS = 8

_LINE_START = 160
"""A piece that starts within this many bytes of its line's start takes those in."""
_AROUND_ESCAPE = 200
_BESIDE = 8
"""An escape this near to a value may have cut it short."""
_LONGEST_WORD = 8192
_HEADING = 1200
"""A table's heading ends within this many bytes of its trigger."""
_MANY, _LONGEST_PATH = 500, 300
_MOST_KEPT, _LONGEST_KEPT = 8192, 4096
_REDACTED = re.compile(rb"\[REDACTED:[\w.-]{1,64}:\d+\]|REDACTED-[\w.-]{1,64}-\d+")
_WORD_END = re.compile(rb"\s|\Z")


class Search:
    """The rules as they apply to one file."""

    def __init__(
        self, rules: Rules, path: str, personal: bool, named: list[Rule], prescan: Prescan | None
    ) -> None:
        self._rules, self._prescan = rules, prescan
        self._path, self._personal, self._named = path, personal, named
        self._program = self._is_mail = False
        self._paths: dict[bytes, Found | None] = {}
        """The find in each path that has been judged, or None if it needs a look each time."""
        self._accepted = 0
        """How many matches the checks have accepted, even if their place then dismissed them."""
        self.has_markers = False
        """Whether an inline allow marker may have been met so far."""

    @cached_property
    def _kind(self) -> FileKind:
        if self._program:
            return FileKind.PROGRAM
        credentials = any(rule.credential_file for rule in self._named)
        return kind_of(self._path, credentials=credentials, context=self._personal)

    def window(self, data: bytes, codec: str | None) -> list[Found]:
        """Give the finds in one window, in order. Only containers overlap other finds."""
        self._program = self._program or is_program(data)
        found = self._scan(data, 0, named=not codec, narrow=bool(codec))
        if codec:
            layer = escapes.wide(data, codec)
            found += _lift(self._scan(layer.data, 1, named=True), layer, 0)
        return without_overlaps(found)

    def _scan(
        self, data: bytes, depth: int, *, named: bool = False, narrow: bool = False
    ) -> list[Found]:
        """`named` adds the rules for this file's name; `narrow` skips the search for UTF-16."""
        prescan = self._prescan
        if prescan is None or prescan.data is not data:
            prescan = self._rules.prescan(data, self._personal)
        wide = not narrow and b"\0" in data
        if not (prescan.met or wide or named):
            return []
        recalled: list[Found] = []
        found, suspect, signs = self._match(prescan, recalled)
        if ALLOW in signs:
            self.has_markers = True
        if named and self._named:
            found += self._by_file_name(data)
        if found:
            doubtful = (hit for hit in found if not _is_plain(data, hit))
            suspect += ((max(0, hit.start - _BESIDE), hit.end + _BESIDE) for hit in doubtful)
            if len(found) < _MANY or b"REDACTED" in data:
                found = [hit for hit in found if not _in_marker(data, hit)]
        if depth < MAX_LAYERS and (signs or suspect or wide):
            found += self._under_layers(data, depth, suspect, signs, wide)
        elif signs.keys() & {BASE64, HEX} and not found:
            found.append(_found(TOO_DEEP, data, 0, len(data)))
        return found + recalled

    def _by_file_name(self, data: bytes) -> Iterator[Found]:
        """Run the rules that hold only in a file of this name."""
        if data.startswith(UTF8_BOM):
            # Blank lines take the place of a BOM, so that the first line starts as any other does.
            data = b"\n\n\n" + data[3:]
        for rule in self._named:
            if rule.pattern:
                yield from self._confirm(rule, data, 0, len(data))

    def _under_layers(
        self, data: bytes, depth: int, suspect: list[Span], signs: dict[str, list[int]], wide: bool
    ) -> list[Found]:
        """Search again under each encoding that there are signs of, and note the containers."""
        layers: Iterable[tuple[int, Layer]] = _encoded(data, signs)
        if wide:
            layers = chain(layers, escapes.wide_stretches(data))
        if MAIL in signs:
            self._is_mail = True
        if self._is_mail and QUOTED in signs:
            layers = chain(layers, _unquoted(data, signs[QUOTED]))
        found: list[Found] = []
        for start, end in _escaped_pieces(data, suspect, signs):
            found += self._unescaped(data[start:end], start, depth)
        for offset, layer in layers:
            inner = self._scan(layer.data, depth + 1, narrow=bool(layer.codec))
            found += _lift(inner, layer, offset)
        containers = base64_hex.containers(data, signs.get(CONTAINER, []), signs.get(TAR, []))
        for (start, end), content in containers:
            found.append(Found(rule=None, start=start, end=end, value=content))
        return found

    def _unescaped(self, piece: bytes, offset: int, depth: int) -> list[Found]:
        """Conversations and histories repeat the same text, so a harmless piece is judged once."""
        harmless = self._rules.harmless_pieces
        key = (piece, depth, self._kind, self._personal, self._is_mail)
        if key in harmless:
            return []
        accepted = self._accepted
        found: list[Found] = []
        for layer in filter(None, (escapes.unescape(piece), escapes.shift_jis(piece))):
            inner = self._scan(layer.data, depth + 1, narrow=bool(layer.codec))
            found += _lift(inner, layer, offset)
        is_harmless = not found and accepted == self._accepted and not self.has_markers
        if is_harmless and len(piece) <= _LONGEST_KEPT and len(harmless) < _MOST_KEPT:
            harmless.add(key)
        return found

    def _match(
        self, prescan: Prescan, recalled: list[Found]
    ) -> tuple[list[Found], list[Span], dict[str, list[int]]]:
        """The matches, the stretches where a rule was set off, and where each layer was.

        `recalled` gets the matches that need no closer look.
        """
        found: list[Found] = []
        suspect: list[Span] = []
        wrapped: list[Found] = []
        signs: dict[str, list[int]] = {}
        data = prescan.data
        for target, ends in prescan.met:
            if isinstance(target, str):
                signs[target] = signs.get(target, []) + ends
            elif isinstance(target, Rule):
                if target.traits.in_each_record:
                    ends = self._recalled(target, data, ends, recalled)
                if target.traits.in_context:
                    ends = [end for end in ends if may_be_prefixed(data, end)]
                reach = _HEADING if target.traits.is_table else target.reach
                spans = _around(ends, target.behind, reach)
                hits = [hit for span in spans for hit in self._confirm(target, data, *span)]
                found += hits
                if target.traits.names_a_person:
                    suspect += _unexplained(target, data, ends, hits)
                elif target.traits.is_table:
                    suspect += _around(
                        _tables_to_decode(data, ends, hits), target.behind, target.reach
                    )
                elif not target.traits.in_context:  # Its pattern looks past escapes by itself.
                    suspect += spans
                if target.traits.wraps and not target.near:
                    wrapped += (hit for span in spans for hit in self._wrapped(target, data, *span))
            elif isinstance(target, Known):
                found += self._repeats(target, data, ends)
            else:
                rule, pattern = target
                found += (_found(rule, data, *span) for span in pattern.spans(data, ends))
        return found + _drop_overlapping(wrapped, found), suspect, signs

    def _wrapped(self, rule: Rule, data: bytes, start: int, stop: int) -> Iterator[Found]:
        """The tokens that go on in the next line."""
        if layer := multiline.unwrapped(data[start:stop]):
            found = _lift(list(self._confirm(rule, layer.data, 0, len(layer.data))), layer, start)
            yield from (hit for hit in found if hit.end - hit.start > len(hit.value))

    def _confirm(self, rule: Rule, data: bytes, position: int, stop: int) -> Iterator[Found]:
        """Yield the matches of a rule's pattern in a stretch that its check accepts."""
        pattern, check = regex(rule), rule.traits.accepts
        keyed = "key" in pattern.groupindex
        while match := pattern.search(data, position, stop):
            # What reaches the end of the stretch may go on, or may end differently.
            whole = pattern.match(data, match.start()) if match.end() + 4 > stop else match
            position = max(match.end(), match.start() + 1)
            if not whole:
                continue
            start, end = whole.span(whole.lastindex or 0)
            candidate = Candidate(data, whole.start(), start, end, self._kind)
            if keyed:
                candidate.key = (whole["key"] or b"").decode(errors="replace")
            is_accepted = check(candidate)
            self._accepted += 1 if is_accepted else 0
            if is_accepted and not self._is_chance(rule, candidate):
                for span in (*candidate.others, (candidate.start, candidate.end)):
                    hit = _found(rule, data, *span, candidate.key)
                    hit.standing = self._standing(rule, hit, candidate)
                    if hit.standing is not Standing.PLACEHOLDER:
                        yield hit
                position = max(candidate.end, whole.start() + 1)
            elif whole.start() < start and end - start < rule.behind:
                # The value that was turned down may hold the next key.
                position = start

    def _is_chance(self, rule: Rule, candidate: Candidate) -> bool:
        """Whether what looks like a key and its value is binary data, or a package's checksum."""
        traits = rule.traits
        if not (traits.by_name or traits.inferred):
            return False
        return is_lock_file(self._path) or candidate.is_noise(sentence=traits.inferred)

    def _standing(self, rule: Rule, hit: Found, candidate: Candidate) -> Standing:
        if rule.category is not Category.SECRET or rule.whole_file:
            return Standing.LIVE
        data, is_generic = candidate.data, rule.generic or bool(rule.near)
        value = Value(data, hit.start, hit.end, hit.key, self._path, self._kind, self._personal)
        if rule.traits.block:
            return standing_of_private_key(value)
        if is_public_key(data, hit.start, hit.end, hit.key, is_generic=is_generic):
            return Standing.PUBLIC
        if rule.traits.origin is Origin.PROVIDER:
            return standing_of_issued(value) if is_generic else Standing.LIVE
        standing = standing_of(value)
        return Standing.SAMPLE if candidate.is_doubtful and standing is Standing.LIVE else standing

    def _repeats(self, known: Known, data: bytes, ends: list[int]) -> Iterator[Found]:
        rule, size = repeat_of(known.rule, known.category, known.source), len(known.spelling)
        for end in ends:
            if known.stands_at(data, end - size, in_context=self._personal):
                yield Found(
                    rule=rule,
                    start=end - size,
                    end=end,
                    value=known.value,
                    key=known.key,
                    known=True,
                )

    def _recalled(self, rule: Rule, data: bytes, ends: list[int], found: list[Found]) -> list[int]:
        """Judge a path that is a JSON string of its own only once, and give the other triggers."""
        others = []
        for end in ends:
            start = data.rfind(b'"', max(0, end - rule.behind), end)
            if start < 0:
                others.append(end)
                continue
            path = data[start : data.find(b'"', end, end + _LONGEST_PATH) + 1]
            if path not in self._paths and len(self._paths) < _MANY:
                self._paths[path] = self._only_find(rule, path)
            if hit := self._paths.get(path):
                found.append(
                    Found(rule=rule, start=start + hit.start, end=start + hit.end, value=hit.value)
                )
            else:
                others.append(end)
        return others

    def _only_find(self, rule: Rule, path: bytes) -> Found | None:
        """Give the one find in a path, if the path is so simple that nothing can hide in it."""
        hits = list(self._confirm(rule, path, 0, len(path)))
        is_simple = path.count(b"/") > 1 and b" " not in path and not escapes.may_hide(path)
        return hits[0] if is_simple and len(hits) == 1 and b"REDACTED" not in path else None


def _found(rule: Rule, data: bytes, start: int, end: int, key: str = "") -> Found:
    escaped = escapes.inside_escape(data, start)
    return Found(rule=rule, start=start, end=end, value=data[start:end], key=key, escaped=escaped)


def _drop_overlapping(wrapped: list[Found], found: list[Found]) -> list[Found]:
    """Drop the wrapped tokens that run into another token, as in a list of them."""
    if not wrapped:
        return []
    tokens = sorted(hit.start for hit in found if hit.rule and hit.rule.traits.wraps)
    return [hit for hit in wrapped if bisect(tokens, hit.start) == bisect(tokens, hit.end - 1)]


def _in_marker(data: bytes, hit: Found) -> bool:
    """Whether it lies in a marker that redaction wrote."""
    start = data.rfind(b"REDACTED", max(0, hit.start - 80), hit.start + 9)
    marker = start >= 0 and _REDACTED.search(data, max(0, start - 1), start + 100)
    return bool(marker and marker.start() <= hit.start < marker.end())


def _around(ends: list[int], before: int, after: int) -> list[Span]:
    """Give the stretches around the triggers' ends, with those that touch joined."""
    if not ends:
        return []
    ordered = sorted(ends)
    spans: list[Span] = []
    start, stop = max(0, ordered[0] - before), ordered[0] + after
    for end in ordered:
        if end - before > stop:
            spans.append((start, stop))
            start = max(0, end - before)
        stop = end + after
    spans.append((start, stop))
    return spans


def _escaped_pieces(data: bytes, suspect: list[Span], signs: dict[str, list[int]]) -> list[Span]:
    """The stretches in which an escape or another character set may hide something."""
    around_escapes = _around(signs.get(ESCAPE, []), _AROUND_ESCAPE, _AROUND_ESCAPE)
    suspect = [span for span in suspect if escapes.may_hide(data[span[0] : span[1]])]
    return _whole_words(data, suspect + around_escapes)


def _encoded(data: bytes, signs: dict[str, list[int]]) -> Iterator[tuple[int, Layer]]:
    """Yield each decoding of the runs of base64 and hex, with its offset."""
    for kind, texts in ((BASE64, base64_hex.base64_texts), (HEX, base64_hex.hex_texts)):
        if kind in signs:
            for start, end in base64_hex.runs(data, signs[kind]):
                for layer in texts(data[start:end]):
                    yield start, layer


def _whole_words(data: bytes, spans: list[Span]) -> list[Span]:
    """Widen the spans to white space, so that no escape, character or value is cut in two."""
    widened = []
    for start, end in merged(spans):
        first = max(0, start - _LONGEST_WORD)
        line = data.rfind(b"\n", first, start) + 1
        if start - line > _LINE_START:
            line = max(line, data.rfind(b" ", first, start), first)
        after = _WORD_END.search(data, end, end + _LONGEST_WORD)
        widened.append((line, after.end() if after else end))
    return merged(widened)


def _unquoted(data: bytes, ends: list[int]) -> Iterator[tuple[int, Layer]]:
    for start, end in _whole_words(data, _around(ends, _AROUND_ESCAPE, _AROUND_ESCAPE)):
        yield start, escapes.quoted_printable(data[start:end])


def _lift(found: list[Found], layer: Layer, offset: int) -> list[Found]:
    """Move the finds' spans to where they lay before `layer` was taken off."""
    if not found:
        return found
    found = without_overlaps(found)
    matches = [hit for hit in found if hit.rule]
    containers = [hit for hit in found if not hit.rule]
    for group in (matches, containers):
        spans = layer.origin([(hit.start, hit.end) for hit in group]) if group else []
        for hit, (start, end) in zip(group, spans, strict=True):
            hit.start, hit.end, hit.codec = offset + start, offset + end, layer.codec
    return found


def _is_plain(data: bytes, hit: Found) -> bool:
    """Whether it is a name that no escape can have cut short, as in each record of a log."""
    is_name = bool(hit.rule and hit.rule.traits.names_a_person) and hit.value.isascii()
    return (
        is_name
        and data[hit.start - 1 : hit.start] in b'/ "<'
        and data[hit.end : hit.end + 1] in b'/ ">'
    )


def _unexplained(rule: Rule, data: bytes, ends: list[int], hits: list[Found]) -> list[Span]:
    """The stretches around the triggers that did not end inside a plain find."""
    plain = [hit for hit in hits if _is_plain(data, hit)]
    starts = [hit.start for hit in plain]
    unexplained = []
    for end in ends:
        at = bisect(starts, end)
        if at == 0 or plain[at - 1].end < end:
            unexplained.append(end)
    return _around(unexplained, rule.behind, rule.reach)


def _tables_to_decode(data: bytes, ends: list[int], hits: list[Found]) -> list[int]:
    """Most triggers are no table at all. One may be, if its heading or first rows hide anything."""
    if hits:
        return ends
    return [end for end in ends if escapes.may_hide(data[max(0, end - 200) : end + _HEADING])]
