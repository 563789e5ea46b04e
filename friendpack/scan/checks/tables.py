"""Find the cells under a password column: in CSV, TSV, Markdown, a database's output and SQL."""

import re
from collections.abc import Iterator

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.file_kinds import FileKind
from friendpack.scan.checks.strength import (
    Grade,
    Shape,
    is_expression,
    is_technical,
    meets_grade,
    password_shape,
)
from friendpack.scan.decode.escapes import Span

LONG = 50_000
"""A table of more bytes may go on past what is in view, so it cannot be redacted."""

_HEADING = (
    r"""(?i)[\s"`*\[~!]*(?:_\. ?)?(?:[\w-]{0,20}[_ ])?"""
    r"""(?:password|passwd|(?:初期|仮|ログイン)?パスワード)[\s"`*\]]*$"""
)
_LOGIN = r"(?i)user|name|login|\bid\b|mail|url|account|host|ユーザ|アカウント|名|メール|サービス"
_LABELS = r"[^{}=;\\<>]*$"
_RULE = r"[ |+:]*-[-|+: ]*\r?\n"
_LINE_END = r"\r\n?|\n"
# As `cat -n`, `grep -n`, a diff and agents' tools for reading print them.
_LINE_NUMBER = r"(?: {0,8}\d{1,7}(?:→|\t|[:-] ?|\| ?| {1,2})|\+(?!-))"
_ALIGNED_CELL = r"[^ ]+(?: [^ ]+)*"
_EMPTY_ROWS = r"(?:[ ,;\t]*(?:\r\n?|\n)){1,20}"
_HTML_CELL = (
    r"(?is)<(t[dh])\b[^>]{0,400}>(?:\s|<(?!/?t[dhr]\b)[^>]{1,400}>){0,40}+([^<]{0,2000})"
    r"|</(tr|table)>"
)
_CELL = r""" *+(?:"((?:[^"]|""){0,20000}+)"|`([^`\n]{1,200})`|([^%s"\r\n]{0,2000})) *(%s)?"""
_SQL_CELL = r"\s*+(?:N?'((?:[^'\\]|''|\\.)*+)'\s*+|(?:[^,()']|\([^()]{0,200}\)){0,200}+)([,)])"
_SQL_ROW = r"\s{0,80},?\s{0,80}\("
_NOT_A_COLUMN = r"(?i)\s*(?:primary|unique|key|constraint|foreign|index)\b"
_WIDEST_HEADING = 600
_DEFINITION_REACH = 8192
# Confluence and Jira, Backlog and PukiWiki, and Textile.
_WIKI_HEADING = r"^\|\||\|h$|^\|~|^\|_\."


def passwords(candidate: Candidate) -> bool:
    is_prose = holds(candidate.before(2) + candidate.after(40), r"[|<!]|^, ")
    least = Grade.CHOSEN if is_prose else Grade.WORD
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
    if starts(candidate.after(80), r"(?i)(?:\s|</\w+>)*</t[hd]>"):
        return _under_html_heading(candidate)
    rest, *later = compiled(f"({_LINE_END})").split(candidate.after(_WIDEST_HEADING), maxsplit=1)
    # In a transcript, the heading may follow the opening of a JSON string.
    before = compiled(r'": ?"|\r').split(candidate.before(_WIDEST_HEADING))[-1]
    if numbered := compiled(_LINE_NUMBER).match(before):
        before = before[numbered.end() :]
    if b"|" in before and rest.rstrip().endswith(b"|"):
        before = before[before.index(b"|") :]  # A prompt or a speaker may stand before it.
    line = before + candidate.value + rest
    if not later or len(line) >= _WIDEST_HEADING:
        return iter(())
    position = candidate.end + len(rest) + len(later[0])
    if b"!!" in line:
        return _mediawiki_rows(candidate.data, position, _index(line.split(b"!!")))
    lead = _LINE_NUMBER if numbered else ""
    delimiter = next((mark for mark in "|\t,;" if mark.encode() in line), " ")
    if delimiter == " ":
        return _aligned_rows(candidate, position, line, lead)
    if delimiter == "|":
        if rule := compiled(lead + _RULE).match(candidate.data, position, position + 2000):
            position = rule.end()
        elif not holds(line, _WIKI_HEADING):
            return iter(())
    headings = line.replace(b"||", b"|").split(delimiter.encode())
    index = _index(headings)
    if index < 0 or len(headings) < 2 or not starts(b"".join(headings), _LABELS):
        return iter(())
    # With no column for the user, or with spaces, it may be a sentence: the rows must match it.
    is_sure = holds(line, _LOGIN) and delimiter != ";" and not (delimiter == "," and b", " in line)
    if not is_sure and (
        candidate.kind is FileKind.CODE
        or any(h.count(b" ") > 3 for h in map(bytes.strip, headings))
    ):
        return iter(())
    width = len(headings)
    rows = _rows(candidate.data, position, delimiter, index, width, lead, exactly=not is_sure)
    if holds(line, _LOGIN):
        return rows
    return (span for span in rows if password_shape(candidate.data[slice(*span)]) >= Shape.LIKELY)


