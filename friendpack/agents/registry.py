"""The agents that friendpack knows, and where each keeps its settings.

The hook's entry point reads this before every shell command, so it imports nothing heavy.
"""

import os

TITLES = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "copilot": "Copilot CLI",
    "cursor": "Cursor",
    "opencode": "opencode",
}
"""Each agent's name, which is also its module here, and what its makers call it."""

# The variable that moves the folder, what it is by default under the home folder, and the rest.
_FOLDERS = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", ""),
    "codex": ("CODEX_HOME", ".codex", ""),
    "gemini": ("GEMINI_CLI_HOME", "", ".gemini"),
    "copilot": ("COPILOT_HOME", ".copilot", ""),
    "cursor": ("", ".cursor", ""),
    "opencode": ("XDG_CONFIG_HOME", ".config", "opencode"),
}


def agent_folder(name: str) -> str:
    """The agent's own folder for this user, such as `~/.claude`. It may not exist."""
    variable, default, rest = _FOLDERS[name]
    start = os.environ.get(variable) or os.path.join("~", default)
    return os.path.abspath(os.path.join(os.path.expanduser(start), rest))
