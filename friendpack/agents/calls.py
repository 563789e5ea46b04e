"""Read from a hook's payload what a tool is about to do. It imports nothing that takes time."""

import os

from friendpack.agents import commands
from friendpack.agents.agent import Agent

_FILE_FIELDS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_START = "*** Begin Patch"
_PATCH_HEADS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_LONGEST_PATH = 1024


class ToolCall:
    """Unless its agent's record knows better, a tool may write anything."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.id = ""
        self.only_reads = False
        self.command = ""
        """The shell command that it runs, if any."""
        self.files: list[str] = []
        """All that it can write. Empty if that is not known."""
        self.mentions: list[str] = []
        """Its other arguments that may be paths."""
        self.folder = ""
        """Where it runs, from the agent's own folder."""


def tool_call(agent: Agent, payload: dict[str, object]) -> ToolCall:
    call = ToolCall(str(payload.get("tool_name") or payload.get("toolName") or ""))
    call.id = str(payload.get("tool_use_id") or "")
    if call.name in agent.reading_tools:
        call.only_reads = True
        return call
    arguments = _arguments(payload)
    texts = [value for value in arguments.values() if isinstance(value, str)]
    if call.name in agent.file_tools:
        named = [arguments.get(field) for field in _FILE_FIELDS]
        call.files = [name for name in named if isinstance(name, str) and name]
        if agent.searches_for_files and not all(map(os.path.isabs, call.files)):
            call.files, call.mentions = [], call.files
    elif call.name in agent.patch_tools:
        call.files = [name for text in texts for name in _patched_files(text)]
    elif command := _command(arguments):
        call.command = command
        call.folder = str(arguments.get("dir_path") or arguments.get("workdir") or "")
        is_shell = call.name in agent.shell_tools or not call.name
        call.only_reads = is_shell and commands.only_reads(command)
        call.mentions = commands.possible_paths(command)
    else:
        call.mentions = [text for text in texts if len(text) < _LONGEST_PATH and "\n" not in text]
    return call


def _arguments(payload: dict[str, object]) -> dict[str, object]:
    arguments = payload.get("tool_input") or payload.get("toolArgs")
    if isinstance(arguments, str) and arguments.startswith("{"):
        import json

        arguments = json.loads(arguments)
    if isinstance(arguments, str):
        return {"input": arguments}
    return arguments if isinstance(arguments, dict) else {"command": payload.get("command")}


def _command(arguments: dict[str, object]) -> str:
    command = arguments.get("command")
    if isinstance(command, list):
        import shlex

        return shlex.join(map(str, command))
    return command if isinstance(command, str) else ""


def _patched_files(text: str) -> list[str]:
    """Read the names in a patch of the form that `apply_patch` takes."""
    if _PATCH_START not in text:
        return []
    heads = [line for line in map(str.strip, text.split("\n")) if line.startswith(_PATCH_HEADS)]
    return [head.partition(": ")[2] for head in heads]
