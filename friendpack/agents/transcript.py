"""Read any agent's transcript, or a plain log, as turns, holding one record in memory at a time."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import IO

from friendpack import text
from friendpack.agents.gemini.transcript import replay
from friendpack.agents.records import Record, Speaker, Turn, parse_record, spoken, table, tables
from friendpack.agents.registry import AGENTS
from friendpack.streams.compression import decompress, detect_codec, stream_of

MAX_RECORD = 24 << 20
_BLOCK = 1 << 16
_READERS: dict[str, Callable[[Record], list[Turn] | None]] = {
    name: import_module(f"friendpack.agents.{name}.transcript").turns for name in AGENTS
}
_SPEAKER = re.compile(
    r"(?:\[([^\]\n]{0,40})\] *)?(?:(user|you|ユーザー?)|friend|assistant|ai|アシスタント)[:：] ?",
    re.IGNORECASE,
)


def turns_of(record: Record) -> tuple[str, list[Turn]] | None:
    """The agent whose record it is, and what it says. None if no agent's reader knows it."""
    for agent, read in _READERS.items():
        if (turns := read(record)) is not None:
            return agent, turns
    return None


@dataclass
class Transcript:
    """Iterating fills in the rest."""

    opener: Callable[[], IO[bytes]]
    agent: str | None = None
    started: datetime | None = None
    unknown: int = 0
    """How many records were not understood, or were past MAX_RECORD."""

    def __iter__(self) -> Iterator[Turn]:
        with self._open() as file:
            head = file.read(_BLOCK)
        if not head.lstrip(codecs.BOM_UTF8 + b"\0 \t\r\n").startswith((b"{", b"[{", b"[\n")):
            self.agent = "friend"
            yield from self._plain(head)
            return
        self.unknown, seen = 0, set[str]()
        is_gemini = b'"projectHash"' in head[:1000]
        for record in replay(self._records) if is_gemini else self._records():
            self.started = self.started or _time_of(record)
            if not (found := turns_of(record)):
                self.unknown += 1
            elif found[1] and (key := str(record.get("uuid", ""))) not in seen:
                seen.update(filter(None, [key]))
                self.agent = self.agent or found[0]
                yield from found[1]

    def _open(self) -> IO[bytes]:
        with self.opener() as file:
            head = file.read(16)
        if codec := detect_codec(head):
            return decompress(self.opener(), codec)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return stream_of(line.encode() for line in _lines(self.opener(), "utf-16"))
        return self.opener()

    def _records(self) -> Iterator[Record]:
        """One that cannot be parsed is empty."""
        with self._open() as file:
            lines = iter(partial(file.readline, MAX_RECORD), b"")
            for number, line in enumerate(lines):
                if len(line) == MAX_RECORD:
                    next((rest for rest in lines if rest.endswith(b"\n")), None)
                line = line.strip(b"\0 \t\r\n,").removeprefix(codecs.BOM_UTF8)
                if line in (b"", b"]}"):
                    continue
                if not number and line in (b"{", b"["):
                    line += file.read(MAX_RECORD)
                    yield from _document(line)
                    return
                yield from _document(line + b"]}" * line.endswith(b'"messages":['))

    def _plain(self, head: bytes) -> Iterator[Turn]:
        """friend's log: a turn starts at a line that names its speaker."""
        encoding = text.encoding_of(head[: head.rfind(b"\n") + 1] or head) or "utf-8"
        speaker, lines, size = Speaker.ASSISTANT, list[str](), 0
        for line in _lines(self._open(), encoding):
            found = _SPEAKER.match(line := line.removeprefix("\ufeff"))
            if found or size > MAX_RECORD // 4:
                yield from spoken(speaker, "".join(lines))
                lines, size = [], 0
            if found:
                speaker, line = Speaker.USER if found[2] else Speaker.ASSISTANT, line[found.end() :]
                self.started = self.started or _time_of({"timestamp": found[1]})
            lines.append(line)
            size += len(line)
        yield from spoken(speaker, "".join(lines))


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(file, encoding, "replace") as decoded:
        yield from iter(partial(decoded.readline, MAX_RECORD // 4), "")


def _document(data: bytes) -> list[Record]:
    """A record, with the messages that it holds if it is a whole conversation."""
    if data.startswith(b"["):
        data = b'{"messages":%s}' % data
    record = parse_record(data) or {}
    key = "history" if "history" in record else "messages"
    if "type" in record or not isinstance(record.get(key), list):
        return [record]
    messages = tables(record.pop(key))
    return [record, *messages] if record else messages


def _time_of(record: Record) -> datetime | None:
    written = record.get("timestamp") or record.get("startTime")
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(written, str):
            return datetime.fromisoformat(written).astimezone()
        if isinstance(created := table(table(record.get("info")).get("time")).get("created"), int):
            return datetime.fromtimestamp(created / 1000).astimezone()
    return None
