"""The user-wide context is saved by the hooks, and moves to a new machine."""

import pytest

from tests.keep.test_sync import wait_until
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok
from tests.support.recording import call_hook
from tests.support.steps import snapshot
from tests.support.trees import write_tree

KEPT = [
    ".claude/CLAUDE.md",
    ".claude/agents/tester.md",
    ".claude/commands/git/ship.md",
    ".claude/skills/レビュー/SKILL.md",
    ".claude/skills/auth/scripts/get_token.py",
    ".codex/prompts/ship.md",
    ".codex/skills/review/SKILL.md",
    ".gemini/commands/ship.toml",
    ".copilot/agents/tester.agent.md",
    ".cursor/commands/ship.md",
    ".config/opencode/agents/tester.md",
]
NEVER = [
    ".claude/settings.json",
    ".claude/.credentials.json",
    ".claude/skills/auth/.env",
    ".claude/skills/auth/Token.json",
    ".claude/skills/auth/config.yaml",
    ".claude/skills/auth/credentials",
    ".claude/skills/auth/server.pem",
    ".claude/skills/auth/node_modules/a/index.js",
    ".codex/auth.json",
    ".codex/config.toml",
    ".codex/skills/.system/installer/SKILL.md",
]


@pytest.fixture
def move(project, tmp_path, monkeypatch):
    """Follow the guide up to the pull, and give the new home folder."""

    def move():
        snapshot()
        ok("snapshot", "--all")
        ok("snapshot", "--all")  # By now ~/.friend exists, and may be empty.
        ok("sync", tmp_path / "disk", "--all")
        new = write_tree(tmp_path / "new", {})
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(new))
        monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "new-store"))
        monkeypatch.chdir(write_tree(new / "code", {}))
        ok("sync", tmp_path / "disk", "--pull", "--all")
        return new

    return move


def test_all_moves_it_without_credentials_or_settings(home, move):
    write_tree(home, dict.fromkeys(KEPT + NEVER, "{}"))
    new = move()
    ok("restore", "--all", "--yes")
    assert [path for path in KEPT + NEVER if (new / path).exists()] == KEPT


@pytest.mark.parametrize("has_friend_folder", [False, True])
def test_restoring_all_keeps_what_the_new_machine_has(home, move, has_friend_folder):
    write_tree(home, dict.fromkeys([*KEPT, ".friend/foundation.md"], "old"))
    new = move()
    own = [".claude/CLAUDE.md", ".claude/skills/mine/SKILL.md"]
    if has_friend_folder:
        own.append(".friend/foundation.md")
    write_tree(new, dict.fromkeys(own, "new"))
    assert "restore --global" in ok("restore", "--all", "--yes").err
    assert fp("restore", "--global").code == 1
    assert {(new / path).read_text() for path in own} == {"new"}
    assert (new / ".claude/agents/tester.md").read_text() == "old"


@not_on_windows("a link needs a privilege")
def test_restoring_all_keeps_a_link_to_dotfiles(home, move):
    write_tree(home, dict.fromkeys(KEPT, "old"))
    new = move()
    write_tree(new, {"dotfiles/CLAUDE.md": "new", "dotfiles/agents/tester.md": "new"})
    (new / ".claude").mkdir(exist_ok=True)
    for name in ("CLAUDE.md", "agents"):
        (new / ".claude" / name).symlink_to(new / "dotfiles" / name)
    fp("restore", "--all", "--yes")
    assert (new / ".claude/CLAUDE.md").read_text() == "new"
    assert (new / ".claude/agents/tester.md").read_text() == "new"
    assert (new / ".claude/commands/git/ship.md").read_text() == "old"


def test_the_hooks_save_each_change(project, home):
    for number, event in enumerate(["prompt", "stop"], 1):
        write_tree(home, {".claude/skills/review/SKILL.md": f"Review it at the {event}.\n"})
        call_hook("claude", event, session_id="s", prompt="work")
        wait_until(lambda number=number: fp("show", f"@{number}", "--global").code == 0)
    ok("restore", "@1", "--global", "--yes")
    assert "at the prompt" in (home / ".claude/skills/review/SKILL.md").read_text()


@pytest.mark.parametrize("is_older", [False, True])
def test_a_moment_from_before_skills_were_kept_removes_none(home, monkeypatch, is_older):
    write_tree(home, {".claude/CLAUDE.md": "old"})
    with monkeypatch.context() as release:
        if is_older:
            release.setattr("friendpack.keep.snapshot.save.CATALOGUE", 2)
        ok("snapshot", "--global")
    write_tree(home, dict.fromkeys(KEPT, "new"))
    ok("restore", "--global", "--yes")
    assert (home / KEPT[0]).read_text() == "old"
    assert {(home / path).exists() for path in KEPT[1:]} == {is_older}
