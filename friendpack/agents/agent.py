"""The record that says all that the rest of friendpack knows about one coding agent.

The hook imports this before every tool call, so it imports nothing that takes time.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

PROMPT, STOP, TOOL, DONE, FAILED = "prompt", "stop", "tool", "done", "failed"
"""The events, as `friendpack-hook` is told them. The last three are before and after a tool."""
SHELL = "shell"
"""The event before a shell command, in an agent that has one, and in hooks of release 1."""

HOOK_SECONDS = 60
"""How long an agent is told to wait at a prompt, and before a tool."""

TRUSTED_FOLDER, APPROVED_HOOK = "trusted-folder", "approved-hook"
"""What an agent may need from its user before it runs a hook."""


class Agent:
    """Each agent's package sets these in a subclass, and has two modules beside it.

    `layout.py` has a `LAYOUT`, which finds the agent's files for a project. `transcript.py` has
    `turns`, which reads one record of a conversation.
    """

    name: str
    """What the user types, and the name of its package."""
    title: str
    """What its makers call it."""

    profile_variables: tuple[str, ...]
    """The environment variables that choose where it keeps its settings and conversations."""
    command_variables: tuple[str, ...]
    """Those that it sets for a command that it runs. They show that a model reads the output."""

    settings_file: str
    """The file that holds the hook, from `settings_folder`."""
    has_plugin = False
    """That file is the `plugin.js` of this package, and not a JSON table of hooks."""
    owns_settings_file = False
    """The file holds nothing but friendpack's hooks, and is deleted with them."""
    events: dict[str, str]
    """Its own name for each event."""
    has_flat_table = False
    """Its hooks are listed directly under each event, and not in groups."""
    background_events: tuple[str, ...] = ()
    """The events at which it can be told not to wait for the hook."""
    timeout_units_per_second = 1
    wraps_command = False
    """The hook's command may be put behind a pipe, or have a here-document appended."""
    needs: str | None = TRUSTED_FOLDER
    borrows_hooks_of: str | None = None
    """The agent whose hooks it runs as well as its own."""

    shell_tools: tuple[str, ...] = ()
    file_tools: tuple[str, ...] = ()
    """Each writes only the one file that its arguments name."""
    searches_for_files = False
    """Such a tool may take a relative path for any file of the project whose path ends so."""
    patch_tools: tuple[str, ...] = ()
    """Each writes only the files that its patch names."""
    reading_tools: tuple[str, ...] = ()
    """These write no file. Among them is one that starts a subagent whose own tools are hooked."""

    can_ask = True
    """It can put a command to its user. Otherwise a command that needs consent is denied."""
    tells_at: tuple[str, ...] = (PROMPT, STOP, TOOL, SHELL)
    """The events at which a hook's answer can bring its user a message."""
    adds_context_at = PROMPT
    """The event at which a hook's answer can bring the model a message."""

    def settings_folder(self, environment: "Mapping[str, str]") -> str:
        """Its own folder, such as `~/.claude`, which may not exist."""
        raise NotImplementedError

    def data_place(self, environment: "Mapping[str, str]") -> str:
        """Where it keeps conversations. Two environments with one place are one profile."""
        return self.settings_folder(environment)

    def is_caller(self, payload: dict[str, object]) -> bool:
        """Whether this agent sent a payload to the hook that it borrows."""
        return False

    def project_folders(self, payload: dict[str, object]) -> list[str]:
        """The folders that it was started in, if it tells them apart from where it is now."""
        return []

    def can_tell(self, event: str, payload: dict[str, object]) -> bool:
        return event in self.tells_at and payload.get("shows_messages") is not False

    def can_answer_prompt(self, payload: dict[str, object]) -> bool:
        """Whether the hook can keep this prompt from the model, and show an answer of its own."""
        return True

    def with_notice(self, answer: dict[str, object], event: str, notice: str) -> dict[str, object]:
        """Add a message for the user to the hook's answer, which may be empty."""
        earlier = answer.get("systemMessage")
        return answer | {"systemMessage": f"{earlier}\n{notice}" if earlier else notice}

    def with_context(self, answer: dict[str, object], news: str) -> dict[str, object]:
        """Add a message for the model to the hook's answer."""
        output = {"hookEventName": self.events[PROMPT], "additionalContext": news}
        return answer | {"hookSpecificOutput": output}

    def prompt_answer(self, words: str) -> dict[str, object]:
        """The answer that keeps a prompt from the model, and shows the user these words."""
        return {"decision": "block", "reason": words}

    def refusal(self, reason: str, *, ask: bool) -> dict[str, object]:
        """The answer that stops a command. One in another agent's shape would let it run."""
        return {"permissionDecision": "ask" if ask else "deny", "permissionDecisionReason": reason}


def chosen_path(environment: "Mapping[str, str]", variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(environment.get(variable) or default))


def for_model_to_pass_on(notice: str) -> str:
    """Word a message for an agent that gives a hook no way to reach its user."""
    return f"Pass this on to the user, word for word:\n{notice}"
