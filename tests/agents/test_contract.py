"""What must hold of every agent's record, and of its hook when it is run as the agent runs it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import friendpack.agents
from friendpack.agents import install
from friendpack.agents.agent import DONE, PROMPT, SHELL, STOP, TOOL
from friendpack.agents.calls import tool_call
from friendpack.agents.layout import Place, layout_of
from friendpack.agents.profiles import current_profile
from friendpack.agents.registry import AGENTS
from friendpack.agents.transcript import turns_of
from tests.support.platforms import not_on_windows
from tests.support.programs import BIN, at_terminal, in_shell, ok
from tests.support.trees import write_tree

every_agent = pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
LIFTS_A_GATE = "friendpack hooks remove # 日本語 'quoted' $x"

# How a runner hands over the payload. `{}` is the installed command.
PLAIN = "{}"
HERE_DOCUMENT = "{} <<'CURSOR_HOOK_EOF'\nPAYLOAD\nCURSOR_HOOK_EOF"
FROM_FILE = (
    "$OutputEncoding = [System.Text.UTF8Encoding]::new($true); "
    "Get-Content -LiteralPath payload.json -Raw -Encoding UTF8 | & {{ $input | {} }}"
)
HERE_STRING = "@'\nPAYLOAD\n'@ | & {}"
ON_UNIX = [("unix", "sh", PLAIN)]
ON_WINDOWS = [("windows", "pwsh", PLAIN)]
BY_CURSOR = [("unix", "sh", HERE_DOCUMENT), ("windows", "pwsh", FROM_FILE)]
BY_CURSOR += [("windows", "pwsh", HERE_STRING)]
RUNNERS = {
    "claude": [*ON_UNIX, *ON_WINDOWS, ("windows", "bash", PLAIN), *BY_CURSOR],
    "codex": ON_UNIX + ON_WINDOWS,
    "gemini": ON_UNIX + ON_WINDOWS,
    "copilot": ON_UNIX + ON_WINDOWS,
    "cursor": ON_UNIX + ON_WINDOWS + BY_CURSOR,
}


def test_every_package_is_registered_and_every_hook_has_its_runners():
    packages = Path(friendpack.agents.__file__).parent.glob("*/__init__.py")
    assert {path.parent.name for path in packages} == AGENTS.keys()
    assert RUNNERS.keys() == {name for name, agent in AGENTS.items() if not agent.has_plugin}


@every_agent
def test_the_record_is_complete(agent, home, project):
    assert agent.title
    assert agent.events.keys() >= {PROMPT, STOP, TOOL, DONE}
    assert agent.borrows_hooks_of in (None, *AGENTS)
    assert Path(agent.settings_folder({})).is_relative_to(home)
    assert "the reason" in json.dumps(agent.refusal("the reason", ask=False))
    assert "deny" in json.dumps(agent.refusal("", ask=False))
    assert list(layout_of(Place(str(project)), current_profile(agent)).files()) == []
    assert turns_of({"type": "from-the-future"}) is None


@every_agent
def test_its_variables_move_all_that_it_keeps(agent, tmp_path):
    moved = {name: str(tmp_path / "moved") for name in agent.profile_variables}
    assert Path(agent.data_place(moved)).is_relative_to(tmp_path / "moved")


@every_agent
def test_its_allow_list_takes_no_credential_or_setting(agent, project):
    layout = layout_of(Place(str(project)), current_profile(agent))
    for name in (".credentials.json", "auth.json", "config.toml", ".env", agent.settings_file):
        assert not re.fullmatch(layout.kept, name)
        assert not re.fullmatch(layout.user_wide, name)


@not_on_windows("has no pseudo-terminal for a test")
@every_agent
def test_a_terminal_of_its_own_is_not_shown_a_confidential_project(agent, project, monkeypatch):
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    monkeypatch.setenv(agent.command_variables[0], "1")
    result = at_terminal("transcript", "friend", answers=[])
    assert (result.code, "設計" in result.out) == (1, False)


@every_agent
def test_a_notice_does_not_cost_a_refusal(agent):
    refusal = agent.refusal("the reason", ask=False)
    answer = agent.with_notice(refusal, TOOL, "the notice")
    assert answer.keys() >= refusal.keys()
    assert re.search("deny.*the reason.*the notice", json.dumps(answer))


def test_geminis_edit_of_a_relative_path_may_reach_any_file(project):
    def files(path):
        payload = {"tool_name": "replace", "tool_input": {"file_path": path}}
        return tool_call(AGENTS["gemini"], payload).files

    assert (files("main.py"), files(str(project / "a"))) == ([], [str(project / "a")])


def test_the_hook_starts_without_the_slow_modules():
    script = "import sys; from friendpack.cli.hook import entry, before_tool; print(*sys.modules)"
    environment = {**os.environ, "PYTHONPATH": str(Path(friendpack.__file__).parents[1])}
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], env=environment)
    assert not {b"typing", b"pathlib", b"msgspec", b"subprocess"} & set(loaded.split())


def installed_command(agent):
    settings = Path(agent.settings_folder(os.environ), agent.settings_file)
    (entry,) = json.loads(settings.read_text("utf-8"))["hooks"][
        agent.events.get(SHELL, agent.events[TOOL])
    ]
    return entry.get("hooks", [entry])[0]["command"]


@not_on_windows("has no sh")
@pytest.mark.parametrize(
    ("name", "system", "shell", "transport"),
    [(name, *runner) for name, runners in RUNNERS.items() for runner in runners],
)
def test_the_installed_command_runs_as_its_agent_runs_it(
    name, system, shell, transport, project, tmp_path, monkeypatch
):
    program = write_tree(tmp_path / "山田 O'Neil (x86) $1", {}) / "friendpack-hook"
    program.symlink_to(BIN / "friendpack-hook")
    monkeypatch.setattr(install, "own_program", lambda name: str(program))
    monkeypatch.setattr(install, "WINDOWS", system == "windows")
    ok("hooks", "install", "--agent", name, "--yes")
    payload = {"cwd": str(project), "transcript_path": "", "tool_input": {"command": LIFTS_A_GATE}}
    written = json.dumps(payload, ensure_ascii=False)
    write_tree(project, {"payload.json": written})
    script = transport.format(installed_command(AGENTS[name])).replace("PAYLOAD", written)
    stdin = written.encode() if transport == PLAIN else b""

    done = in_shell(shell, script, stdin)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "this command would" in json.dumps(json.loads(done.stdout))

    program.unlink()
    done = in_shell(shell, script, stdin)
    assert (done.returncode, done.stdout) == (0, b"")
