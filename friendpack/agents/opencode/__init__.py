"""opencode, in versions 1 and 2."""

import os

from friendpack.agents.agent import (
    DONE,
    PROMPT,
    STOP,
    TOOL,
    Agent,
    chosen_path,
    for_model_to_pass_on,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Opencode(Agent):
    name = "opencode"
    title = "opencode"
    profile_variables = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_CONFIG_DIR", "OPENCODE_DB")
    command_variables = ("OPENCODE",)
    settings_file = "plugins/friendpack.js"
    has_plugin = True
    owns_settings_file = True
    # Version 1's name, then version 2's.
    events = {
        PROMPT: "chat.message, prompt",
        STOP: "session.idle, session.execution.*",
        TOOL: "tool.execute.before, execute.before",
        DONE: "tool.execute.after, execute.after",
    }
    needs = None
    can_ask = False  # A plugin has no way to.
    tells_at = (PROMPT, STOP, TOOL, DONE)
    shell_tools = ("bash", "shell")
    file_tools = ("edit", "write", "multiedit")
    patch_tools = ("apply_patch", "patch")
    reading_tools = (
        "read",
        "glob",
        "grep",
        "list",
        "webfetch",
        "websearch",
        "todoread",
        "todowrite",
        "question",
        "task",
        "subagent",
    )

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        """With OPENCODE_CONFIG_DIR set, version 2 looks for plugins there alone."""
        usual = os.path.join(chosen_path(environment, "XDG_CONFIG_HOME", "~/.config"), "opencode")
        return chosen_path(environment, "OPENCODE_CONFIG_DIR", usual)

    def data_place(self, environment: "Mapping[str, str]") -> str:
        """The folder of its databases, or the one database that OPENCODE_DB names."""
        shared = chosen_path(environment, "XDG_DATA_HOME", "~/.local/share")
        chosen = os.path.expanduser(environment.get("OPENCODE_DB", ""))
        return os.path.normpath(os.path.join(shared, "opencode", chosen))

    def can_answer_prompt(self, payload: dict[str, object]) -> bool:
        """Version 2 shows no answer, and an older plugin would send the prompt on."""
        return payload.get("takes_answer") is True

    def with_notice(self, answer: dict[str, object], event: str, notice: str) -> dict[str, object]:
        """The plugin takes the one that its version can use."""
        return answer | {"systemMessage": notice, "additionalContext": for_model_to_pass_on(notice)}

    def with_context(self, answer: dict[str, object], news: str) -> dict[str, object]:
        return answer | {"news": news}
