"""Take a value out of an SQLite database: its rows, its search indexes and its free pages."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from friendpack.entry import open_file
from friendpack.keep.scrub.editor import Editor
from friendpack.keep.scrub.remaining import Left
from friendpack.streams.blocks import blocks_of

COMPANIONS = ("-wal", "-journal", "-shm")
_MAGIC = b"SQLite format 3\0"
_WAIT_SECONDS = 3
_CREDENTIAL_TABLES = re.compile(r"(?i)credential|account|auth|secret")
_CREDENTIAL_COLUMNS = re.compile(r"(?i)(?:^|_)(?:secret|token|password|api_key)$")
_INDEX_PARTS = ("_data", "_idx", "_docsize", "_config", "_segments", "_segdir", "_stat")


class _Cell(NamedTuple):
    table: str
    column: str
    old: str | bytes

    @property
    def is_credential(self) -> bool:
        return bool(
            _CREDENTIAL_TABLES.search(self.table) or _CREDENTIAL_COLUMNS.search(self.column)
        )


def is_database(path: str) -> bool:
    with open_file(path) as file:
        return file.read(len(_MAGIC)) == _MAGIC


def holds_value(path: str, editor: Editor) -> bool:
    """A value that lies across two pages shows only in its row."""
    if _is_in_bytes(path, editor):
        return True
    with suppress(sqlite3.Error), closing(_connect(path, "ro")) as connection:
        return any(_cells(connection, editor))
    return False


def scrub_database(path: str, editor: Editor) -> Left | None:
    """Give the reason if the value is still there. The rows change in one transaction."""
    try:
        with closing(_connect(path, "rw")) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN IMMEDIATE")
            _update_rows(connection, editor)
            connection.execute("COMMIT")
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            kept = list(_cells(connection, editor))
    except sqlite3.Error as error:
        is_busy = error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        return Left.DATABASE_IN_USE if is_busy else Left.UNWRITABLE
    if kept:
        are_credentials = all(cell.is_credential for cell in kept)
        return Left.AGENT_SETTINGS if are_credentials else Left.SEALED_FIELD
    return Left.DATABASE_IN_USE if _is_in_bytes(path, editor) else None


def _connect(path: str, mode: str) -> sqlite3.Connection:
    address = f"{Path(path).absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
    connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
    return connection


def _update_rows(connection: sqlite3.Connection, editor: Editor) -> None:
    cells = {cell for cell in _cells(connection, editor) if not cell.is_credential}
    # A trigger would change other things, such as the time of a row's last change.
    triggers = _schema(connection, "trigger") if cells else {}
    for name in triggers:
        connection.execute(f"DROP TRIGGER {_quoted(name)}")
    for table, column, old in cells:
        kind = "TEXT" if isinstance(old, str) else "BLOB"
        name, new = _quoted(column), editor.overwriter.overwritten(_as_bytes(old))
        is_given = f"{name} = CAST(? AS {kind})"
        statement = f"UPDATE {_quoted(table)} SET {is_given} WHERE {is_given}"
        connection.execute(statement, (new, _as_bytes(old)))
    for statement in triggers.values():
        connection.execute(statement)
    for name, statement in _schema(connection, "table").items():
        if re.search(r"(?i)USING\s+fts", statement):
            _renew_index(connection, _quoted(name))


def _renew_index(connection: sqlite3.Connection, name: str) -> None:
    """A full-text index has the value as words. One with no text of its own cannot be rebuilt."""
    with suppress(sqlite3.OperationalError):
        connection.execute(f"INSERT INTO {name}({name}) VALUES ('rebuild')")


def _cells(connection: sqlite3.Connection, editor: Editor) -> Iterator[_Cell]:
    tables = _schema(connection, "table")
    virtual = {
        name for name, statement in tables.items() if re.match(r"(?i)CREATE\s+VIRT", statement)
    }
    index_parts = {name + part for name in virtual for part in _INDEX_PARTS}
    for table in tables.keys() - virtual - index_parts:
        # Generated columns are not in this list. They follow their sources.
        listed = connection.execute("SELECT name FROM pragma_table_info(?)", [table])
        columns = [name for (name,) in listed]
        query = f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(table)}"
        for row in connection.execute(query):
            for column, old in zip(columns, row, strict=True):
                if isinstance(old, str | bytes) and editor.overwriter.holds(_as_bytes(old)):
                    yield _Cell(table, column, old)


def _schema(connection: sqlite3.Connection, kind: str) -> dict[str, str]:
    query = "SELECT name, sql FROM sqlite_master WHERE type = ? AND name NOT GLOB 'sqlite_*'"
    return dict(connection.execute(query, [kind]))


def _is_in_bytes(path: str, editor: Editor) -> bool:
    for name in filter(os.path.isfile, (path, f"{path}-wal", f"{path}-journal")):
        with open_file(name) as file:
            if editor.is_in(blocks_of(file)):
                return True
    return False


def _as_bytes(cell: str | bytes) -> bytes:
    return cell.encode("utf-8", "surrogateescape") if isinstance(cell, str) else cell


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
