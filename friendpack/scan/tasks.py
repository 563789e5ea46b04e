"""The pieces of an audit that any process can do: a file on disk, or a range of a huge one."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import IO, NamedTuple

from msgspec.structs import replace

from friendpack.entry import OPEN_GUARDS, Entry, Progress, open_file
from friendpack.finding import Finding
from friendpack.scan.census import Outcome
from friendpack.scan.containers.content import IN_MEMORY, Content
from friendpack.scan.containers.kinds import reader_for
from friendpack.scan.containers.streams import Unlock
from friendpack.scan.detect import is_blameless
from friendpack.scan.reading import MAX_FINDINGS, Reading, signature_of, squeezed
from friendpack.scan.rules import Glance, Rules
from friendpack.scan.spot import Spot

RANGE = 8 << 20
OVERLAP = 128 << 10
"""How much is read on either side of a range: more than any value with what introduces it."""

_FEWEST_FINDINGS = 2000
_FLAGS = os.O_RDONLY | OPEN_GUARDS | getattr(os, "O_BINARY", 0)
# No run of base64 or hex, folded or not, and no UTF-16 text has such a spot.
_SAFE_CUT = re.compile(rb"[!-~][!-~][ ,;(][!-\[\]-~]")


class Task(NamedTuple):
    entry: Entry
    spot: Spot
    span: range | None = None
    """None for the whole file."""

    @property
    def size(self) -> int:
        return len(self.span) if self.span else self.entry.size


class Done(NamedTuple):
    outcome: Outcome
    newlines: int = 0
    """In a range, whose findings count their lines from its start."""


def perform(
    tasks: list[Task], rules: Rules, unlock: Unlock | None, progress: Progress | None
) -> Iterator[Done]:
    """Small plain files pass each step together, which keeps that step in the CPU's cache."""
    small = [None if task.span else _small(task.entry) for task in tasks]
    held = {at: content for at, content in enumerate(small) if content and not reader_for(content)}
    glances = {
        at: rules.glance(squeezed(content.head), tasks[at].spot.wants_personal)
        for at, content in held.items()
    }
    for at, task in enumerate(tasks):
        if at not in held:
            yield _perform_one(task, rules, unlock, progress)
            continue
        yield Done(_plain(held[at], glances[at], task.spot, rules))
        if progress:
            progress(task.size)


def _plain(content: Content, glance: Glance, spot: Spot, rules: Rules) -> Outcome:
    blameless = is_blameless(glance, rules, spot.name)
    signature = signature_of(content, spot, marked=not blameless)
    if signature and not spot.wants_personal:
        glance, spot = rules.glance(glance.data, personal=True), spot._replace(personal=True)
    elif blameless:
        return Outcome([], signature)
    return Outcome(Reading(rules).excerpt(glance, spot, range(len(glance.data))), signature)


def _small(entry: Entry) -> Content | None:
    """None if it is large, or if anything about it is not as listed."""
    if entry.size > IN_MEMORY:
        return None
    with suppress(OSError):
        descriptor = os.open(entry.disk or "", _FLAGS)
        try:
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and status.st_size == entry.size:
                data = os.read(descriptor, entry.size + 1)
                return Content(data) if len(data) == entry.size else None
        finally:
            os.close(descriptor)
    return None


def _perform_one(
    task: Task, rules: Rules, unlock: Unlock | None, progress: Progress | None
) -> Done:
    if task.span is None:
        return Done(Reading(rules, unlock, progress).file(task.entry, _open, task.spot))
    try:
        return _range(task, task.span, rules)
    except OSError as error:
        return Done(Outcome([task.spot.unread(error)]))
    finally:
        if progress:
            progress(task.size)


def split(task: Task) -> tuple[list[Task], Outcome]:
    """A huge plain text as ranges, with what its two ends show. Anything else stays whole."""
    entry, whole = task.entry, ([task], Outcome([]))
    if entry.size < 2 * RANGE:
        return whole
    try:
        with _open(entry) as file:
            content = Content.of_file(file, entry.disk or "", entry.size)
            if b"\0" in content.head or reader_for(content):
                return whole
            cuts = [_cut(file, near) for near in range(RANGE, entry.size - OVERLAP, RANGE)]
            edges = [0, *filter(None, cuts), file.seek(0, 2)]
    except OSError:
        return whole
    spans = [range(*pair) for pair in pairwise(edges)]
    if not all(0 < len(span) <= 3 * RANGE for span in spans):
        return whole
    signature = signature_of(content, task.spot)
    spot = task.spot._replace(personal=True) if signature else task.spot
    return [Task(entry, spot, span) for span in spans], Outcome([], signature)


def joined(pieces: list[Done]) -> list[Finding]:
    """The findings of a file's ranges, in order, with their lines counted from the file's start."""
    findings, before = [], 0
    for (found, _), newlines in pieces:
        findings += [replace(one, line=one.line + before) if one.line else one for one in found]
        before += newlines
    return findings


def _open(entry: Entry) -> IO[bytes]:
    return open_file(entry.disk or "")


def _cut(file: IO[bytes], near: int) -> int | None:
    file.seek(near)
    match = _SAFE_CUT.search(file.read(OVERLAP))
    return near + match.end() - 1 if match else None


def _range(task: Task, span: range, rules: Rules) -> Done:
    lead = min(span.start, OVERLAP)
    with _open(task.entry) as file:
        file.seek(span.start - lead)
        data = file.read(lead + len(span) + OVERLAP)
    share = max(_FEWEST_FINDINGS, MAX_FINDINGS * len(span) // task.entry.size)
    own = range(lead, lead + len(span))
    reading = Reading(rules, most_findings=share)
    found = reading.excerpt(rules.glance(data, task.spot.wants_personal), task.spot, own)
    skipped = data.count(b"\n", 0, lead)
    found = [replace(one, line=one.line - skipped) if one.line else one for one in found]
    offset, line = reading.last_line
    newlines = line - 1 + data.count(b"\n", offset, own.stop) - data.count(b"\n", own.stop, offset)
    return Done(Outcome(found), newlines - skipped)
