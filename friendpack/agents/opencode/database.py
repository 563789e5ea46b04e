"""Read conversations from opencode's tables, in the form that each version imports.

Version 2 copies version 1's conversations into tables of its own, once, and leaves the old tables
to version 1. The same database holds tokens, so only the tables that are named here are read.
"""

import base64
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from friendpack import jsonio
from friendpack.agents.records import Record, table, tables

BAD_DATA = (sqlite3.Error, ValueError, TypeError, LookupError, OverflowError)
"""What a database raises that is locked, damaged, or not of the expected form."""

_LOCK_SECONDS = 2


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a database read-only, in one transaction, so that opencode changes nothing midway."""
    address = f"{path.as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, timeout=_LOCK_SECONDS, uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("BEGIN")
        yield connection


def is_unknown_form(error: Exception) -> bool:
    """Tell whether it is a missing table or column or a strange value, and not a lock or damage."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return code == sqlite3.SQLITE_ERROR


class Schema:
    """One version's tables in an open database."""

    version: int
    session_table: str
    message_table: str
    part_table: str
    message_order: str

    def __init__(self, connection: sqlite3.Connection, table_names: set[str]) -> None:
        self.connection, self.table_names = connection, table_names

    def sessions(self, is_own: Callable[[str], bool]) -> dict[str, Record]:
        """Return the rows of the conversations whose working folder is the project's, by id."""
        rows = {}
        for session, folder in self.connection.execute(
            f"SELECT id, directory FROM {self.session_table}"
        ):
            if isinstance(folder, str) and is_own(folder):
                query = f"SELECT * FROM {self.session_table} WHERE id IS ?"
                rows[str(session)] = dict(
                    self.connection.execute(query, [session]).fetchone() or {}
                )
        return rows

    def last_change(self, session: Record) -> int:
        """Return when a conversation or any part of it last changed, in milliseconds."""
        times = [session["time_updated"]]
        for name in self.table_names & {self.message_table, self.part_table}:
            query = f"SELECT max(time_updated) FROM {name} WHERE session_id = ?"
            times += self.connection.execute(query, [session["id"]]).fetchone()
        return max((time for time in times if isinstance(time, int)), default=0)

    def messages(self, session: Record, bad_rows: list[str]) -> Iterator[Record]:
        """Yield the messages. A row that cannot be decoded only adds its id to `bad_rows`."""
        query = (
            f"SELECT * FROM {self.message_table} WHERE session_id = ? ORDER BY {self.message_order}"
        )
        for row in self.connection.execute(query, [session["id"]]):
            if (data := _decoded(row["data"])) is None:
                bad_rows.append(str(row["id"]))
            else:
                yield self._message(row, data, bad_rows)

    def info(self, session: Record) -> Record:
        raise NotImplementedError

    def _message(self, row: sqlite3.Row, data: Record, bad_rows: list[str]) -> Record:
        raise NotImplementedError


class Version1(Schema):
    version = 1
    session_table, message_table, part_table = "session", "message", "part"
    message_order = "time_created, id"

    def info(self, session: Record) -> Record:
        columns = {
            "id": "id",
            "slug": "slug",
            "projectID": "project_id",
            "parentID": "parent_id",
            "directory": "directory",
            "title": "title",
            "version": "version",
        }
        info = {name: session[column] for name, column in columns.items() if session.get(column)}
        info["time"] = {"created": session["time_created"], "updated": session["time_updated"]}
        return info

    def _message(self, row: sqlite3.Row, data: Record, bad_rows: list[str]) -> Record:
        ids = {"sessionID": row["session_id"]}
        query = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
        parts = []
        for name, body in self.connection.execute(query, [row["id"]]):
            if (part := _decoded(body)) is None:
                bad_rows.append(str(name))
            else:
                parts.append(part | {"id": name} | ids | {"messageID": row["id"]})
        return {"info": data | {"id": row["id"]} | ids, "parts": parts}


