"""Every command, as the installed program, with nothing else installed. It runs on every system."""

import json
import subprocess
from pathlib import Path

from friendpack.cli.app import GROUPS
from tests.support.conversations import claude_talk
from tests.support.programs import BIN, NOTHING, spawn
from tests.support.steps import TOKEN, shown
from tests.support.trees import CONTEXT, LOG, MEMORY, write_tree


def test_each_command_does_its_job(project, tmp_path, home):
    ran = set()

    def says(words, *arguments, code=0):
        ran.add(arguments[0])
        result = spawn(*arguments)
        assert (result.code, words in result.out + result.err) == (code, True), (
            result.out + result.err
        )
        assert TOKEN not in result.out + result.err

    talk = claude_talk(project, f"端数は切り上げ {TOKEN}")
    says("private", "init", "--level", "private", "--yes")
    says("最初", "snapshot", "最初")
    says("claude", "hooks", "install", "--agent", "claude", "--yes")
    assert "friendpack-hook" in (home / ".claude/settings.json").read_text("utf-8")

    write_tree(project, {"メモ.txt": "one\n"})
    says(f"Saved {shown(2)}", "checkpoint")
    write_tree(project, {"メモ.txt": "two\n"})
    call = {"cwd": str(project), "tool_input": {"command": "rm -r ."}}
    hook = [BIN / "friendpack-hook", "claude", "shell"]
    assert subprocess.check_output(hook, input=json.dumps(call).encode()) == b""
    says("claude", "list")
    says("two", "show", "@3", "メモ.txt")
    says("+two", "diff", "@2", "--patch")
    says("保存は tar で行う", "search", "保存 tar")
    says("terminal", "browse", code=2)

    write_tree(project, {MEMORY: ""})
    says("restore", "doctor", code=3)
    says("Restored", "restore", "最初", "--yes")
    assert Path(MEMORY).read_text("utf-8") == CONTEXT[MEMORY]
    says("メモ.txt", "undo", "--yes")
    assert Path("メモ.txt").read_text("utf-8") == "two\n"
    says("Restored", "restore", "@3", "--yes")
    says("最初", "verify", "--all")
    says("age1", "keygen")
    says("Copied", "sync", tmp_path / "disk", "--yes")
    says("Deleted", "prune", "@2", "--yes")
    says("Claude Code", "status")

    says("切り上げ", "transcript", talk.stem)
    says("M5 完了", "brief")
    write_tree(project, {"key.txt": f"鍵 {TOKEN}\n", "Dockerfile": "FROM scratch\nCOPY . .\n"})
    says("github-token", "audit", code=1)
    says("鍵", "redact", "key.txt")
    says("blocked", "guard", "--", *NOTHING, code=125)
    says("pack.zip", "pack", "--redact", "--yes", "-o", tmp_path / "pack.zip")
    says("Clear", "audit", tmp_path / "pack.zip")
    says(".dockerignore", "protect", "--yes")
    says(LOG, "allow", LOG, "--reason", "公開する")
    says("公開する", "journal")
    says(talk.stem, "scrub", "--dry-run", code=3)
    says("Saved", "setup", "--yes")
    assert ran == {name for names in GROUPS.values() for name in names}
