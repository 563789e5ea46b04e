"""Codex."""

from friendpack.agents.agent import APPROVED_HOOK, PROMPT, SHELL, STOP, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Codex(Agent):
    name = "codex"
    title = "Codex"
    profile_variables = ("CODEX_HOME",)
    command_variables = ("CODEX_THREAD_ID",)
    settings_file = "hooks.json"
    events = {PROMPT: "UserPromptSubmit", STOP: "Stop", SHELL: "PreToolUse"}
    shell_tools = "Bash"
    needs = APPROVED_HOOK
    can_ask = False  # On `ask`, it runs the command.
    shows_messages = True

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "CODEX_HOME", "~/.codex")

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        decision = super().refusal(reason, ask=ask)
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
