"""opencode: one database for all projects and its tokens, of which only a project's rows are read.

Each conversation is exported to the cache, in the form that `opencode import` takes. The database
is never written: a restored conversation waits beside it to be imported.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from friendpack import atomic, jsonio
from friendpack.agents.layout import Found, Layout, Place, names_in
from friendpack.agents.profiles import Profile
from friendpack.agents.records import Record
from friendpack.bundled import cache_folder
from friendpack.context.agent_paths import CONVERSATIONS

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

_LAST_CHANGE = """SELECT max(time_updated) FROM (
    SELECT time_updated FROM message WHERE session_id = :id
    UNION ALL SELECT time_updated FROM part WHERE session_id = :id)"""
_INFO = {"id": "id", "slug": "slug", "projectID": "project_id", "parentID": "parent_id"}
_INFO |= {"directory": "directory", "title": "title", "version": "version"}


class OpencodeLayout(Layout):
    kept = r"conversations/[\w-]+\.json"
    user_wide = r"AGENTS\.md"

    def __init__(self, place: Place, profile: Profile) -> None:
        super().__init__(place, profile)
        self._database = Path(self.folder, "opencode.db")
        self._imports = self._database.with_name("friendpack-import") / _tag(place.root)
        self._exports = exports_of(place.root)

    def files(self) -> Iterator[Found]:
        exported = self._export() if self._database.is_file() else set()
        for name in set(names_in(str(self._exports))) - exported:
            atomic.discard(self._exports / name)
        for name in exported.union(names_in(str(self._imports))):
            yield "", CONVERSATIONS + name, self.disk("", name)

    def disk(self, sub: str, inner: str) -> str:
        name = inner.removeprefix(CONVERSATIONS)
        return str((self._exports if (self._exports / name).exists() else self._imports) / name)

    def resume_commands(self, disk: str) -> list[list[str]]:
        return [["opencode", "import", disk]]

    def forget(self) -> None:
        atomic.discard(self._exports)

    def _export(self) -> set[str]:
        import sqlite3

        address, names = f"{self._database.as_uri()}?mode=ro", set()
        try:
            with closing(sqlite3.connect(address, timeout=2, uri=True)) as base:
                base.row_factory = sqlite3.Row
                base.execute("BEGIN")
                folders = base.execute("SELECT DISTINCT directory FROM session").fetchall()
                for (folder,) in (row for row in folders if self.place.sub_of(row[0]) is not None):
                    for row in base.execute("SELECT * FROM session WHERE directory = ?", [folder]):
                        names.add(name := re.sub(r"[^\w-]", "_", row["id"]) + ".json")
                        self._write(base, row, self._exports / name)
        except (sqlite3.Error, IndexError, ValueError) as error:
            raise OSError(f"opencode's database cannot be read: {error}") from error
        return names

    def _write(self, base: "Connection", session: "Row", path: Path) -> None:
        (last,) = base.execute(_LAST_CHANGE, {"id": session["id"]}).fetchone()
        changed = max(last or 0, session["time_updated"]) * 10**6
        if path.exists() and path.stat().st_mtime_ns == changed:
            return
        row = dict(session)
        info = {name: row[column] for name, column in _INFO.items() if row.get(column)}
        info["time"] = {"created": row["time_created"], "updated": row["time_updated"]}
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic.writing(path, replace=True) as file:
            # A message a line, so that it can be read and searched like the other agents' logs.
            file.write(b'{"info":%s,"messages":[' % jsonio.dumps(info))
            query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
            for number, (message, data) in enumerate(base.execute(query, [row["id"]])):
                ids = {"sessionID": row["id"]}
                found = base.execute(
                    "SELECT id, data FROM part WHERE message_id = ? ORDER BY id", [message]
                )
                parts = [_data(part, body) | ids | {"messageID": message} for part, body in found]
                record = {"info": _data(message, data) | ids, "parts": parts}
                file.write(b",\n"[not number :] + jsonio.dumps(record))
            file.write(b"\n]}\n")
        os.utime(path, ns=(changed, changed))


def exports_of(root: str) -> Path:
    return cache_folder() / "opencode" / _tag(root)


def _tag(root: str) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:12]


def _data(name: str, data: str) -> Record:
    return jsonio.loads(data.encode(), dict[str, Any]) | {"id": name}


LAYOUT = OpencodeLayout
