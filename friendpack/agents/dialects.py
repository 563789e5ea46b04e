"""How each agent calls a hook, and how it must be answered.

The hook reads this before every shell command, so it imports nothing.
"""

PROMPT, STOP, SHELL = "prompt", "stop", "shell"

_CLAUDE = {PROMPT: "UserPromptSubmit", STOP: "Stop", SHELL: "PreToolUse"}
EVENTS = {
    "claude": _CLAUDE,
    "codex": _CLAUDE,
    "gemini": {PROMPT: "BeforeAgent", STOP: "AfterAgent", SHELL: "BeforeTool"},
    "copilot": {PROMPT: "userPromptSubmitted", STOP: "agentStop", SHELL: "preToolUse"},
    "cursor": {PROMPT: "beforeSubmitPrompt", STOP: "stop", SHELL: "beforeShellExecution"},
}
SHELL_TOOLS = {"claude": "Bash|PowerShell", "codex": "Bash", "gemini": "run_shell_command"}
HOOK_SECONDS = 60
"""How long an agent is told to wait before a shell command. Only an audit takes so long."""

# Codex runs the command on `ask`, and opencode's plugins have no way to ask.
CAN_ASK = ("claude", "gemini", "copilot", "cursor")
SHOWS_MESSAGES = ("claude", "codex", "gemini", "opencode")


def refusal(agent: str, reason: str, *, ask: bool) -> dict[str, object]:
    """A shape that is foreign to an agent would let the command run."""
    decision = "ask" if ask else "deny"
    if agent == "gemini":
        return {
            "decision": decision,
            "reason": reason,
            **({"systemMessage": reason} if ask else {}),
        }
    if agent == "cursor":
        return {"permission": decision, "user_message": reason, "agent_message": reason}
    answer: dict[str, object] = {"permissionDecision": decision, "permissionDecisionReason": reason}
    if agent in ("claude", "codex"):
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}
    return answer
