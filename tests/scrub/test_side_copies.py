"""`scrub` tells an agent's side copies from its settings and credentials."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.pasted import MASK, converse, files_holding
from tests.support.programs import fp
from tests.support.steps import TOKEN
from tests.support.trees import write_tree


@pytest.fixture(autouse=True)
def pasted(home, project):
    converse(home, project, f"Use {TOKEN} for the release")


def left_by_scrub(code):
    done = fp("scrub", "--yes", "--json")
    assert done.code == code, done
    return {Path(each["path"]).name: each["reason"] for each in done.json["remaining"]}


def test_a_side_copy_is_known_by_its_folder_whatever_its_name(home):
    theirs = ".claude/projects/-other/1/tool-results/mcp-github-1.json"
    copies = [".gemini/tmp/app/tool-outputs/mcp_config.json", ".gemini/tmp/plugins/logs.json"]
    write_tree(home, dict.fromkeys([theirs, *copies], json.dumps({"text": TOKEN})))
    assert left_by_scrub(code=3) == {"mcp-github-1.json": "other-context"}
    assert files_holding(home) == [home / theirs]


@pytest.mark.parametrize(
    ("name", "table", "column", "kept"),
    [
        ("session-store.db", "turns", "text", False),
        ("auth.db", "entries", "value", True),
        ("data.db", "credential", "value", True),
        ("data.db", "session_share", "secret", True),
        ("data.db", "hosts", "access_token", True),
    ],
)
def test_a_database_keeps_only_its_credentials(home, name, table, column, kept):
    (home / ".copilot").mkdir()
    with closing(sqlite3.connect(home / ".copilot" / name, isolation_level=None)) as connection:
        connection.execute(f"CREATE TABLE {table} ({column} TEXT)")
        connection.execute(f"INSERT INTO {table} VALUES (?)", [TOKEN])
        assert left_by_scrub(code=0) == ({name: "agent-settings"} if kept else {})
        rows = connection.execute(f"SELECT * FROM {table}").fetchall()
    assert rows == [(TOKEN if kept else MASK,)]
