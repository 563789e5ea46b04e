"""Recognise the commands that would lift one of friendpack's gates, which only the user may do."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum

from friendpack.context import CONTEXT_FOLDER
from friendpack.errors import FriendpackError
from friendpack.project.find import find_project
from friendpack.routes.arguments import names, split
from friendpack.settings.read import FILE_NAME, Level, strictest
from friendpack.share.guard.shell import Command
from friendpack.share.guard.wrappers import friendpack_folder

_CHANGERS = names("dd mv rm tee truncate unlink")
_COPIERS = names("cp install ln")
_INTERPRETERS = names("node python python3")
_WRITES = re.compile(r"""["'][wa]b?\+?["']|r\+|write|unlink|remove|rename|replace|rmSync""")
_ANSWERS = ("FRIENDPACK_YES", "FRIENDPACK_ACCEPTED")


class Lift(StrEnum):
    ANSWER_YES = "answer-yes"
    CHANGE_SETTINGS = "change-settings"
    RESTORE_SETTINGS = "restore-settings"
    LOWER_LEVEL = "lower-level"
    RECORD_EXCEPTION = "record-exception"
    DELETE_MOMENTS = "delete-moments"
    SCRUB_HISTORY = "scrub-history"
    REMOVE_HOOK = "remove-hook"
    DISABLE_GIT_HOOKS = "disable-git-hooks"


def lifts_of(command: Command) -> Iterator[Lift]:
    if _answers_by_variable(command):
        yield Lift.ANSWER_YES
    if _changes_settings(command):
        yield Lift.CHANGE_SETTINGS
    if _sets_hooks_path(command):
        yield Lift.DISABLE_GIT_HOOKS
    if command.program == "friendpack" and (lift := _own_lift(command)):
        yield lift


def _answers_by_variable(command: Command) -> bool:
    aliases = " ".join(word for word in command.words if word.startswith("alias."))
    return any(name in command.variables or name in aliases for name in _ANSWERS)


def _changes_settings(command: Command) -> bool:
    program, words = command.program, command.words[1:]
    if any(map(_is_settings_file, command.writes)):
        return True
    if program in _COPIERS:
        return _copies_onto_settings(command)
    if program in ("sed", "perl"):
        return split(words, ()).has("-i", "--in-place") and any(map(_is_settings_file, words))
    if program in _INTERPRETERS:
        return any(FILE_NAME in word.lower() and _WRITES.search(word) for word in words)
    return program in _CHANGERS and any(map(_is_settings_file, words))


def _is_settings_file(word: str) -> bool:
    return re.split(r"[/\\=]", word)[-1].lower() == FILE_NAME


def _copies_onto_settings(command: Command) -> bool:
    """A copy that is put aside changes nothing."""
    *sources, target = split(command.words[1:], ()).operands or [""]
    place = command.folder / target
    if os.path.isdir(place) and any(map(_is_settings_file, sources)):
        place /= FILE_NAME
    is_here = os.path.realpath(place.parent) == os.path.realpath(command.folder)
    counts = is_here or os.path.lexists(place) or place.parent.name == CONTEXT_FOLDER
    return counts and _is_settings_file(place.name)


def _sets_hooks_path(command: Command) -> bool:
    if command.program != "git" or "config" not in command.words:
        return False
    # As the last word, the key is only read.
    return any(word.lower() == "core.hookspath" for word in command.words[:-1])


def _own_lift(command: Command) -> Lift | None:
    """Tell what a command of friendpack's own would lift."""
    verb, *rest = split(command.words[1:], names("-C"), stop=True).operands or [""]
    arguments = split(rest, names("--level --only -m -o"), stop=verb == "guard")
    if arguments.has("-n", "--dry-run", "-h", "--help"):
        return None
    match verb:
        case "allow":
            return Lift.RECORD_EXCEPTION
        case "prune":
            return Lift.DELETE_MOMENTS
        case "scrub":
            return Lift.SCRUB_HISTORY
        case "hooks" if "remove" in arguments.operands:
            return Lift.REMOVE_HOOK
        case "setup" if arguments.has("--remove"):
            return Lift.REMOVE_HOOK
        case "guard" | "pack" | "snapshot" | "sync" if arguments.has("-y", "--yes"):
            return Lift.ANSWER_YES
        case "restore" if any(FILE_NAME in path.lower() for path in arguments.values("--only")):
            return Lift.RESTORE_SETTINGS
        case "init" if _lowers_level(command, arguments.last("--level")):
            return Lift.LOWER_LEVEL
    return None


def _lowers_level(command: Command, typed_level: str | None) -> bool:
    """Compare with the project's level. If either cannot be read, take it to be lowered."""
    if not typed_level:
        return False
    with suppress(FriendpackError, OSError, ValueError):
        level = Level(typed_level.lower())
        return strictest(level, find_project(friendpack_folder(command)).level) is not level
    return True
