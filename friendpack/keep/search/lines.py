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


class Piece(NamedTuple):
    data: bytes
    ends_a_version: bool


class Line(NamedTuple):
    known_by: int
    """The size from which on a prefix of the file has it."""
    number: int
    raw: str
    shown: str
    exact: bool


@dataclass(frozen=True)
class Query:
    """Letter case and character width are ignored."""

    needle: str
    mask: Callable[[str, str], str]
    """Takes a text and its path."""

    @cached_property
    def _words(self) -> list[str]:
        return self.needle.split()

    def lines(self, pieces: Iterator[Piece], path: str) -> Iterator[Line]:
        as_turns = is_conversation(path) and ".json" in path
        number, earlier = 1, ""
        for end, block in _blocks(pieces, MAX_RECORD if as_turns else _BLOCK):
            if as_turns:
                for offset, words in self._turns(block):
                    for _, raw, shown, exact in self._matches(words, "", ""):
                        yield Line(end, number + offset, raw, shown, exact)
            else:
                for offset, raw, shown, exact in self._matches(block, earlier, path):
                    yield Line(end, number + offset, raw, shown, exact)
                earlier = (earlier + block[: block.rfind("\n") + 1])[-_MASKING_CONTEXT:]
            number += block.count("\n")

    def _has_words(self, words: str) -> bool:
        folded = text.fold(words)
        return all(word in folded for word in self._words)

    def _matches(self, block: str, earlier: str, path: str) -> Iterator[tuple[int, str, str, bool]]:
        """`earlier` is masked along with it, since a private key may have begun there."""
        lines = block.split("\n") if self._has_words(block) else []
        found = [at for at, line in enumerate(lines) if self._has_words(line)]
        shown = self.mask(earlier + block, path).split("\n")[earlier.count("\n") :] if found else []
        for at in found:
            exact = self.needle in text.fold(lines[at])
            excerpt = _excerpt(shown[at].strip(), self.needle if exact else self._words[0])
            yield at, lines[at].strip(), excerpt, exact

    def _turns(self, block: str) -> Iterator[tuple[int, str]]:
        """What each record says. One that no reader knows is searched as it is."""
        is_plain = '"' not in self.needle and "\\" not in self.needle
        for at, line in enumerate(block.split("\n")):
            if is_plain and "\\u" not in line and "\\/" not in line and not self._has_words(line):
                continue
            record = parse_record(line.strip("\0\r,").encode(errors="replace"))
            found = turns_of(record) if record else None
            yield at, "\n".join(turn.text for turn in found[1]) if found else line


def _blocks(pieces: Iterator[Piece], longest: int) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the bytes read by its end. A binary file gives none."""
    first = next(pieces, Piece(b"", False))
    head = first.data
    utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if b"\0" in head[:4096] and not utf16:
        return
    position, rest, decoder = 0, "", None
    for data, ends_a_version in chain([first], pieces):
        if decoder is None and not data.isascii():
            sample = data[:4096] if utf16 else data[: data.rfind(b"\n", 0, _BLOCK) + 1] or data
            decoder = codecs.getincrementaldecoder(text.encoding_of(sample) or "utf-8")("replace")
        position += len(data)
        block = rest + (decoder.decode(data) if decoder else data.decode()).removeprefix("\ufeff")
        whole, newline, rest = block.rpartition("\n")
        if ends_a_version or len(rest) > longest:
            # A version ends here, or the line is very long: show what there is of it.
            yield position, block
            rest = rest[-1024:] if len(rest) > longest else rest
        else:
            yield position, whole + newline


def _excerpt(line: str, needle: str) -> str:
    if len(line) <= 2 * _EXCERPT:
        return line
    start = max(0, min(text.fold(line).find(needle), len(line)) - _EXCERPT // 2)
    end = start + 2 * _EXCERPT
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
