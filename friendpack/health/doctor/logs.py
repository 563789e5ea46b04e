"""Find what a crash leaves in a log: zero bytes, and records that were cut off."""

import codecs
import os
from functools import partial
from typing import IO

import msgspec

from friendpack.entry import Entry, open_file
from friendpack.errors import cause
from friendpack.health.doctor import garbling
from friendpack.health.doctor.damage import unchanged_prefixes
from friendpack.health.doctor.diagnosis import Check, Diagnosis, unreadable
from friendpack.health.doctor.past import Past
from friendpack.store.store import Store
from friendpack.system import shell

_TEXT = (".log", ".jsonl", ".md", ".txt")
_LINE = 64 << 20


def flaw_in_log(entry: Entry, past: Past, store: Store) -> Diagnosis | None:
    if not entry.path.lower().endswith(_TEXT):
        return None
    try:
        with open_file(entry.disk or "") as file:
            flaw = _first_flaw(file, is_records=entry.path.lower().endswith(".jsonl"))
            # The last record may be half written only because its agent is at work.
            if not flaw or (
                flaw[1] < entry.size < os.fstat(file.fileno()).st_size and file.tell() >= entry.size
            ):
                return None
    except OSError as error:
        return unreadable(entry.path, cause(error))
    line, offset, message = flaw
    versions = past.versions.get(entry.path, [])
    kept = unchanged_prefixes(entry, versions, past)
    # A version that goes past the flaw and is no prefix of today's has that part whole.
    good = next((v for v in versions if v.entry.size > offset and v.entry.sha256 not in kept), None)
    advice = "No snapshot has that part whole. Take the line out by hand; the rest is sound."
    if good:
        words = ["friendpack", "show", store.ref_to_type(good.moment), entry.path]
        advice = f"`{shell.command_line(words)}` prints it as it was."
    return Diagnosis(
        check=Check.TORN,
        path=entry.path,
        line=line,
        message=message,
        advice=advice,
        is_damage=True,
        last_good=good.moment if good else None,
    )


def _first_flaw(file: IO[bytes], *, is_records: bool) -> tuple[int, int, str] | None:
    """Its line, its offset, and what it is."""
    if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return None
    file.seek(0)
    offset, read = 0, partial(file.readline, _LINE) if is_records else partial(file.read, 1 << 20)
    for data in iter(read, b""):
        if (zero := data.find(0)) >= 0:
            return _line_at(file, offset + zero), offset + zero, "has zero bytes in it"
        if is_records and data.strip() and not _is_record(data):
            if len(data) == _LINE:
                return None  # Too long to judge.
            return _line_at(file, offset), offset, "has a record that was cut off"
        offset += len(data)
    return None


def _is_record(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return not garbling.broken_json(line)
    return True


def _line_at(file: IO[bytes], offset: int) -> int:
    end, line = file.tell(), 1
    file.seek(0)
    while offset > 0 and (data := file.read(min(offset, 1 << 20))):
        line, offset = line + data.count(b"\n"), offset - len(data)
    file.seek(end)
    return line
