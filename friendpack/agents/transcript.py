"""Read any agent's transcript, or a plain log, as turns, holding one record in memory at a time."""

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
    """Name the agent whose record it is, with its turns. Return None if no reader knows it."""
    for agent, read in _READERS.items():
        if (turns := read(record)) is not None:
            return agent, turns
    return None


@dataclass
class Transcript:
    """A conversation's turns. Iterating over them fills in `agent`, `started` and `unknown`."""

    opener: Callable[[], IO[bytes]]
    agent: str | None = None
    started: datetime | None = None
    unknown: int = 0
    """How many records were not understood, or were past MAX_RECORD."""

    def __iter__(self) -> Iterator[Turn]:
        with self._open() as file:
            head = file.read(_BLOCK)
        if not _starts_as_json(head):
            self.agent = "friend"
            yield from self._plain(head)
            return
        self.unknown = 0
        seen_ids: set[str] = set()
        is_gemini = b'"projectHash"' in head[:1000]
        records = replay(self._records) if is_gemini else self._records()
        for record in records:
            self.started = self.started or _time_of(record)
            understood = turns_of(record)
            if understood is None:
                self.unknown += 1
                continue
            agent, turns = understood
            record_id = str(record.get("uuid", ""))
            if not turns or record_id in seen_ids:
                continue
            if record_id:
                seen_ids.add(record_id)
            self.agent = self.agent or agent
            yield from turns

    def _open(self) -> IO[bytes]:
        with self.opener() as file:
            head = file.read(16)
        if codec := detect_codec(head):
            return decompress(self.opener(), codec)
        if text.has_utf16_bom(head):
            return stream_of(line.encode() for line in _lines(self.opener(), "utf-16"))
        return self.opener()

    def _records(self) -> Iterator[Record]:
        """Yield each record. One that cannot be parsed is empty."""
        with self._open() as file:
            lines = iter(partial(file.readline, MAX_RECORD), b"")
            for number, line in enumerate(lines):
                if len(line) == MAX_RECORD:
                    _skip_to_line_end(lines)
                line = text.without_bom(line.strip(b"\0 \t\r\n,"))
                if line in (b"", b"]}"):
                    continue
                if number == 0 and line in (b"{", b"["):  # The whole file is one document.
                    yield from _document(line + file.read(MAX_RECORD))
                    return
                if line.endswith(b'"messages":['):  # An export has a message on each later line.
                    line += b"]}"
                yield from _document(line)

    def _plain(self, head: bytes) -> Iterator[Turn]:
        """Read friend's log, in which a turn starts at a line that names its speaker."""
        whole_lines = head[: head.rfind(b"\n") + 1]
        encoding = text.encoding_of(whole_lines or head) or "utf-8"
        speaker = Speaker.ASSISTANT
        lines: list[str] = []
        size = 0
        for line in _lines(self._open(), encoding):
            line = text.without_bom(line)
            label = _SPEAKER.match(line)
            if label or size > MAX_RECORD // 4:
                yield from spoken(speaker, "".join(lines))
                lines, size = [], 0
            if label:
                time, user = label.groups()
                speaker = Speaker.USER if user else Speaker.ASSISTANT
                self.started = self.started or _time_of({"timestamp": time})
                line = line[label.end() :]
            lines.append(line)
            size += len(line)
        yield from spoken(speaker, "".join(lines))


def _starts_as_json(head: bytes) -> bool:
    return head.lstrip(text.UTF8_BOM + b"\0 \t\r\n").startswith((b"{", b"[{", b"[\n"))


def _skip_to_line_end(pieces: Iterator[bytes]) -> None:
    for piece in pieces:
        if piece.endswith(b"\n"):
            return


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(file, encoding, "replace") as decoded:
        yield from iter(partial(decoded.readline, MAX_RECORD // 4), "")


def _document(data: bytes) -> list[Record]:
    """Parse a record, and the messages that it holds if it is a whole conversation."""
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
        created = table(table(record.get("info")).get("time")).get("created")
        if isinstance(created, int):
            return datetime.fromtimestamp(created / 1000).astimezone()
    return None
