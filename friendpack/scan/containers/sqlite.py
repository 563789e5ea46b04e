"""SQLite databases and their write-ahead logs: live rows, then whatever else the pages hold."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from friendpack.context.catalogue import HEAD, context_content
from friendpack.errors import DamagedError, LimitError
from friendpack.language import _
from friendpack.scan.containers.content import Content, Effort, Part, PartKind, Parts
from friendpack.scan.containers.sniff import reader_for
from friendpack.scan.containers.sqlite_pages import MAX_VALUE, Pages
from friendpack.streams.compression import CHUNK, Slice

_IN_MEMORY = 32 << 20
_SMALLEST_CONTAINER, _SMALLEST_TRANSCRIPT = 20, 60
_EFFORT_PER_VALUE = 100
# Views, virtual tables and computed columns store nothing, and reading them runs code. A virtual
# table has no root page, and `hidden` is 2 for a column that is computed when it is read.
_STORED_TABLES_SQL = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
_STORED_COLUMNS_SQL = "SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 2"

Row = Iterable[tuple[bytes, object]]


def parts(content: Content) -> Parts:
    file = content.file()
    pages = Pages(file, content.taken)
    # Without the library, the pages give the same values, though not their tables and columns.
    by_table = not pages.is_log and (content.disk is not None or content.taken <= _IN_MEMORY)
    failure = None
    if by_table:
        try:
            yield from _tables(content)
        except (sqlite3.Error, UnicodeError) as error:
            failure, by_table = error, False
    if by_table:
        kind, place = PartKind.RESIDUE, "free pages"
    elif pages.is_log:
        kind, place = PartKind.RESIDUE, "write-ahead log"
    else:
        kind = PartKind.RESIDUE if failure else PartKind.TEXT
        place = "database pages"
    records = pages.records(only_free=by_table)
    rows = ([(b"", value) for value in record] for record in records)
    yield from _rows(kind, place, rows, numbered=False)
    yield Part(PartKind.RESIDUE, place if pages.is_log else "raw pages", pages.joined())
    if pages.end < content.taken:
        yield Part(PartKind.INSIDE, "trailing data", Slice(file, pages.end, content.taken))
    if isinstance(failure, sqlite3.DataError):
        message = _("a value is past the limit of {size} MiB").format(size=MAX_VALUE >> 20)
        raise LimitError(message, "")
    if failure or pages.is_cut:
        raise DamagedError(_("the SQLite database is cut short or corrupt"))


def _connect(content: Content) -> sqlite3.Connection:
    if content.disk and not content.whole:
        # `immutable` takes no lock and makes no -wal or -shm file.
        uri = Path(content.disk).absolute().as_uri()
        return sqlite3.connect(f"{uri}?mode=ro&immutable=1", uri=True)
    image = bytearray(content.file().read())
    image[18:20] = b"\1\1"  # A database in memory cannot be in WAL mode.
    database = sqlite3.connect(":memory:")
    database.deserialize(image)
    return database


def _tables(content: Content) -> Parts:
    with closing(_connect(content)) as database:
        database.text_factory = bytes
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE)
        database.execute("PRAGMA trusted_schema = OFF")
        schema = database.execute("SELECT sql FROM sqlite_master WHERE type = 'table'").fetchall()
        yield Part(
            PartKind.EVIDENCE, "", [b"SQLite schema\n", *(sql + b"\n" for (sql,) in schema if sql)]
        )
        for (table,) in database.execute(_STORED_TABLES_SQL).fetchall():
            columns = [name for (name,) in database.execute(_STORED_COLUMNS_SQL, [table.decode()])]
            query = f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(table)} NOT INDEXED"
            rows = (_labelled(columns, row) for row in database.execute(query))
            yield from _rows(PartKind.TEXT, f"table {table.decode()}", rows, numbered=True)


def _quoted(name: bytes) -> str:
    return '"' + name.decode().replace('"', '""') + '"'


def _labelled(columns: list[bytes], row: tuple[object, ...]) -> Iterator[tuple[bytes, object]]:
    """Yield each value with its column's name or, in a table of settings, with its key."""
    key = b""
    for column, value in zip(columns, row, strict=True):
        if column.lower() in (b"key", b"name") and isinstance(value, bytes) and len(value) < 80:
            key = value
            yield b"", value
        elif key and column.lower() == b"value":
            yield key, value
        else:
            yield column, value


def _rows(kind: PartKind, place: str, rows: Iterable[Row], *, numbered: bool) -> Parts:
    """Yield rows as lines of `column: value`, many to a part.

    A container in a value is a part of its own.
    """
    text = bytearray()
    starts: list[int] = []  # Where each row starts in `text`.
    first_row, values = 1, 0
    is_context = False

    def where(number: int) -> str:
        return f"{place}, row {number}" if numbered else place

    def locate(offset: int) -> str:
        return where(first_row + bisect_right(starts, offset) - 1)

    def batch() -> Parts:
        yield Effort(values * _EFFORT_PER_VALUE)
        yield Part(kind, place, [bytes(text)], locate=locate)

    for number, row in enumerate(rows, 1):
        starts.append(len(text))
        for label, value in row:
            values += 1
            if isinstance(value, int) and value >= 10**9:
                value = b"%d" % value
            if not isinstance(value, bytes):
                continue
            if not is_context and len(value) >= _SMALLEST_TRANSCRIPT and _is_context(value):
                is_context = True
                yield Part(PartKind.EVIDENCE, "", [value])
            if _is_container(value):
                yield Part(PartKind.INSIDE, where(number), [value])
            else:
                text += b"%s: %s\n" % (label, value) if label else value + b"\n"
        if len(text) >= CHUNK or values >= CHUNK:
            yield from batch()
            text, starts = bytearray(), []
            first_row, values = number + 1, 0
    yield from batch()


def _is_container(value: bytes) -> bool:
    return len(value) >= _SMALLEST_CONTAINER and reader_for(Content(value)) is not None


def _is_context(value: bytes) -> bool:
    return (b"\n" in value or b'"' in value) and context_content("", value[:HEAD]) is not None
