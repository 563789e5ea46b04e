"""opencode's two versions: hand-built databases, and the plugin in node."""

import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from friendpack.agents import opencode
from friendpack.agents.layout import Place, layout_of
from friendpack.agents.profile import Profile
from friendpack.agents.registry import AGENTS
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok, run
from tests.support.steps import snapshot

TIMES = "time_created DEFAULT 1777600000000, time_updated DEFAULT 1777600000000"
TABLES = {
    1: {
        "session": "id, directory",
        "message": "id, session_id, data",
        "part": "id, message_id, session_id, data",
    },
    2: {
        "session_v2": "id, directory",
        "session_message": "id, session_id, type, seq, data",
        "session_part": "message_id, session_id, ordinal, data",
        "blob_ref": "session_id, message_id, hash",
        "blob": "hash, mime, data",
    },
}
CREATED = {"created": 1777600000000}


@pytest.fixture
def database(home):
    folder = home / ".local/share/opencode"
    folder.mkdir(parents=True)
    return folder / "opencode.db"


def execute(database, statement, *values):
    with closing(sqlite3.connect(database)) as base, base:
        base.execute("PRAGMA synchronous = OFF")
        base.execute(statement, values)


def insert(database, table, **row):
    values = [json.dumps(value) if isinstance(value, dict) else value for value in row.values()]
    marks = ", ".join("?" for _ in row)
    execute(database, f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *values)


def talk(database, version, session, folder, *prompts):
    """A prompt's id comes from its text, so a copy in the other version has the same one."""
    for table, columns in TABLES[version].items():
        execute(database, f"CREATE TABLE IF NOT EXISTS {table} ({columns}, {TIMES})")
    insert(database, "session" if version == 1 else "session_v2", id=session, directory=str(folder))
    for number, prompt in enumerate(prompts):
        ids = {"id": f"msg_{prompt}", "session_id": session}
        if version == 1:
            insert(database, "message", **ids, time_created=number, data={"role": "user"})
            part = {"type": "text", "text": prompt}
            insert(database, "part", **ids, message_id=ids["id"], data=part)
        else:
            data = {"text": prompt, "time": CREATED}
            insert(database, "session_message", **ids, type="user", seq=number, data=data)


def layout_for(project, **variables):
    return layout_of(Place(str(project)), Profile(AGENTS["opencode"], variables))


def survey(project, **variables):
    """The prompts of each export by its name, and the names of what was left out."""
    layout = layout_for(project, **variables)
    prompts = {
        Path(inner).stem: re.findall(r'"text":"(\w+)"', Path(disk).read_text("utf-8"))
        for _, inner, disk in layout.files()
    }
    return prompts, [left.inner for left in layout.left_out]


@pytest.mark.parametrize("version", [1, 2])
def test_only_this_projects_rows_are_saved_and_come_back_with_their_command(
    project, database, version
):
    talk(database, version, "ses_a", project, "heron")
    talk(database, version, "ses_b", f"{project}-2", "walrus")
    execute(database, "CREATE TABLE credential AS SELECT 'narwhal' AS token")
    saved = snapshot("--format", "tar").read_bytes()
    assert set(re.findall(rb"heron|walrus|narwhal", saved)) == {b"heron"}
    database.unlink()
    assert "## User\n\nheron" in ok("transcript", "ses_a").out
    restored = ok("restore", "--yes")
    commands = re.findall(r"`(opencode.*? import) ", restored.out + restored.err)
    assert commands == ["opencode import" if version == 1 else "opencode session import"]
    assert not database.exists()


@pytest.mark.parametrize(
    ("in_1", "in_2", "expected"),
    [
        (["a"], ["a"], {"ses_a": ["a"]}),
        (["a"], ["a", "c"], {"ses_a": ["a", "c"]}),
        (["a", "b"], ["a"], {"ses_a": ["a", "b"]}),
        (["a", "b"], ["a", "c"], {"ses_a": ["a", "c"], "ses_a-v1": ["a", "b"]}),
    ],
)
def test_an_upgraded_database_gives_no_duplicate_and_loses_nothing(
    project, database, in_1, in_2, expected
):
    talk(database, 1, "ses_a", project, *in_1)
    talk(database, 1, "ses_later", project, "later")
    survey(project)
    talk(database, 2, "ses_a", project, *in_2)
    assert survey(project) == ({**expected, "ses_later": ["later"]}, [])


def test_other_channels_are_read_and_a_copy_is_taken_once(project, database):
    beta = database.with_name("opencode-beta.db")
    talk(database, 2, "ses_same", project, "a")
    talk(database, 2, "ses_both", project, "b")
    talk(beta, 2, "ses_same", project, "a")
    talk(beta, 2, "ses_both", project, "b", "c")
    assert survey(project) == (
        {"ses_same": ["a"], "ses_both": ["b"], "ses_both-beta-v2": ["b", "c"]},
        [],
    )


