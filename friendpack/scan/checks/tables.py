"""Find the cells under a password column: in CSV, TSV, Markdown, a database's output and SQL."""

import re
from collections.abc import Iterator

from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.strength import (
    Grade,
    compiled,
    holds,
    is_expression,
    is_technical,
    meets_grade,
    starts,
)
from friendpack.scan.decode.escapes import Span

LONG = 50_000
"""A table of more bytes may go on past what is in view, so it cannot be redacted."""

_HEADING = (
    r"""(?i)[\s"`*\[]*(?:\w{0,20}[_ ])?(?:password|passwd|パスワード|初期パスワード)[\s"`*\]]*$"""
)
_LOGIN = r"(?i)user|name|login|\bid\b|mail|url|account|host|ユーザ|アカウント|名|メール|サービス"
_LABELS = r"[^{}=;\\<>]*$"
_RULE = r"[ |+:]*-[-|+: ]*\r?\n"
_CELL = r""" *+(?:"((?:[^"]|""){0,20000}+)"|`([^`\n]{1,200})`|([^%s"\r\n]{0,2000})) *(%s)?"""
_SQL_CELL = r"\s*+(?:N?'((?:[^'\\]|''|\\.)*+)'\s*+|(?:[^,()']|\([^()]{0,200}\)){0,200}+)([,)])"
_SQL_ROW = r"\s{0,80},?\s{0,80}\("
_NOT_A_COLUMN = r"(?i)\s*(?:primary|unique|key|constraint|foreign|index)\b"
_WIDEST_HEADING = 600
_DEFINITION_REACH = 8192


def passwords(candidate: Candidate) -> bool:
    least = Grade.CHOSEN if b"|" in candidate.lead + candidate.after(40) else Grade.WORD
    found = [
        (start, end)
        for start, end in _column(candidate)
        if _is_password(candidate.data[start:end], candidate, least)
    ]
    if found:
        candidate.others, (candidate.start, candidate.end) = found[:-1], found[-1]
    return bool(found)


def is_long(candidate: Candidate) -> bool:
    heading = candidate.start, candidate.end
    cells = list(_column(candidate))
    if not cells or cells[-1][1] - candidate.start < LONG or not passwords(candidate):
        return False
    candidate.others, (candidate.start, candidate.end) = [], heading
    return True


def _is_password(value: bytes, candidate: Candidate, least: Grade) -> bool:
    described = is_technical(value) or (is_expression(value) and b"(" in value)
    return not described and meets_grade(value, candidate.kind, least)


def _column(candidate: Candidate) -> Iterator[Span]:
    data, statement = candidate.data, candidate.value.lower()
    if statement.startswith(b"insert"):
        return _inserted(data, candidate.end, _index(_columns_of(candidate)))
    if statement.startswith(b"copy"):
        index = _index(_columns_of(candidate))
        return _rows(data, candidate.end, "\t", index) if index >= 0 else iter(())
    return _under_heading(candidate)


def _index(headings: list[bytes]) -> int:
    return next((i for i, heading in enumerate(headings) if starts(heading, _HEADING)), -1)


def _is_heading(line: bytes) -> bool:
    return starts(line, _LABELS) and holds(line, _LOGIN)


def _under_heading(candidate: Candidate) -> Iterator[Span]:
    rest, newline, _ = candidate.after(_WIDEST_HEADING).partition(b"\n")
    # In a transcript, the heading may follow the opening of a JSON string.
    before = compiled(r'": ?"').split(candidate.before(_WIDEST_HEADING))[-1]
    if b"|" in before and rest.rstrip().endswith(b"|"):
        before = before[before.index(b"|") :]  # A prompt or a speaker may stand before it.
    line = before + candidate.value + rest
    if not newline or len(line) >= _WIDEST_HEADING or not _is_heading(line):
        return
    delimiter = next((mark for mark in "|\t," if mark.encode() in line), ",")
    position = candidate.end + len(rest) + 1
    if delimiter == "|":
        if not (rule := compiled(_RULE).match(candidate.data, position, position + 2000)):
            return
        position = rule.end()
    headings = line.split(delimiter.encode())
    if (index := _index(headings)) >= 0 and len(headings) > 1:
        yield from _rows(candidate.data, position, delimiter, index)


def _rows(data: bytes, position: int, delimiter: str, index: int) -> Iterator[Span]:
    cell = compiled(_CELL % ((re.escape(delimiter),) * 2))
    while True:
        cells = []
        while match := cell.match(data, position):
            start, end = next(match.span(group) for group in (1, 2, 3) if match[group] is not None)
            cells.append((start, start + len(data[start:end].rstrip())))
            position = match.end()
            if not match[4]:
                break
        if len(cells) <= max(index, 1):
            return
        # The next heading starts a table of its own.
        texts = [data[start:end] for start, end in cells]
        line = delimiter.encode().join(texts)
        if b"from stdin;" in line.lower() or (_index(texts) >= 0 and _is_heading(line)):
            return
        yield cells[index]
        if not (line_end := compiled(r"\r?\n").match(data, position)):
            return
        position = line_end.end()


def _columns_of(candidate: Candidate) -> list[bytes]:
    """As the statement lists them, or else as the table was made just before."""
    table, bracket, listed = candidate.value.partition(b"(")
    if bracket:
        return listed.partition(b")")[0].split(b",")
    earlier = candidate.data[max(0, candidate.start - _DEFINITION_REACH) : candidate.start]
    name, _, body = earlier.lower().rpartition(b"create table")[2].partition(b"(")
    if name.split()[-1:] != table.lower().split()[2:3]:
        return []
    definitions = compiled(r"\([^()]*\)").sub(b"", body.partition(b";")[0]).split(b",")
    return [d.split()[0] for d in definitions if d.strip() and not starts(d, _NOT_A_COLUMN)]


def _inserted(data: bytes, position: int, index: int) -> Iterator[Span]:
    while index >= 0 and (row := compiled(_SQL_ROW).match(data, position)):
        position, number = row.end(), 0
        while cell := compiled(_SQL_CELL).match(data, position):
            if number == index and cell[1]:
                yield cell.span(1)
            position, number = cell.end(), number + 1
            if cell[2] == b")":
                break
