"""Claude Code."""

import os

from friendpack.agents.agent import DONE, FAILED, PROMPT, STOP, TOOL, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    profile_variables = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME")
    command_variables = ("CLAUDECODE",)
    settings_file = "settings.json"
    events = {
        PROMPT: "UserPromptSubmit",
        STOP: "Stop",
        TOOL: "PreToolUse",
        DONE: "PostToolUse",
        FAILED: "PostToolUseFailure",
    }
    wraps_command = True  # By Cursor, which borrows it.
    background_events = (DONE, FAILED)
    shell_tools = ("Bash", "PowerShell")
    file_tools = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    reading_tools = (
        "Read",
        "Glob",
        "Grep",
        "LS",
        "LSP",
        "WebFetch",
        "WebSearch",
        "ToolSearch",
        "TodoWrite",
        "AskUserQuestion",
        "Agent",
        "Task",
        "TaskCreate",
        "TaskGet",
        "TaskList",
        "TaskUpdate",
        "TaskOutput",
        "EnterPlanMode",
    )

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "CLAUDE_CONFIG_DIR", "~/.claude")

    def project_folders(self, payload: dict[str, object]) -> list[str]:
        folder = os.getenv("CLAUDE_PROJECT_DIR")
        return [folder] if folder else []

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        decision = super().refusal(reason, ask=ask)
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