def test_two_profiles_keep_their_own_exports(project, database):
    talk(database, 2, "ses_home", project, "a")
    talk(database.with_name("work.sqlite"), 2, "ses_work", project, "b")
    ((_, _, export),) = layout_for(project).files()
    assert survey(project, OPENCODE_DB="work.sqlite") == ({"ses_work": ["b"]}, [])
    assert survey(project, OPENCODE_DB=":memory:") == ({}, [])
    assert os.path.exists(export)


def test_an_export_follows_its_conversation(project, database):
    talk(database, 2, "ses_a", project, "a")
    survey(project)
    change = "UPDATE session_message SET data = ?, time_updated = time_updated + 1"
    execute(database, change, '{"text":"b"}')
    assert survey(project) == ({"ses_a": ["b"]}, [])
    execute(database, "DELETE FROM session_v2")
    assert survey(project) == ({}, [])


@pytest.mark.parametrize(("version", "table"), [(1, "part"), (2, "session_message")])
def test_a_bad_row_costs_only_itself_and_is_named_each_time(project, database, version, table):
    talk(database, version, "ses_a", project, "a", "b", "c")
    talk(database, version, "ses_b", project / "src", "d")
    execute(database, f"UPDATE {table} SET data = '{{' WHERE id = 'msg_b'")
    insert(database, next(iter(TABLES[version])), id="ses_nowhere", directory=None)
    expected = {"ses_a": ["a", "c"], "ses_b": ["d"]}, ["conversations/ses_a.msg_b"]
    assert [survey(project), survey(project)] == [expected, expected]
    assert survey(project.with_name("other")) == ({}, [])


def test_an_unknown_schema_is_named_only_where_it_may_matter(project, database, tmp_path):
    talk(database, 2, "ses_a", tmp_path / "known", "a")
    with closing(sqlite3.connect(database, isolation_level=None)) as running:
        running.execute("PRAGMA journal_mode = WAL")
        running.execute("CREATE TABLE session_v3 (place)")
        assert fp("snapshot").code == 0
        running.execute("INSERT INTO session_v3 VALUES (?)", [str(project)])
        assert survey(project) == ({}, ["opencode.db"])
        assert survey(tmp_path / "known") == ({"ses_a": ["a"]}, ["opencode.db"])


def test_a_damaged_database_costs_no_other_and_keeps_its_exports(project, database):
    talk(database, 2, "ses_a", project, "a")
    survey(project)
    database.write_bytes(b"damaged" * 1000)
    talk(database.with_name("opencode-beta.db"), 1, "ses_b", project, "b")
    assert survey(project) == ({"ses_a": ["a"], "ses_b": ["b"]}, ["opencode.db"])
    assert survey(project.with_name("other")) == ({}, [])
    result = fp("snapshot")
    assert "file is not a database" in result.out + result.err
    assert "## User\n\na" in ok("transcript", "ses_a").out


def test_a_locked_database_keeps_its_exports(project, database):
    talk(database, 1, "ses_a", project, "a")
    survey(project)
    with closing(sqlite3.connect(database, isolation_level=None)) as running:
        running.execute("BEGIN EXCLUSIVE")
        assert survey(project) == ({"ses_a": ["a"]}, ["opencode.db"])


def test_version_2s_replies_pictures_and_summaries_are_whole(project, database):
    talk(database, 2, "ses_a", project)
    picture = {"type": "file", "uri": "blob:f00d"}
    state = {"input": {"command": "ls"}, "content": [{"type": "text", "text": "listed"}, picture]}
    messages = {
        "user": {"text": "asked", "files": [{"uri": "blob:f00d"}]},
        "assistant": {"content": []},
        "shell": {"command": "pwd", "output": {"output": "printed"}},
        "compaction": {"summary": "summed"},
        "idle": {},
    }
    for number, (kind, data) in enumerate(messages.items()):
        row = {"id": f"msg_{kind}", "session_id": "ses_a", "type": kind, "seq": number}
        insert(database, "session_message", **row, data=data | {"time": CREATED})
        insert(database, "blob_ref", session_id="ses_a", message_id=row["id"], hash="f00d")
    insert(database, "blob", hash="f00d", mime="image/png", data=b"PNG")
    part = {"type": "tool", "name": "shell", "state": state}
    insert(database, "session_part", message_id="msg_assistant", ordinal=0, data=part)

    ((_, _, export),) = layout_for(project).files()
    asked, replied, *_ = json.loads(Path(export).read_bytes())["messages"]
    assert asked["files"] == [{"data": "UE5H"}]
    assert replied["content"][0]["state"]["content"][1]["uri"] == "data:image/png;base64,UE5H"
    printed = ok("transcript", "ses_a")
    assert ("asked" in printed.out, "summed" in printed.out) == (True, True)
    assert "unknown" not in printed.err


