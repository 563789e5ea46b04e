"""Codex."""

from friendpack.agents.agent import APPROVED_HOOK, DONE, PROMPT, STOP, TOOL, Agent, chosen_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Codex(Agent):
    name = "codex"
    title = "Codex"
    profile_variables = ("CODEX_HOME",)
    command_variables = ("CODEX_THREAD_ID",)
    settings_file = "hooks.json"
    events = {PROMPT: "UserPromptSubmit", STOP: "Stop", TOOL: "PreToolUse", DONE: "PostToolUse"}
    needs = APPROVED_HOOK
    can_ask = False  # On `ask`, it runs the command.
    shell_tools = ("Bash",)
    patch_tools = ("apply_patch",)
    reading_tools = ("update_plan", "view_image", "web_search", "spawn_agent", "wait_agent")

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        return chosen_path(environment, "CODEX_HOME", "~/.codex")

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        decision = super().refusal(reason, ask=ask)
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
