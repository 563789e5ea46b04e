"""The pieces of an audit that any process can do: a file on disk, or a range of a huge one."""

import os
import re
import stat
from collections import Counter
from itertools import pairwise
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from friendpack.context.catalogue import ContextRule, opens_like_context
from friendpack.entry import OPEN_GUARDS, Entry, Progress, open_file
from friendpack.finding import Finding
from friendpack.scan.classify import FileResult
from friendpack.scan.containers.content import IN_MEMORY, Content
from friendpack.scan.containers.office import is_office_xml
from friendpack.scan.containers.sniff import reader_for
from friendpack.scan.containers.streams import Unlock
from friendpack.scan.location import Location, Problem
from friendpack.scan.match.rules import MARK, Prescan, Rules
from friendpack.scan.match.stream import has_no_triggers
from friendpack.scan.unwrap import MAX_FINDINGS, Unwrapper, signature_of, squeezed
from friendpack.text import has_utf16_bom

RANGE = 4 << 20
OVERLAP = 128 << 10
"""How much is read on either side of a range: more than any value with what introduces it."""

_FEWEST_FINDINGS = 2000
_FLAGS = os.O_RDONLY | OPEN_GUARDS | getattr(os, "O_BINARY", 0)
# No run of base64 or hex, folded or not, and no UTF-16 text has such a place.
_SAFE_CUT = re.compile(rb"[!-~][!-~][ ,;(][!-\[\]-~]")


class Task(Struct, frozen=True, gc=False):
    number: int
    """The number of its file, which all the ranges of that file share."""
    disk: str
    file_size: int
    location: Location
    span: range | None = None
    """None for the whole file."""
    signature: ContextRule | None = None
    """For a range, the class that the ends of its file show."""
    offset: int | None = None
    """If `disk` is a framed archive, where the file is in it."""

    def open(self) -> IO[bytes]:
        if self.offset is None:
            return open_file(self.disk)
        from friendpack.archive.read.random_access import open_at

        return open_at(self.disk, self.offset, self.file_size)

    @property
    def size(self) -> int:
        return len(self.span) if self.span else self.file_size


class TaskResult(Struct, frozen=True):
    task: Task
    result: FileResult
    newlines: int = 0
    """In a range."""
    newlines_in_lead: int = 0
    """In the overlap before a range. Its findings count their lines from that overlap's start."""


def perform(
    tasks: list[Task], rules: Rules, unlock: Unlock | None, progress: Progress | None
) -> list[TaskResult]:
    """Do the tasks. A small file in which there is nothing at all has no result.

    Small plain files pass each step together, which keeps that step in the CPU's cache.
    """
    plain: list[tuple[Task, Content]] = []
    others: list[Task] = []
    contents = [_small(task) for task in tasks]
    for task, content in zip(tasks, contents, strict=True):
        if content and not _is_container(content, task.location):
            plain.append((task, content))
        else:
            others.append(task)
    prescans = [
        rules.prescan(squeezed(content.head), task.location.wants_personal)
        for task, content in plain
    ]
    results = []
    for (task, content), prescan in zip(plain, prescans, strict=True):
        if result := _plain(content, prescan, task.location, rules):
            results.append(TaskResult(task, result))
    if progress:
        progress(sum(task.file_size for task, _ in plain))
    return results + [_perform_one(task, rules, unlock, progress) for task in others]


def _is_container(content: Content, here: Location) -> bool:
    return bool(reader_for(content)) or (here.depth > 0 and is_office_xml(content.head))


def _plain(content: Content, prescan: Prescan, here: Location, rules: Rules) -> FileResult | None:
    untriggered = has_no_triggers(prescan, rules, here.name)
    signature = signature_of(content, here) if _may_be_context(content, prescan) else None
    if signature and not here.wants_personal:
        prescan = rules.prescan(prescan.data, personal=True)
        here = replace(here, personal=True)
    elif untriggered:
        return FileResult([], signature) if signature else None
    return FileResult(Unwrapper(rules).excerpt(prescan, here, range(len(prescan.data))), signature)


def _may_be_context(content: Content, prescan: Prescan) -> bool:
    """Whether a content rule could match: by how the file opens, by a mark, or once decoded."""
    if opens_like_context(content.head) or has_utf16_bom(content.head):
        return True
    return any(target == MARK for target, _ends in prescan.met)