class Version2(Schema):
    version = 2
    session_table, message_table, part_table = "session_v2", "session_message", "session_part"
    message_order = "seq"

    def info(self, session: Record) -> Record:
        """Describe a conversation, without its permissions or its link for sharing.

        Neither should follow it elsewhere.
        """
        tokens = {
            kind: session.get(f"tokens_{kind}") or 0 for kind in ("input", "output", "reasoning")
        }
        cache = {kind: session.get(f"tokens_cache_{kind}") or 0 for kind in ("read", "write")}
        times = {kind: session.get(f"time_{kind}") for kind in ("created", "updated", "archived")}
        info = {
            "id": session["id"],
            "projectID": session.get("project_id"),
            "parentID": session.get("parent_id"),
            "location": {"directory": session["directory"]},
            "title": session.get("title"),
            "agent": session.get("agent"),
            "model": _decoded(session.get("model")),
            "metadata": _decoded(session.get("metadata")),
            "cost": session.get("cost") or 0,
            "tokens": tokens | {"cache": cache},
            "time": _without_nulls(times),
        }
        return _without_nulls(info)

    def _message(self, row: sqlite3.Row, data: Record, bad_rows: list[str]) -> Record:
        message = {"id": row["id"], "type": row["type"]} | data
        # A reply's content lies in a table of its own until the reply is complete.
        if self.part_table in self.table_names:
            query = "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal"
            parts = [_decoded(body) for (body,) in self.connection.execute(query, [row["id"]])]
            if None in parts:
                bad_rows.append(str(row["id"]))
            if parts:
                message["content"] = tables(parts)
        if "blob_ref" in self.table_names:
            self._embed_blobs(message, row["session_id"])
        return message

    def _embed_blobs(self, message: Record, session: str) -> None:
        """With its setting `media_blob`, opencode keeps only the hash of a picture in a message."""
        query = """SELECT hash, mime, data FROM blob_ref JOIN blob USING (hash)
            WHERE session_id = ? AND message_id = ?"""
        for digest, mime, content in self.connection.execute(query, [session, message["id"]]):
            encoded = base64.b64encode(content).decode()
            for attachment in tables(message.get("files")):
                if str(attachment.get("uri")).endswith(digest):
                    del attachment["uri"]
                    attachment["data"] = encoded
            for part in tables(message.get("content")):
                for result in tables(table(part.get("state")).get("content")):
                    if str(result.get("uri")).endswith(digest):
                        result["uri"] = f"data:{mime};base64,{encoded}"


def schemas_in(connection: sqlite3.Connection) -> tuple[list[Schema], bool]:
    """Return the schemas that are understood, and whether other tables may hold conversations."""
    rows = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    names = {name for (name,) in rows}
    kinds: list[type[Schema]] = [Version2, Version1]
    known = [kind(connection, names) for kind in kinds if kind.session_table in names]
    has_later = any(re.fullmatch(r"session_v\d+", name) for name in names - {"session_v2"})
    return known, has_later or not known


def working_folders(path: Path) -> list[str]:
    """List the folders of all of a database's conversations, as far as it can be read."""
    folders = []
    with suppress(*BAD_DATA), opened(path) as connection:
        for schema in schemas_in(connection)[0]:
            rows = connection.execute(f"SELECT DISTINCT directory FROM {schema.session_table}")
            folders += [folder for (folder,) in rows if isinstance(folder, str)]
    return folders


def redundant_version(connection: sqlite3.Connection, session: str) -> int | None:
    """Name the version whose copy of a conversation adds nothing to the other version's.

    A copied message keeps its id. None means that the user went on with it in both.
    """
    newest_in_1 = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC"
    # Copying appends a `system` message about renamed tools.
    newest_in_2 = """SELECT id FROM session_message WHERE session_id = ? AND type != 'system'
        ORDER BY seq DESC"""
    for version, query, other in ((1, newest_in_1, "session_message"), (2, newest_in_2, "message")):
        try:
            newest = connection.execute(query, [session]).fetchone()
            lookup = f"SELECT 1 FROM {other} WHERE id = ?"
            if not newest or connection.execute(lookup, [newest["id"]]).fetchone():
                return version
        except sqlite3.Error:
            return None
    return None


def _decoded(data: object) -> Record | None:
    if isinstance(data, str):
        data = data.encode()
    try:
        return jsonio.loads(data, dict[str, Any]) if isinstance(data, bytes) else None
    except ValueError:
        return None


def _without_nulls(record: Record) -> Record:
    return {name: value for name, value in record.items() if value is not None}
