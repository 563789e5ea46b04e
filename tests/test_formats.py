"""What a released friendpack stored still opens. The files under formats/ never change."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.conversations import claude_folder
from tests.support.platforms import not_on_windows
from tests.support.programs import BIN, ok, run
from tests.support.steps import listed, store
from tests.support.trees import CONTEXT, Link, read_tree, write_tree

FORMATS = Path(__file__).parent / "formats"
TREE = {**CONTEXT, "README.md": "# App\n", "メモ/空": None, "link": Link("README.md")}
MEMORY = "- Round half up\n"
PASSPHRASE = "format one"  # friendpack:allow


@pytest.mark.parametrize("version", [FORMATS / "1", FORMATS / "2"], ids=lambda path: path.name)
def test_a_store_its_settings_and_a_pack_still_open(version, tmp_path, monkeypatch):
    expected = read_tree(write_tree(tmp_path / "expected", TREE), metadata=False)
    key = ["--passphrase-file", write_tree(tmp_path, {"pass": PASSPHRASE}) / "pass"]
    monkeypatch.chdir(write_tree(tmp_path / "app", {}))
    shutil.copytree(version / "store", store())
    shutil.copy(version / "settings.toml", "friendpack.toml")

    snapshots = [one for one in listed() if not one["safety"]]
    assert [one["label"] for one in snapshots] == ["age", "zip", "tar", "tar.gz", "tar.zst"]
    for one in snapshots:
        ok("restore", one["label"], "--to", tmp_path / one["label"], *key)
        if version.name != "1":
            agents = tmp_path / one["label"] / ".friendpack-agents"
            assert (agents / "claude/memory/MEMORY.md").read_text("utf-8") == MEMORY
            shutil.rmtree(agents)
        assert read_tree(tmp_path / one["label"], metadata=False) == expected
    ok("undo", "--yes", *key)
    assert Path("README.md").read_text("utf-8") == "edited\n"

    assert ok("status", "--json").json["level"] == "public"
    journal = ok("journal", "--json").json
    assert ([one["event"] for one in journal["decisions"]], journal["damaged"]) == (
        ["exception", "blocked"],
        0,
    )
    assert ok("show", version / "pack.zip", "README.md").out == "edited\n"


@pytest.mark.parametrize("caches", ["kept", "lost"])
def test_checkpoints_of_version_2_come_back_with_their_conversation(caches, tmp_path, monkeypatch):
    expected = write_tree(tmp_path / "expected", {**TREE, "src/new.py": "a = 1\n"})
    monkeypatch.chdir(root := write_tree(tmp_path / "app", {}))
    left_out = ["*.age", *["cards.json", "basis.json", "contexts.jsonl"] * (caches == "lost")]
    shutil.copytree(FORMATS / "2/store", store(), ignore=shutil.ignore_patterns(*left_out))

    ok("verify", "--all")
    ok("restore", "@2", "--yes")
    assert read_tree(root, metadata=False) == read_tree(expected, metadata=False)
    assert (claude_folder(root) / "memory/MEMORY.md").read_text("utf-8") == MEMORY
    (talk,) = claude_folder(root).glob("*.jsonl")
    assert "Which rounding do we use?" in ok("transcript", talk.stem).out


@pytest.mark.parametrize("caches", ["kept", "lost"])
def test_a_remnant_of_version_3_gives_back_its_file_and_conversation(caches, tmp_path, monkeypatch):
    monkeypatch.chdir(root := write_tree(tmp_path / "app", {"README.md": "today's"}))
    left_out = ["cards.json"] if caches == "lost" else []
    shutil.copytree(FORMATS / "3/store", store(), ignore=shutil.ignore_patterns(*left_out))

    ok("verify", "--all")
    checkpoints = ok("list", "--json").json["checkpoints"]
    assert [(c["number"], c["scope"]) for c in checkpoints] == [(4, "project"), (1, "remnant")]
    ok("restore", "@1", "--yes")
    assert {path.name: path.read_text("utf-8") for path in root.iterdir()} == {
        "README.md": "today's",
        "draft.txt": "only here\n",
    }
    (talk,) = claude_folder(root).glob("*.jsonl")
    assert "Which rounding do we use?" in ok("transcript", talk.stem).out


@not_on_windows("gets other command lines")
def test_an_installed_hook_of_version_2_still_runs_and_can_be_renewed_or_removed(project, home):
    installed = (
        (FORMATS / "2/claude-settings.json").read_text("utf-8").replace("/srv/bin", str(BIN))
    )
    write_tree(home, {".claude/settings.json": installed})
    line = json.loads(installed)["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    call = {"cwd": str(project), "tool_input": {"command": "rm -r src"}}
    run("sh", "-c", line, input=json.dumps(call).encode())
    assert len(ok("list", "--json").json["checkpoints"]) == 1
    assert "Claude Code: out of date" in ok("status").out
    ok(*shlex.split(ok("status", "--json").json["next_step"].split("`")[1])[1:], "--yes")
    assert [hook["outdated"] for hook in ok("status", "--json").json["hooks"]] == [False]
    assert (home / ".claude/settings.json").read_text("utf-8").count(" claude tool") == 1
    write_tree(home, {".claude/settings.json": installed})
    ok("hooks", "remove", "--agent", "claude", "--yes")
    assert "friendpack" not in "".join(p.read_text("utf-8") for p in home.glob(".claude/*.json"))


def test_a_turn_of_version_3_is_listed_and_undone(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path / "app", {"a.txt": "spoilt\n", "new.txt": "new\n"}))
    shutil.copytree(FORMATS / "3/with-a-turn", store())
    (turn,) = ok("list", "--json").json["turns"]
    assert (turn["id"], turn["prompt"], len(turn["changes"])) == ("t1", "Tidy up", 3)
    ok("undo", "--yes")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        "a.txt": b"good\n",
        "b.txt": b"kept\n",
    }


def test_a_destination_of_version_2_is_pulled(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path / "app", {}))
    ok("sync", shutil.copytree(FORMATS / "2/destination", tmp_path / "disk"), "--pull")
    assert [ok("show", ref, "a.txt").out for ref in ("first", "2")] == ["one\n", "two\n"]
    assert ok("sync", "--json").json["copied"] == []


@pytest.mark.parametrize("source", ["destination", "pulled"])
def test_bundles_of_version_3_give_back_a_turn_and_a_remnant(source, tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path / "app", {}))
    if source == "destination":
        ok("sync", shutil.copytree(FORMATS / "3/destination", tmp_path / "disk"), "--pull")
    else:
        shutil.copytree(FORMATS / "3/pulled", store())
    ok("verify", "--all")
    assert ok("show", "1", "draft.txt").out == "only here\n"
    ok("restore", "--yes")
    assert Path("a.txt").read_bytes() == b"spoilt\n"
    ok("undo", "t1", "--yes")
    assert Path("a.txt").read_bytes() == b"good\n"