def _aligned_rows(candidate: Candidate, position: int, heading: bytes, lead: str) -> Iterator[Span]:
    """The columns are set apart by runs of spaces, as many programs print them."""
    headings = compiled(_ALIGNED_CELL).findall(heading)
    index = _index(headings)
    if (
        index < 0
        or len(headings) < 2
        or not _is_heading(heading)
        or candidate.kind is FileKind.CODE
    ):
        return
    data = candidate.data
    if rule := compiled(lead + r"[ =+]*[-=][-= +]*\r?\n").match(data, position):
        position = rule.end()
    while row := compiled(lead + r'([^\r\n"]{1,2000})(?:\r?\n)?').match(data, position):
        cells = list(compiled(_ALIGNED_CELL).finditer(data, *row.span(1)))
        if len(cells) != len(headings):
            return
        if password_shape(cells[index][0]) >= Shape.LIKELY:
            yield cells[index].span()
        position = row.end()


def _under_html_heading(candidate: Candidate) -> Iterator[Span]:
    data = candidate.data
    earliest = max(0, candidate.start - _DEFINITION_REACH)
    row = data[earliest : candidate.start].lower().rfind(b"<tr")
    index, column, in_heading = -1, 0, True
    for cell in compiled(_HTML_CELL).finditer(data, earliest + row) if row >= 0 else ():
        if cell[3]:
            if index < 0 or cell[3].lower() == b"table":
                return
            column, in_heading = 0, False
            continue
        if starts(cell[2], _HEADING):
            if not in_heading:
                return
            index = column
        elif column == index and not in_heading:
            yield cell.start(2), cell.start(2) + len(cell[2].rstrip())
        column += 1


def _mediawiki_rows(data: bytes, position: int, index: int) -> Iterator[Span]:
    while index >= 0 and (row := compiled(r"\|-.*\n\|(.*)\n").match(data, position)):
        cells = list(
            compiled(r" *((?:[^|\r]|\|(?!\|))*?) *(?:\|\||\r?$)").finditer(data, *row.span(1))
        )
        yield from (cell.span(1) for cell in cells[index : index + 1])
        position = row.end()


def _rows(
    data: bytes,
    position: int,
    delimiter: str,
    index: int,
    width: int = 0,
    lead: str = "",
    *,
    exactly: bool = False,
) -> Iterator[Span]:
    """With `exactly`, and in any case after an empty row, a row must have `width` cells.

    `lead` matches what stands before each row, and is no part of it.
    """
    cell = compiled(_CELL % ((re.escape(delimiter),) * 2))
    while True:
        cells = []
        if empty := compiled(_EMPTY_ROWS).match(data, position):
            position = empty.end()
        if number := compiled(lead).match(data, position):
            position = number.end()
        while match := cell.match(data, position):
            start, end = next(match.span(group) for group in (1, 2, 3) if match[group] is not None)
            cells.append((start, start + len(data[start:end].rstrip())))
            position = match.end()
            if not match[4]:
                break
        if len(cells) <= max(index, 1) or ((exactly or empty) and len(cells) != width):
            return
        # The next heading starts a table of its own.
        texts = [data[start:end] for start, end in cells]
        line = delimiter.encode().join(texts)
        if b"from stdin;" in line.lower() or (_index(texts) >= 0 and _is_heading(line)):
            return
        yield cells[index]
        if not (line_end := compiled(_LINE_END).match(data, position)):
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
