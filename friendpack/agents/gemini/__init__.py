"""Gemini CLI."""

import os

from friendpack.agents.agent import PROMPT, SHELL, STOP, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    profile_variables = ("GEMINI_CLI_HOME",)
    command_variables = ("GEMINI_CLI",)
    settings_file = "settings.json"
    events = {PROMPT: "BeforeAgent", STOP: "AfterAgent", SHELL: "BeforeTool"}
    shell_tools = "run_shell_command"
    timeout_units_per_second = 1000
    shows_messages = True

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return os.path.join(chosen_path(environment, "GEMINI_CLI_HOME", "~"), ".gemini")

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        if ask:
            return {"decision": "ask", "reason": reason, "systemMessage": reason}
        return {"decision": "deny", "reason": reason}
