"""Put friendpack's hook into an agent's own settings, take it out, and see whether it is there."""

import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from friendpack import atomic
from friendpack.agents import activity
from friendpack.agents.agent import Agent
from friendpack.agents.hook_command import hook_command
from friendpack.agents.hook_table import PROGRAM, empty_table, entry_for, with_entries
from friendpack.agents.original import as_it_was, forget_original, remember_original
from friendpack.agents.registry import AGENTS
from friendpack.ask import Ask, require_yes
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.settings import jsonc
from friendpack.settings.edit import encoded_like
from friendpack.settings.read import read_text
from friendpack.system.disks import WINDOWS
from friendpack.system.programs import find_program, own_program
from friendpack.system.state import read_state, write_state


class SettingsEdit(NamedTuple):
    agent: Agent
    path: Path
    before: str | None
    after: str | None
    """None where there is no file."""

    @property
    def changed(self) -> bool:
        return self.before != self.after


class HookState(NamedTuple):
    agent: Agent
    last_run: datetime | None
    """None if it has not run since it was installed."""
    is_gone: bool
    """The hook was installed, and its entry or its program is no longer there."""
    is_outdated: bool
    """It is not as this release writes it."""
    elsewhere: Path | None
    """The settings file that is at fault, if that is another profile's."""


def change_hooks(
    agents: Iterable[Agent], ask: Ask[list[SettingsEdit]], *, remove: bool, dry_run: bool = False
) -> list[SettingsEdit]:
    """Install or remove the hooks. Every file is read and checked before any is written.

    Installing also renews the hook in the agent's other profiles that had it.
    """
    edits = []
    for agent in agents:
        edits += [_plan_removal(agent, _settings_path(agent))] if remove else plan_install(agent)
    if dry_run:
        return edits
    if changing := [edit for edit in edits if edit.changed]:
        require_yes(ask, changing)
    apply_edits(edits, remove=remove)
    return edits


def agents_here() -> list[Agent]:
    """List the agents that have a folder of their own on this machine, or are on PATH."""
    return [
        agent
        for agent in AGENTS.values()
        if os.path.isdir(agent.settings_folder(os.environ))
        or os.path.exists(agent.data_place(os.environ))
        or _installed_paths(agent)
        or find_program(agent.name)
    ]


def plan_install(agent: Agent) -> list[SettingsEdit]:
    program = _own_hook_program()
    return [_plan(agent, path, program) for path in _known_paths(agent)]


def plan_removal_everywhere() -> list[SettingsEdit]:
    """Plan to take the hook out of each profile of each agent that has it."""
    edits = [
        _plan_removal(agent, path)
        for agent in AGENTS.values()
        for path in _known_paths(agent)
        if _has_hook(path)
    ]
    return [edit for edit in edits if edit.changed]


def apply_edits(edits: list[SettingsEdit], *, remove: bool) -> None:
    program = None if remove else _own_hook_program()
    for edit in edits:
        if edit.changed:
            if not remove and PROGRAM not in (edit.before or ""):
                stripped = _edited(edit.agent, edit.path, edit.after, None)
                remember_original(edit.path, edit.before, stripped)
            _apply(edit)
        _remember(edit, program)
        if remove:
            forget_original(edit.path)


def hook_states() -> list[HookState]:
    """Check the agents that have the hook, or had it until something else took it out."""
    states = map(_state_of, AGENTS.values())
    return [state for state in states if state]


def _state_of(agent: Agent) -> HookState | None:
    program = os.fsdecode(read_state(f"installed-{agent.name}"))
    paths, current = _installed_paths(agent), _settings_path(agent)
    # Release 1.0 noted the program alone.
    if _has_hook(current) or (program and not read_state(f"settings-{agent.name}")):
        paths.append(current)
    if not paths:
        return None
    lost = [path for path in paths if not _has_hook(path)]
    is_gone = bool(lost) or bool(program and not os.path.exists(program))
    outdated = [] if is_gone else [path for path in paths if _is_outdated(agent, path, program)]
    elsewhere = next((path for path in lost + outdated if path != current), None)
    ran = activity.last_run(agent.name)
    last_run = datetime.fromtimestamp(ran).astimezone() if ran else None
    return HookState(agent, last_run, is_gone, bool(outdated), elsewhere)


