"""Run the real coding agents against the mock model, with nothing but loopback.

`.ci/install-agents` installs them. An agent on PATH is never used, since it may be someone's own.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support import mock_model
from tests.support.mock_model import URL
from tests.support.programs import BIN, missing, need
from tests.support.trees import write_tree

MODULES = Path(os.getenv("AGENT_MODULES") or BIN.parent / "agents/node_modules")
REAL_AGENTS = ["claude", "codex", "gemini", "copilot", "opencode-1", "opencode-2"]

_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex-linux-*/vendor/*/bin/codex",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
    "copilot": "@github/copilot-linux-*/copilot",
    "opencode-1": "opencode-linux-*/bin/opencode",
    "opencode-2": "@opencode/cli-linux-*/bin/opencode",
}
_VARIABLES = {
    "claude": {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    },
    "codex": {"MOCK_KEY": "dummy"},
    "gemini": {
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    },
    "copilot": {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": URL,
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "claude-sonnet-4.5",
    },
    "opencode": {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "npm_config_offline": "true",
    },
}
_CODEX_CONFIG = f"""\
model = "gpt-5.5"  # It offers apply_patch only to a model that it knows.
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
env_key = "MOCK_KEY"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_OPENCODE_SETTINGS = {
    "model": "anthropic/claude-sonnet-4-5",
    "small_model": "anthropic/claude-sonnet-4-5",
    "share": "disabled",
    "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"}}},
}
_SETTINGS = {
    "codex": {".codex/config.toml": _CODEX_CONFIG},
    "gemini": {".gemini/settings.json": json.dumps(_GEMINI_SETTINGS, indent=2)},
    "opencode": {".config/opencode/opencode.json": json.dumps(_OPENCODE_SETTINGS)},
}
# The arguments of a headless turn: at the start, to go on with the last session, and at the end.
_TURN = {
    "claude": (["--allowedTools=Bash,Edit"], ["--continue"], ["-p"]),
    # The hooks are the test's own; a user approves them in /hooks instead.
    "codex": (
        [
            "exec",
            "--skip-git-repo-check",
            "--dangerously-bypass-hook-trust",
            "--sandbox=danger-full-access",
        ],
        ["resume", "--last"],
        [],
    ),
    "gemini": (["--yolo", "--model=gemini-2.5-flash"], ["--resume=latest"], ["-p"]),
    "copilot": (["--allow-all-tools"], ["--continue"], ["-p"]),
    "opencode-1": (["run"], ["--continue"], []),
    # Without --standalone, it would leave a background service running.
    "opencode-2": (["run", "--standalone", "--auto"], ["--continue"], []),
}
# The tools that read and edit a file, and the fields for its path, the old text and the new.
_EDITING = {
    "claude": "Read Edit file_path old_string new_string",
    "gemini": "read_file replace file_path old_string new_string",
    "copilot": "view edit path old_str new_str",
    "opencode-1": "read edit filePath oldString newString",
    "opencode-2": "read edit path oldString newString",
}
_TRANSCRIPTS = {
    "claude": ".claude/projects/*/*.jsonl",
    "codex": ".codex/sessions/*/*/*/rollout-*.jsonl",
    "gemini": ".gemini/tmp/*/chats/session-*.jsonl",
    "copilot": ".copilot/session-state/*/events.jsonl",
}
_INHERITED = ("FRIENDPACK_STORE", "XDG_CACHE_HOME", "GIT_CONFIG_NOSYSTEM", "PYTHONPATH")


class Agent:
    """One agent, set up in the test's home folder. `release` is one of REAL_AGENTS."""

    def __init__(self, release, home):
        program = next(MODULES.glob(_PROGRAMS[release]), None) or missing(f"the pinned {release}")
        node = Path(need("node"))
        name = release.partition("-")[0]
        self.release, self.name, self.home = release, name, home
        self.program = [node, program] if program.suffix == ".js" else [program]
        (home / "tmp").mkdir(exist_ok=True)
        write_tree(home, _SETTINGS.get(name, {}))
        self.env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "LANG": "C.UTF-8",
            "PATH": f"{BIN}:{node.parent}:/usr/bin:/bin",
            "DO_NOT_TRACK": "1",
            **{key: os.environ[key] for key in _INHERITED if key in os.environ},
            **_VARIABLES[name],
        }

    def run(self, project, *arguments):
        isolated = [need("unshare"), "--map-root-user", "--net", sys.executable, "-P"]
        served = [mock_model.__file__, self.home / "tmp/requests.json"]
        return subprocess.run(
            [*isolated, *served, *self.program, *arguments],
            cwd=project,
            env={**self.env, "PWD": str(project)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def send(self, project, prompt, resume=False):
        """Send one prompt, headless. Some agents fail when a hook keeps it from the model."""
        start, again, end = _TURN[self.release]
        return self.run(project, *start, *(again if resume else []), *end, prompt)

    def ask(self, project, prompt, resume=False):
        """One headless turn. `RUN[[command]]` in the prompt makes the model run that command."""
        done = self.send(project, prompt, resume)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def edit(self, file, old, new):
        """The steps for `mock_model.calls` that replace a line with the agent's edit tool."""
        path = str(file)
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
            return [("apply_patch", patch)]
        read, edit, path_field, old_field, new_field = _EDITING[self.release].split()
        change = {path_field: path, old_field: old, new_field: new}
        if self.name == "gemini":
            change["instruction"] = "mock"
        return [(read, {path_field: path}), (edit, change)]

    def model_was_called(self):
        return bool(json.loads((self.home / "tmp/requests.json").read_bytes()))

    def model_saw(self, text):
        """Whether the text, as JSON writes it, reached the model during the last run."""
        return text in (self.home / "tmp/requests.json").read_text("utf-8")

    def transcripts(self):
        return sorted(self.home.glob(_TRANSCRIPTS[self.name]))
