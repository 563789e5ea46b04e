"""`setup` and `setup --remove`."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from friendpack.agents import install
from friendpack.agents.cursor.layout import slug_of
from friendpack.bundled import cache_folder
from friendpack.crypto.keys import default_identity
from friendpack.project.agents_projects import unsaved_projects
from friendpack.system.state import digest_secret, state_path
from tests.support.conversations import claude_talk
from tests.support.pasted import converse
from tests.support.programs import at_terminal, fp, ok
from tests.support.setups import git
from tests.support.trees import read_tree, write_tree


@pytest.fixture(autouse=True)
def own_cache_and_no_agents(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
    folders = os.environ["PATH"].split(os.pathsep)
    free = [
        folder
        for folder in folders
        if not any(Path(folder, name).exists() for name in install.AGENTS)
    ]
    monkeypatch.setenv("PATH", os.pathsep.join(free))


@pytest.fixture
def dormant(home):
    root = write_tree(home / "code/家計", {"app.py": "a = 1\n"})
    claude_talk(root, "last spring's design")
    return root


def test_it_hooks_the_agents_that_are_here_and_saves_their_projects(home, dormant):
    assert fp("setup").code == 1
    assert "家計" in ok("setup", "--dry-run").out
    assert unsaved_projects() == [dormant]
    assert not (home / ".claude/settings.json").exists()

    done = ok("setup", "--yes", "--json").json
    assert [hook["agent"] for hook in done["hooks"]] == ["claude"]
    assert [(row["root"], row["checkpoint"]) for row in done["projects"]] == [(str(dormant), 1)]
    for log in home.glob(".claude/projects/*/*.jsonl"):
        log.unlink()
    assert "spring" in ok("-C", dormant, "transcript").out


def test_run_again_it_asks_only_if_there_is_something_to_mend(home, dormant):
    ok("setup", "--yes")
    assert "up to date" in ok("setup").out
    (home / ".claude/settings.json").write_text("{}")
    assert ok("setup", "--yes", "--json").json["hooks"][0]["changed"]


def test_it_mends_gits_hooks_and_adds_none(home, dormant):
    git(dormant, "init")
    hook = dormant / ".git/hooks/pre-push"
    assert ok("setup", "--yes", "--json").json["git_hooks"] == []
    assert "at setup" in ok("-C", dormant, "list", "--checkpoints").out
    assert not hook.exists()

    ok("-C", dormant, "hooks", "install")
    assert ok("setup", "--json").json["git_hooks"] == []
    hook.unlink()
    assert (fp("setup").code, hook.exists()) == (1, False)
    mended = ok("setup", "--yes", "--json").json["git_hooks"]
    assert (mended, hook.exists()) == ([{"root": str(dormant), "error": None}], True)


def test_the_doctor_says_nothing_of_agents_that_are_not_here(dormant):
    ok("hooks", "install", "--agent", "all", "--yes")
    advice = fp("-C", dormant, "doctor").out
    assert ("Claude Code" in advice, "Codex" in advice) == (True, False)


def test_a_broken_agent_or_project_costs_no_other(home, dormant):
    write_tree(home, {".codex/hooks.json": "{", "code/bad/friendpack.toml": "level ="})
    claude_talk(home / "code/bad", "hello", number=2)
    done = fp("setup", "--yes")
    assert (done.code, done.err.count("warning:")) == (3, 2)
    assert unsaved_projects() == [home / "code/bad"]
    assert "friendpack-hook" in (home / ".claude/settings.json").read_text()


def test_each_agents_records_name_its_projects(home):
    roots = {name: write_tree(home / "code" / name, {"src/a": ""}) for name in install.AGENTS}
    git(roots["claude"], "init")
    hidden = write_tree(home / ".config/tool", {"a": ""})
    for number, folder in enumerate([roots["claude"] / "src", home, hidden, home / "gone"]):
        claude_talk(folder, "hello", number=number)
    rollout = json.dumps({"payload": {"cwd": str(roots["codex"])}})
    records = {
        ".codex/sessions/2026/01/01/rollout-a.jsonl": rollout,
        ".gemini/tmp/a/.project_root": str(roots["gemini"]),
        ".copilot/session-state/a/workspace.yaml": f"cwd: {roots['copilot']}\n",
        f".cursor/projects/{slug_of(str(roots['cursor']))}/agent-transcripts/a.txt": "",
        ".local/share/opencode/opencode.db": "",
    }
    write_tree(home, records)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as database:
        database.execute("CREATE TABLE session (id, directory)")
        database.execute("INSERT INTO session VALUES ('a', ?)", [str(roots["opencode"])])
        database.commit()
    assert unsaved_projects() == sorted(roots.values())


def test_installing_a_hook_names_the_projects_that_it_will_not_save(dormant):
    notes = ok("hooks", "install", "--agent", "claude", "--yes").err
    assert "家計" in notes
    assert "friendpack setup" in notes


def test_at_a_terminal_it_offers_an_encrypted_copy(tmp_path, home, dormant):
    (copy := tmp_path / "copy").mkdir()
    answers = [("Set this up?", "y"), ("Copy to", "y"), ("a whole path", str(copy))]
    done = at_terminal("setup", answers=answers)
    assert (done.code, "identity.txt" in done.out) == (0, True), done.out
    assert default_identity().exists()
    assert "recipients" in (home / ".friend/friendpack.toml").read_text()
    assert list(copy.glob("*/*"))
    ok("setup", "--remove", "--yes")
    assert "auto_sync" not in (home / ".friend/friendpack.toml").read_text()
    assert default_identity().exists()


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b"{ }",
        b'{"hooks": {}}',
        b'{"model": "a", "hooks": {"Stop": [ ]}, "env": {}}',
        '\ufeff{\r\n\t// 設定\r\n\t"model": "a"\r\n}\r\n'.encode(),
    ],
)
def test_removal_leaves_a_settings_file_byte_for_byte(home, original):
    (settings := home / ".claude/settings.json").parent.mkdir()
    if original is not None:
        settings.write_bytes(original)
    ok("hooks", "install", "--agent", "all", "--yes")
    ok("setup", "--remove", "--yes")
    assert (settings.read_bytes() if settings.exists() else None) == original
    assert [name for name in (".codex", ".copilot", ".cursor") if (home / name).exists()] == []


def test_removal_keeps_later_changes_and_reaches_other_profiles(home, monkeypatch):
    settings = home / "work/settings.json"
    with monkeypatch.context() as shell:
        shell.setenv("CLAUDE_CONFIG_DIR", str(settings.parent))
        ok("hooks", "install", "--agent", "claude", "--yes")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model": "a"}))
    ok("setup", "--remove", "--yes")
    assert json.loads(settings.read_text()) == {"model": "a"}


def test_removal_takes_gits_hooks_and_keeps_what_cannot_be_made_again(tmp_path, home, dormant):
    unsaved = write_tree(tmp_path / "unsaved", {"a": ""})
    git(unsaved, "init")
    ok("setup", "--yes")
    ok("-C", unsaved, "hooks", "install")
    os.chdir(tmp_path)
    waiting = write_tree(home / ".local/share/opencode/friendpack-import", {"a/b.json": "{}"})
    secret, store = digest_secret(), read_tree(tmp_path / "store")

    assert fp("setup", "--remove").code == 1
    assert (unsaved / ".git/hooks/pre-commit").exists()
    assert "store" in ok("setup", "--remove", "--yes").out
    assert not (unsaved / ".git/hooks/pre-commit").exists()
    assert not cache_folder().exists()
    assert os.listdir(Path(state_path("_")).parent) == ["digest-key"]
    assert (digest_secret(), read_tree(tmp_path / "store")) == (secret, store)
    assert (waiting / "a/b.json").exists()


@pytest.mark.parametrize("below", ["", "store"])
def test_removal_spares_a_store_in_the_cache_folder(dormant, monkeypatch, below):
    monkeypatch.setenv("FRIENDPACK_STORE", str(cache_folder() / below))
    ok("setup", "--yes")
    ok("setup", "--remove", "--yes")
    assert "app.py" in ok("-C", dormant, "show", "@1").out


def test_an_old_home_folder_is_no_project(home, tmp_path):
    old = write_tree(tmp_path / "old", {".friend/identity.txt": "", ".ssh/config": "", "app/a": ""})
    converse(home, old / "app", "Hello")
    converse(home, new := write_tree(tmp_path / "new", {"a": ""}), "Hello")
    assert unsaved_projects() == [new]
