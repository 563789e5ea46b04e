"""Find the lines of one file or conversation that hold a text or all its words."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from friendpack import text
from friendpack.agents.records import parse_record
from friendpack.agents.transcript import MAX_RECORD, turns_of
from friendpack.context.agent_paths import is_conversation

_BLOCK = 1 << 20
_EXCERPT = 100
_MASKING_CONTEXT = 8192
_SAMPLE = 4096
_OVERLAP = 1024


class Piece(NamedTuple):
    data: bytes
    ends_a_version: bool


class Line(NamedTuple):
    known_by: int
    """Every version that is a prefix of the file, and at least this long, has the line."""
    number: int
    raw: str
    shown: str
    exact: bool


class _Hit(NamedTuple):
    """A matching line of a block, in which `offset` counts lines."""

    offset: int
    raw: str
    shown: str
    exact: bool


@dataclass(frozen=True)
class Query:
    """A text to search for. Letter case and character width are ignored."""

    needle: str
    mask: Callable[[str, str], str]
    """Takes a text and its path."""

    @cached_property
    def _words(self) -> list[str]:
        return self.needle.split()

    def lines(self, pieces: Iterator[Piece], path: str) -> Iterator[Line]:
        """Yield the lines that have all the words."""
        if is_conversation(path) and ".json" in path:
            return self._conversation_lines(pieces)
        return self._file_lines(pieces, path)

    def _conversation_lines(self, pieces: Iterator[Piece]) -> Iterator[Line]:
        """Each line has the number of the record in which it is said."""
        number = 1
        for end, block in _blocks(pieces, MAX_RECORD):
            for offset, said in self._records(block):
                for hit in self._hits(said, earlier="", path=""):
                    yield Line(end, number + offset, hit.raw, hit.shown, hit.exact)
            number += block.count("\n")

    def _file_lines(self, pieces: Iterator[Piece], path: str) -> Iterator[Line]:
        number = 1
        earlier = ""
        for end, block in _blocks(pieces, _BLOCK):
            for hit in self._hits(block, earlier, path):
                yield Line(end, number + hit.offset, hit.raw, hit.shown, hit.exact)
            whole_lines = block[: block.rfind("\n") + 1]
            earlier = (earlier + whole_lines)[-_MASKING_CONTEXT:]
            number += block.count("\n")

    def _has_words(self, words: str) -> bool:
        folded = text.fold(words)
        return all(word in folded for word in self._words)

    def _hits(self, block: str, earlier: str, path: str) -> Iterator[_Hit]:
        """`earlier` is masked along with the block, since a private key may have begun there."""
        if not self._has_words(block):
            return
        lines = block.split("\n")
        offsets = [offset for offset, line in enumerate(lines) if self._has_words(line)]
        if not offsets:
            return
        masked_lines = self.mask(earlier + block, path).split("\n")[earlier.count("\n") :]
        for offset in offsets:
            exact = self.needle in text.fold(lines[offset])
            sought = self.needle if exact else self._words[0]
            excerpt = _excerpt(masked_lines[offset].strip(), sought)
            yield _Hit(offset, lines[offset].strip(), excerpt, exact)

    def _records(self, block: str) -> Iterator[tuple[int, str]]:
        """Yield what each record says. One that no reader knows is searched as it is."""
        needs_no_escape = '"' not in self.needle and "\\" not in self.needle
        for offset, line in enumerate(block.split("\n")):
            # Where no escape can hide the words, a record that lacks them need not be parsed.
            is_literal = needs_no_escape and "\\u" not in line and "\\/" not in line
            if is_literal and not self._has_words(line):
                continue
            record = parse_record(line.strip("\0\r,").encode(errors="replace"))
            understood = turns_of(record) if record else None
            if understood:
                turns = understood[1]
                yield offset, "\n".join(turn.text for turn in turns)
            else:
                yield offset, line


def _blocks(pieces: Iterator[Piece], longest: int) -> Iterator[tuple[int, str]]:
    """Yield runs of whole lines, each with the bytes read by its end. A binary file gives none."""
    first = next(pieces, Piece(b"", False))
    is_utf16 = text.has_utf16_bom(first.data)
    if b"\0" in first.data[:_SAMPLE] and not is_utf16:
        return
    position = 0
    unfinished_line = ""
    decoder = None
    for data, ends_a_version in chain([first], pieces):
        if decoder is None and not text.is_ascii(data):
            decoder = _decoder_for(data, is_utf16=is_utf16)
        position += len(data)
        decoded = decoder.decode(data) if decoder else data.decode()
        block = unfinished_line + text.without_bom(decoded)
        whole_lines, newline, unfinished_line = block.rpartition("\n")
        is_too_long = len(unfinished_line) > longest
        if ends_a_version or is_too_long:
            # A version ends here, or the line is very long: show what there is of it.
            yield position, block
        else:
            yield position, whole_lines + newline
        if is_too_long:
            unfinished_line = unfinished_line[-_OVERLAP:]


def _decoder_for(data: bytes, *, is_utf16: bool) -> codecs.IncrementalDecoder:
    """Guess the encoding from the start of the data, in whole lines if it has any."""
    whole_lines = data[: data.rfind(b"\n", 0, _BLOCK) + 1]
    sample = data[:_SAMPLE] if is_utf16 else (whole_lines or data)
    return codecs.getincrementaldecoder(text.encoding_of(sample) or "utf-8")("replace")


def _excerpt(line: str, needle: str) -> str:
    """Cut a long line down to the part around the needle."""
    if len(line) <= 2 * _EXCERPT:
        return line
    # Folding may lengthen the line.
    needle_start = min(text.fold(line).find(needle), len(line))
    start = max(0, needle_start - _EXCERPT // 2)
    end = start + 2 * _EXCERPT
    before = "…" if start else ""
    after = "…" if end < len(line) else ""
    return before + line[start:end] + after
