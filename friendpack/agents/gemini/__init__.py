"""Gemini CLI."""

import os

from friendpack.agents.agent import DONE, PROMPT, STOP, TOOL, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    profile_variables = ("GEMINI_CLI_HOME",)
    command_variables = ("GEMINI_CLI",)
    settings_file = "settings.json"
    events = {PROMPT: "BeforeAgent", STOP: "AfterAgent", TOOL: "BeforeTool", DONE: "AfterTool"}
    timeout_units_per_second = 1000
    shell_tools = ("run_shell_command",)
    file_tools = ("write_file", "replace")
    searches_for_files = True
    reading_tools = (
        "read_file",
        "read_many_files",
        "list_directory",
        "glob",
        "grep_search",
        "search_file_content",
        "web_fetch",
        "google_web_search",
        "write_todos",
        "ask_user",
        "update_topic",
        "list_background_processes",
        "read_background_output",
        "invoke_agent",
    )

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return os.path.join(chosen_path(environment, "GEMINI_CLI_HOME", "~"), ".gemini")

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        if ask:
            return {"decision": "ask", "reason": reason, "systemMessage": reason}
        return {"decision": "deny", "reason": reason}
