"""Copilot CLI."""

import os

from friendpack.agents.agent import PROMPT, SHELL, STOP, Agent, chosen_path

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
    events = {PROMPT: "userPromptSubmitted", STOP: "agentStop", SHELL: "preToolUse"}
    borrows_hooks_of = "claude"

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "COPILOT_HOME", "~/.copilot")

    def is_caller(self, payload: dict[str, object]) -> bool:
        return "transcript_path" not in payload and bool(os.getenv("COPILOT_CLI"))