# Each plays one turn as that version does, and prints why the command was blocked and any notice.
TURNS = {
    1: """
await plugin.setup({})
const client = { tui: { showToast: async ({ body }) => console.log(body.message) } }
const hooks = await plugin.server({ directory: "/app", client })
const call = { sessionID: "ses_a", callID: "call_1", tool: "bash" }
await hooks["chat.message"]({ sessionID: "ses_a" }, { parts: [{ text: "hello" }] })
await hooks["tool.execute.before"](call, { args: input })
  .catch((error) => console.log(error.message))
await hooks["tool.execute.after"]({ ...call, args: input })
await hooks.event({ event: { type: "session.idle", properties: { sessionID: "ses_a" } } })
""",
    2: """
const hooks = {}, hook = (name, handler) => (hooks[name] = handler)
let endTurn
const turnEnded = new Promise((resolve) => (endTurn = resolve))
async function* subscribe() {
  await turnEnded
  for (const sessionID of ["ses_elsewhere", "ses_a"])
    yield { type: "session.execution.succeeded", data: { sessionID } }
}
await plugin.setup({
  location: { directory: "/app" }, tool: { hook }, session: { hook }, event: { subscribe },
})
await hooks.prompt({ sessionID: "ses_a", prompt: { text: "hello" } })
const call = { sessionID: "ses_a", id: "call_1", tool: "bash", input }
await hooks["execute.before"](call).catch((error) => console.log(error.message))
const result = { content: [] }
await hooks["execute.after"]({ ...call, result })
for (const part of result.content) console.log(part.text)
endTurn()
""",
}
PRELUDE = """
import plugin from "./plugin.mjs"
const input = { command: "git push", workdir: "sub" }
"""
DENYING_HOOK = """#!/bin/sh
printf '["%s", %s]\\n' "$2" "$(cat)" >> calls
test $2 = tool && echo '{"permissionDecision": "deny", "permissionDecisionReason": "refused"}'
test $2 = done && echo '{"systemMessage": "notice", "additionalContext": "notice"}'
"""


def write_plugin(hook):
    source = Path(opencode.__file__).with_name("plugin.js").read_text("utf-8")
    Path("plugin.mjs").write_text(source.replace("PROGRAM", json.dumps(str(hook))), "utf-8")


@not_on_windows("cannot run a shell script as the hook")
@pytest.mark.parametrize("version", [1, 2])
def test_the_plugin_tells_each_event_once_and_is_harmless_without_its_hook(tmp_path, version):
    hook = tmp_path / "hook"
    write_plugin(hook)
    Path("turn.mjs").write_text(PRELUDE + TURNS[version], "utf-8")
    assert run("node", "turn.mjs") == b""

    hook.write_text(DENYING_HOOK, "utf-8")
    hook.chmod(0o700)
    assert run("node", "turn.mjs") == b"refused\nnotice\n"
    calls = [json.loads(line) for line in Path("calls").read_text("utf-8").splitlines()]
    assert [(event, payload["session_id"]) for event, payload in calls] == [
        ("prompt", "ses_a"),
        ("tool", "ses_a"),
        ("done", "ses_a"),
        ("stop", "ses_a"),
    ]
    assert AGENTS["opencode"].can_answer_prompt(calls[0][1]) == (version == 1)
    assert calls[1][1] == {
        "cwd": "/app",
        "session_id": "ses_a",
        "tool_use_id": "call_1",
        "tool_name": "bash",
        "tool_input": {"command": "git push", "workdir": "sub"},
    }


@not_on_windows("cannot run a shell script as the hook")
def test_version_1_shows_the_answer_to_a_prompt_after_its_own_failure(tmp_path):
    hook = tmp_path / "hook"
    hook.write_text("""#!/bin/sh\necho '{"decision": "block", "reason": "undone"}'""", "utf-8")
    hook.chmod(0o700)
    write_plugin(hook)
    turn = """
const client = { tui: { showToast: async ({ body }) => console.log(body.message) } }
const hooks = await plugin.server({ directory: "/app", client })
await hooks["chat.message"]({ sessionID: "ses_a" }, { parts: [{ text: "friendpack undo" }] })
  .catch(() => console.log("failed"))
"""
    Path("turn.mjs").write_text(PRELUDE + turn, "utf-8")
    assert run("node", "turn.mjs") == b"failed\nundone\n"
