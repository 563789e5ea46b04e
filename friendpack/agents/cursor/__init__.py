"""Cursor."""

import os

from friendpack.agents.agent import (
    DONE,
    FAILED,
    PROMPT,
    SHELL,
    STOP,
    TOOL,
    Agent,
    chosen_path,
    for_model_to_pass_on,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    profile_variables = ("CURSOR_DATA_DIR",)
    command_variables = ("CURSOR_AGENT",)
    settings_file = "hooks.json"
    events = {
        PROMPT: "beforeSubmitPrompt",
        STOP: "stop",
        SHELL: "beforeShellExecution",
        TOOL: "preToolUse",
        DONE: "postToolUse",
        FAILED: "postToolUseFailure",
    }
    wraps_command = True
    borrows_hooks_of = "claude"
    has_flat_table = True
    tells_at = (DONE,)
    adds_context_at = DONE
    shell_tools = ("Shell",)
    file_tools = ("Write",)
    reading_tools = ("Read", "Grep")

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return os.path.abspath(os.path.expanduser("~/.cursor"))

    def data_place(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "CURSOR_DATA_DIR", "~/.cursor")

    def is_caller(self, payload: dict[str, object]) -> bool:
        return "cursor_version" in payload

    def project_folders(self, payload: dict[str, object]) -> list[str]:
        roots = payload.get("workspace_roots")
        return [str(root) for root in roots if root] if isinstance(roots, list) else []

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        permission = "ask" if ask else "deny"
        return {"permission": permission, "user_message": reason, "agent_message": reason}

    def with_notice(self, answer: dict[str, object], event: str, notice: str) -> dict[str, object]:
        return answer | {"additional_context": for_model_to_pass_on(notice)}

    def with_context(self, answer: dict[str, object], news: str) -> dict[str, object]:
        return answer | {"additional_context": news}

    def prompt_answer(self, words: str) -> dict[str, object]:
        return {"continue": False, "user_message": words}
