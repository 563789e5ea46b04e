"""Copilot CLI."""

import os

from friendpack.agents.agent import DONE, PROMPT, STOP, TOOL, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    profile_variables = ("COPILOT_HOME",)
    command_variables = ("COPILOT_CLI",)
    settings_file = "hooks/friendpack.json"
    owns_settings_file = True
    events = {
        PROMPT: "userPromptSubmitted",
        STOP: "agentStop",
        TOOL: "preToolUse",
        DONE: "postToolUse",
    }
    borrows_hooks_of = "claude"
    has_flat_table = True
    tells_at = (PROMPT, STOP, TOOL, DONE)
    shell_tools = ("bash", "powershell")
    file_tools = ("edit", "create", "str_replace_editor")
    patch_tools = ("apply_patch",)
    reading_tools = (
        "view",
        "glob",
        "grep",
        "rg",
        "web_fetch",
        "report_intent",
        "update_todo",
        "ask_user",
        "read_bash",
        "list_bash",
        "read_agent",
        "list_agents",
        "task",
    )

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "COPILOT_HOME", "~/.copilot")

    def is_caller(self, payload: dict[str, object]) -> bool:
        return "transcript_path" not in payload and bool(os.getenv("COPILOT_CLI"))

    def with_notice(self, answer: dict[str, object], event: str, notice: str) -> dict[str, object]:
        """It shows a line of progress, but takes no decision from the same line."""
        if reason := answer.get("permissionDecisionReason"):
            return answer | {"permissionDecisionReason": f"{reason}\n{notice}"}
        return {"type": "progress", "message": notice}

    def with_context(self, answer: dict[str, object], news: str) -> dict[str, object]:
        return answer | {"additionalContext": news}
