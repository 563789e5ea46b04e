"""Sort the files in the agents' folders, beyond a project's own, by what a scrub may do to them."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from friendpack.agents.profile import Profile
from friendpack.keep.scrub.databases import COMPANIONS
from friendpack.keep.scrub.remaining import Left
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file

# What each agent keeps beside its conversations: prompts, tools' results, logs and databases.
_SIDE_COPIES = {
    "claude": r"history\.jsonl|projects/[^/]+/sessions-index\.json|(?:debug|file-history|logs"
    r"|paste-cache|session-env|sessions|shell-snapshots|tasks|telemetry|todos)/.+",
    "codex": r"(?:history|session_index)\.jsonl|[^/]+\.sqlite|(?:log|shell_snapshots|sqlite)/.+",
    "copilot": r"command-history-state\.json|[^/]+\.db|(?:logs|history-session-state)/.+",
    "cursor": r"prompt_history\.json|projects/[^/]+/(?:agent-tools|terminals)/.+",
    "gemini": r"tmp/[^/]+/(?:logs\.json|shell_history|(?:logs|tool[-_]outputs?)/.+)",
    "opencode": r"[^/]+\.db|prompt-history\.jsonl|(?:log|shell|tool-output)/.+"
    r"|storage/(?:message|part|session)/.+",
}
_SETTINGS = re.compile(
    r"(?i)(?:auth|accounts|config|credentials|creds|mcp|settings|tokens|\.claude)"
    r"[^/]*\.(?:jsonc?|toml|db|sqlite)(?:\.[^/]*)?$"
)
_PROGRAMS = ("bin", "extensions", "packages", "pkg", "plugins", "vendor_imports")
# Cursor names each row of this database by its digest.
_NAMED_BY_DIGEST = "store.db"


class SideFile(NamedTuple):
    disk: str
    left: Left | None
    """Why it may not be changed. None for a side copy."""


def side_files(profile: Profile, conversations: Collection[str]) -> Iterator[SideFile]:
    """`conversations` are the ids of the project's own, whose folders count as side copies."""
    agent = profile.agent.name
    side_copy = re.compile(_SIDE_COPIES[agent], re.DOTALL)
    for folder in _folders_of(profile):
        for disk in _files_below(folder):
            inner = Path(os.path.relpath(disk, folder)).as_posix()
            *parents, name = inner.split("/")
            is_own = any(parent in conversations for parent in parents)
            is_copy = is_own or bool(side_copy.fullmatch(inner))
            # A tool's result is named after the tool, as in `mcp-github-get_config-1.json`.
            is_output = (is_copy and bool(parents)) or "tool-results" in parents
            is_settings = bool(_SETTINGS.search(name)) and not is_output
            if is_settings or is_credential_file(inner, load_rules()):
                yield SideFile(disk, Left.AGENT_SETTINGS)
            elif name == _NAMED_BY_DIGEST:
                yield SideFile(disk, Left.SEALED_FIELD)
            elif is_copy or disk == profile.place:
                yield SideFile(disk, None)
            else:
                yield SideFile(disk, Left.OTHER_CONTEXT)
    if agent == "claude" and (settings := Path.home() / ".claude.json").is_file():
        yield SideFile(str(settings), Left.AGENT_SETTINGS)


def _folders_of(profile: Profile) -> list[str]:
    if profile.agent.name != "opencode":
        return [profile.place]
    state = os.getenv("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return [profile.place, os.path.join(state, "opencode")]


def _files_below(top: str) -> Iterator[str]:
    """A database stands for its companions too."""
    if os.path.isfile(top):
        yield top
    for folder, subfolders, files in os.walk(top):
        # Further down, a folder may be named after a project.
        programs = (*_PROGRAMS, "node_modules") if folder == top else ("node_modules",)
        subfolders[:] = [name for name in subfolders if name not in programs]
        for disk in (os.path.join(folder, name) for name in sorted(files)):
            is_companion = disk.endswith(COMPANIONS) and os.path.isfile(disk.rpartition("-")[0])
            if os.path.isfile(disk) and not os.path.islink(disk) and not is_companion:
                yield disk
