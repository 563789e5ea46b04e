"""Claude Code."""

import os

from friendpack.agents.agent import PROMPT, SHELL, STOP, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    profile_variables = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME")
    command_variables = ("CLAUDECODE",)
    settings_file = "settings.json"
    events = {PROMPT: "UserPromptSubmit", STOP: "Stop", SHELL: "PreToolUse"}
    shell_tools = "Bash|PowerShell"
    wraps_command = True  # By Cursor, which borrows it.
    shows_messages = True

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "CLAUDE_CONFIG_DIR", "~/.claude")

    def project_folders(self, payload: dict[str, object]) -> list[str]:
        folder = os.getenv("CLAUDE_PROJECT_DIR")
        return [folder] if folder else []

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        decision = super().refusal(reason, ask=ask)
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