def _has_hook(path: Path) -> bool:
    try:
        return PROGRAM in (read_text(path) or "")
    except (FriendpackError, OSError):
        return False


def _is_outdated(agent: Agent, path: Path, program: str) -> bool:
    try:
        return _plan(agent, path, program or _own_hook_program()).changed
    except (FriendpackError, OSError):
        return True  # `hooks install` names what is wrong.


def _settings_path(agent: Agent) -> Path:
    return Path(agent.settings_folder(os.environ), agent.settings_file)


def _known_paths(agent: Agent) -> list[Path]:
    return list(dict.fromkeys([_settings_path(agent), *_installed_paths(agent)]))


def _installed_paths(agent: Agent) -> list[Path]:
    """List the settings files that were given the hook, in those profiles that still exist."""
    noted = read_state(f"settings-{agent.name}").split(b"\0")
    paths = (Path(os.fsdecode(path)) for path in noted if path)
    depth_in_profile = agent.settings_file.count("/")
    return [path for path in paths if path.parents[depth_in_profile].is_dir()]


def _remember(edit: SettingsEdit, program: str | None) -> None:
    name = edit.agent.name
    paths = [path for path in _installed_paths(edit.agent) if path != edit.path]
    if program:
        paths.append(edit.path)
        write_state(f"installed-{name}", os.fsencode(program))
    elif not paths:
        write_state(f"installed-{name}", None)
    write_state(f"settings-{name}", b"\0".join(map(os.fsencode, paths)) or None)


def _own_hook_program() -> str:
    if not (program := own_program(PROGRAM)):
        message = _("this installation has no {program}").format(program=PROGRAM)
        raise FriendpackError(message, _("Install friendpack again."))
    return program


def _plan(agent: Agent, path: Path, program: str | None) -> SettingsEdit:
    """Plan the edit of one settings file. With no `program`, it takes the hook out."""
    before = read_text(path)
    return SettingsEdit(agent, path, before, _edited(agent, path, before, program))


def _plan_removal(agent: Agent, path: Path) -> SettingsEdit:
    edit = _plan(agent, path, None)
    if not edit.changed:
        return edit
    after = as_it_was(path, edit.after)
    # The user has since made the file a link, as to a folder of dotfiles.
    return edit if after is None and path.is_symlink() else edit._replace(after=after)


def _edited(agent: Agent, path: Path, before: str | None, program: str | None) -> str | None:
    if agent.has_plugin:
        return _plugin(agent, program) if program else None
    wanted = {}
    if program:
        for event, own_name in agent.events.items():
            command = hook_command(agent, event, program, windows=WINDOWS)
            wanted[own_name] = entry_for(agent, event, command)
    content = before if before and before.strip() else empty_table(agent)
    try:
        after = with_entries(content, wanted)
    except (ValueError, AttributeError, TypeError, KeyError) as error:
        if isinstance(error, ValueError):
            template = _("{path} cannot be changed safely: {reason}")
        else:
            template = _("{path} cannot be changed safely: `hooks` has an unexpected form")
        message = template.format(path=path, reason=error)
        raise FriendpackError(message, _("Correct it, then try again.")) from error
    if after == content:
        return before
    if agent.owns_settings_file and jsonc.parse(after) == jsonc.parse(empty_table(agent)):
        return None
    return after


def _plugin(agent: Agent, program: str) -> str:
    source = (Path(__file__).parent / agent.name / "plugin.js").read_text("utf-8")
    return source.replace("PROGRAM", json.dumps(program))


def _apply(edit: SettingsEdit) -> None:
    if read_text(edit.path) != edit.before:
        message = _("{path} changed meanwhile").format(path=edit.path)
        raise FriendpackError(message, _("Run the command again."))
    if edit.after is None:
        edit.path.unlink()
    else:
        edit.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(edit.path, encoded_like(edit.path, edit.after))
    write_state(f"ran-{edit.agent.name}", None)
