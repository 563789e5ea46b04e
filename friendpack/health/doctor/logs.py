"""Find what a crash leaves in a log: zero bytes, and records that were cut off."""

import os
from functools import partial
from typing import IO, NamedTuple

import msgspec

from friendpack import text
from friendpack.entry import Entry, failed, open_file
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Diagnosis, Symptom, unreadable
from friendpack.health.doctor.past import Past
from friendpack.health.doctor.prefixes import unchanged_prefixes
from friendpack.store.moment import Moment

_TEXT_SUFFIXES = (".log", ".jsonl", ".md", ".txt")
_LONGEST_RECORD = 64 << 20
_CHUNK = 1 << 20


class _Flaw(NamedTuple):
    symptom: Symptom
    offset: int
    line: int


def check_log(entry: Entry, past: Past) -> Diagnosis | None:
    if not entry.path.lower().endswith(_TEXT_SUFFIXES):
        return None
    try:
        with open_file(entry.disk or "") as file:
            flaw = _first_flaw(file, has_records=entry.path.lower().endswith(".jsonl"))
            if flaw is None or _is_being_written(file, entry, flaw):
                return None
    except OSError as error:
        return unreadable(failed(entry.path, error))
    last_good = _last_whole(entry, flaw, past)
    return Diagnosis(flaw.symptom, entry.path, line=flaw.line, last_good=last_good)


def _is_being_written(file: IO[bytes], entry: Entry, flaw: _Flaw) -> bool:
    """The last record may be half written only because its agent is at work."""
    has_grown = os.fstat(file.fileno()).st_size > entry.size
    return has_grown and flaw.offset < entry.size <= file.tell()


def _last_whole(entry: Entry, flaw: _Flaw, past: Past) -> Moment | None:
    """A version that goes past the flaw and is no prefix of today's has that part whole."""
    versions = past.versions.get(entry.path, [])
    prefixes = unchanged_prefixes(entry, versions, past)
    for version in versions:
        if version.entry.size > flaw.offset and version.entry.sha256 not in prefixes:
            return version.moment
    return None


def _first_flaw(file: IO[bytes], *, has_records: bool) -> _Flaw | None:
    if text.has_utf16_bom(file.read(2)):
        return None
    file.seek(0)
    read = partial(file.readline, _LONGEST_RECORD) if has_records else partial(file.read, _CHUNK)
    offset = 0
    while data := read():
        zero = data.find(0)
        if zero >= 0:
            return _Flaw(Symptom.ZERO_BYTES, offset + zero, _line_at(file, offset + zero))
        if has_records and data.strip() and not _is_record(data):
            if len(data) == _LONGEST_RECORD:
                return None  # Too long to judge.
            return _Flaw(Symptom.TORN_RECORD, offset, _line_at(file, offset))
        offset += len(data)
    return None


def _is_record(line: bytes) -> bool:
    try:
        msgspec.json.decode(text.without_bom(line), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return not garbling.broken_json(line)
    return True


def _line_at(file: IO[bytes], offset: int) -> int:
    """Return the number of the line that an offset is in, and leave the file where it was."""
    position = file.tell()
    file.seek(0)
    line, remaining = 1, offset
    while remaining > 0:
        data = file.read(min(remaining, _CHUNK))
        if not data:
            break
        line += data.count(b"\n")
        remaining -= len(data)
    file.seek(position)
    return line