def _small(task: Task) -> Content | None:
    """Read a small file whole. None means that it is large, or is not as it was listed."""
    if task.span or task.file_size > IN_MEMORY:
        return None
    try:
        if task.offset is not None:
            from friendpack.archive.read.random_access import read_at

            return Content(read_at(task.disk, task.offset, task.file_size))
        descriptor = os.open(task.disk, _FLAGS)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size != task.file_size:
                return None
            data = os.read(descriptor, task.file_size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return Content(data) if len(data) == task.file_size else None


def _perform_one(
    task: Task, rules: Rules, unlock: Unlock | None, progress: Progress | None
) -> TaskResult:
    if task.span is None:
        entry = Entry(task.location.path, size=task.file_size, disk=task.disk, offset=task.offset)
        unwrapper = Unwrapper(rules, unlock, progress)
        return TaskResult(task, unwrapper.file(entry, lambda _: task.open(), task.location))
    try:
        return _range(task, task.span, rules)
    except OSError as error:
        return failed(task, error)
    finally:
        if progress:
            progress(task.size)


def failed(task: Task, problem: Problem) -> TaskResult:
    return TaskResult(task, FileResult([task.location.unread(problem)], task.signature))


def split(task: Task, audited: int = 0) -> list[Task]:
    """Cut a huge plain text into ranges, leaving out most of what was `audited` before.

    Anything else stays whole.
    """
    whole = [task]
    size = _range_size(task)
    resumes = audited > 2 * OVERLAP
    if task.file_size < 2 * RANGE and not resumes:
        return whole
    try:
        with task.open() as file:
            content = Content.of_file(file, task.disk, task.file_size)
            if b"\0" in content.head or reader_for(content):
                return whole
            start = (_cut(file, audited - 2 * OVERLAP) or 0) if resumes else 0
            places = range(start + size, task.file_size - OVERLAP, size)
            cuts = [_cut(file, near) for near in places]
            edges = [start, *filter(None, cuts), file.seek(0, os.SEEK_END)]
    except OSError:
        return whole
    spans = [range(*pair) for pair in pairwise(edges)]
    if not all(0 < len(span) <= size + 2 * RANGE for span in spans):
        return whole
    signature = signature_of(content, task.location)
    here = replace(task.location, personal=True) if signature else task.location
    return [replace(task, location=here, span=span, signature=signature) for span in spans]


def _range_size(task: Task) -> int:
    """Short ranges keep every process busy to the end, but each cut has its overlap read again."""
    if task.offset is not None:
        # In an archive, the frame at each cut is decoded three times.
        return 6 * RANGE
    return 2 * RANGE if task.file_size > 32 * RANGE else RANGE


def joined(pieces: list[TaskResult]) -> dict[int, FileResult]:
    """Give each file's result by its number, with lines counted from the file's start.

    If its start was not read, its findings have no lines.
    """
    results: dict[int, FileResult] = {}
    lines_before: Counter[int] = Counter()
    uncounted = set()
    for piece in sorted(pieces, key=lambda piece: piece.task.span.start if piece.task.span else 0):
        number = piece.task.number
        if number in results:
            lines = lines_before[number] - piece.newlines_in_lead
            results[number].findings.extend(_moved(piece.result.findings, lines))
        else:
            results[number] = piece.result
            if piece.task.span and piece.task.span.start:
                uncounted.add(number)
        lines_before[number] += piece.newlines
    for number in uncounted:
        findings = results[number].findings
        findings[:] = [replace(finding, line=None) for finding in findings]
    return results


def _moved(findings: list[Finding], lines: int) -> list[Finding]:
    return [
        replace(finding, line=finding.line + lines) if finding.line else finding
        for finding in findings
    ]


def _cut(file: IO[bytes], near: int) -> int | None:
    file.seek(near)
    match = _SAFE_CUT.search(file.read(OVERLAP))
    return near + match.end() - 1 if match else None


def _range(task: Task, span: range, rules: Rules) -> TaskResult:
    """Read one range with the overlap around it, and keep what starts in the range itself."""
    lead = min(span.start, OVERLAP)
    with task.open() as file:
        file.seek(span.start - lead)
        data = file.read(lead + len(span) + OVERLAP)
    own = range(lead, lead + len(span))
    share = max(_FEWEST_FINDINGS, MAX_FINDINGS * len(span) // task.file_size)
    unwrapper = Unwrapper(rules, most_findings=share)
    prescan = rules.prescan(data, task.location.wants_personal)
    newlines_in_lead = data.count(b"\n", 0, lead)
    findings = unwrapper.excerpt(prescan, task.location, own)
    # The lines are counted up to the last hit, which may lie on either side of the range's end.
    offset, line = unwrapper.last_line
    newlines = line - 1 + data.count(b"\n", offset, own.stop) - data.count(b"\n", own.stop, offset)
    result = FileResult(findings, task.signature)
    return TaskResult(task, result, newlines - newlines_in_lead, newlines_in_lead)
