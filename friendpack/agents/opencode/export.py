"""Keep a folder of exports in step with one project's conversations in one database."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from friendpack import atomic, jsonio
from friendpack.agents.opencode import database
from friendpack.agents.opencode.database import BAD_DATA, Schema
from friendpack.agents.records import Record


@dataclass
class Failures:
    """Each is an OSError for a lock or damage, or None for a form that is not known."""

    of_database: list[OSError | None] = field(default_factory=list)
    """These may concern any project."""
    of_conversations: dict[str, OSError | None] = field(default_factory=dict)
    """The project's own, by the id of the conversation, with that of the row if only it is lost."""


def export(path: Path, is_own: Callable[[str], bool], folder: Path) -> Failures:
    """Write `v1/ID.json` and `v2/ID.json` below the folder.

    An export is deleted only when its table was read and no longer calls for it.
    """
    failures = Failures()
    try:
        with database.opened(path) as connection:
            schemas, has_unknown = database.schemas_in(connection)
            if has_unknown:
                failures.of_database.append(None)
            sessions = _sessions_of(schemas, is_own, failures)
            for session in sessions.get(1, {}).keys() & sessions.get(2, {}).keys():
                if version := database.redundant_version(connection, session):
                    del sessions[version][session]
            for schema in schemas:
                if schema.version in sessions:
                    target = folder / f"v{schema.version}"
                    _export_all(schema, sessions[schema.version], target, failures)
    except BAD_DATA as error:
        failures.of_database.append(_failure(error))
        return failures
    if not has_unknown:
        for version in {1, 2} - {schema.version for schema in schemas}:
            atomic.discard(folder / f"v{version}")
    return failures


def _sessions_of(
    schemas: list[Schema], is_own: Callable[[str], bool], failures: Failures
) -> dict[int, dict[str, Record]]:
    """Return the project's conversations by version, for the versions whose table can be read."""
    sessions = {}
    for schema in schemas:
        try:
            sessions[schema.version] = schema.sessions(is_own)
        except BAD_DATA as error:
            failures.of_database.append(_failure(error))
    return sessions


def _export_all(
    schema: Schema, sessions: dict[str, Record], folder: Path, failures: Failures
) -> None:
    named = {_plain(name): session for name, session in sessions.items()}
    for name, session in named.items():
        try:
            for row in _write(schema, session, folder / f"{name}.json"):
                failures.of_conversations[f"{name}.{_plain(row)}"] = None
        except BAD_DATA as error:
            failures.of_conversations[name] = _failure(error)
    for path in folder.glob("*.json"):
        if path.stem not in named:
            atomic.discard(path)


def _write(schema: Schema, session: Record, path: Path) -> list[str]:
    """Export a conversation unless that is up to date. Return the ids of the rows left out."""
    changed = schema.last_change(session) * 10**6
    if path.exists() and path.stat().st_mtime_ns == changed:
        return []
    bad_rows: list[str] = []
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic.writing(path, replace=True) as file:
        # A message a line, so that it can be read and searched like the other agents' logs.
        file.write(b'{"info":%s,"messages":[' % jsonio.dumps(schema.info(session)))
        separator = b"\n"
        for message in schema.messages(session, bad_rows):
            file.write(separator + jsonio.dumps(message))
            separator = b",\n"
        file.write(b"\n]}\n")
    if bad_rows:
        changed += 10**9  # So it never passes for up to date, and its gaps are named each time.
    os.utime(path, ns=(changed, changed))
    return bad_rows


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:100]


def _failure(error: Exception) -> OSError | None:
    if database.is_unknown_form(error):
        return None
    return OSError(f"opencode's database cannot be read: {error}")
