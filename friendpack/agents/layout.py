"""What each agent's layout says: where its files lie, and how they move to another folder."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar, NamedTuple

from friendpack.agents import branches
from friendpack.agents.profile import Profile
from friendpack.agents.skills import UNKEPT_FOLDER
from friendpack.context.agent_paths import USER
from friendpack.entry import Why, within
from friendpack.errors import cause
from friendpack.reason import Reason
from friendpack.text import nfc

Found = tuple[str, str, str]
"""A file's subfolder and inner path, as in AgentPath, and where it is on disk."""


EVERY_PROJECT = "every project"
"""Stands in `Layout.shared_with` for a memory that all projects have in common."""


def comparable(folder: str) -> str:
    return nfc(os.path.normcase(folder)).replace("\\", "/").rstrip("/")


AT_ROOT = ""
"""The subfolder of an agent that worked in the project's root itself."""


@dataclass(frozen=True)
class Place:
    """A project, as agents know it: by the folders that they work in."""

    root: str
    former: tuple[str, ...] = ()
    """The roots that it had before, on this machine or another."""
    repository: str | None = None
    """The main git root that it lies in."""
    owns: Callable[[str], bool] = lambda sub: True
    """False for a subfolder that is another project's."""
    is_project: Callable[[str], bool] = lambda folder: False
    """Whether any folder on this machine is the root of a project."""

    def folder(self, sub: str) -> str:
        return os.path.join(self.root, *sub.split("/")) if sub else self.root

    def sub_of(self, folder: str, roots: Iterable[str] = ()) -> str | None:
        """Say where a working folder lies below the root, or below one of `roots`.

        The root itself gives the empty string, and a folder that is not the project's gives None.
        """
        wanted = comparable(folder)
        for root in map(comparable, roots or [self.root]):
            is_same_windows_folder = ":" in root and wanted.lower() == root.lower()
            if within(wanted, root) or is_same_windows_folder:
                parts = re.split(r"[\\/]", folder.rstrip("\\/"))
                root_depth = root.count("/") + 1
                sub = "/".join(parts[root_depth:])
                return sub if self.owns(sub) else None
        return None

    def moved(self, folder: str) -> str:
        """Return today's form of a working folder that a conversation names."""
        roots = sorted((self.root, *self.former), key=len, reverse=True)
        sub = dataclasses.replace(self, owns=lambda sub: True).sub_of(folder, roots)
        return folder if sub is None else self.folder(sub)


class LeftOut(NamedTuple):
    """A file or folder that may be the project's, and is not among its files."""

    sub: str
    inner: str
    """Empty for all that the agent has."""
    why: Why
    reason: str
    detail: str = ""


class ForkPoint(NamedTuple):
    """Where a fork's history ends in the conversation that it was made from."""

    parent: str
    offset: int


class Layout:
    """One agent's files for one project, in one profile."""

    kept: ClassVar[str] = "(?!)"
    """The allow-list: an expression for the inner paths. No other file is read or written."""
    user_wide: ClassVar[str] = "(?!)"
    """The same for the user-wide files, from the agent's folder."""
    user_folders: ClassVar[tuple[str, ...]] = ()
    """The folders that those may lie in, besides the agent's own."""
    one_for_all: ClassVar[bool] = False
    """Its conversations lie together, whatever their project, so one id has one working folder."""
    branch_digits: ClassVar[slice] = slice(0, 8)
    """The hexadecimal digits of a conversation's id that a branch of it has others for."""

    def __init__(self, place: Place, profile: Profile) -> None:
        self.place, self.profile = place, profile
        self.folder = profile.place
        self.user_folder = profile.agent.settings_folder(profile.variables)
        self.shared_with: str | None = None
        """Set by `files`, if the memory is also that of this other folder."""
        self.left_out: list[LeftOut] = []
        """Filled by `files`."""

    def files(self) -> Iterator[Found]:
        """Yield the project's own files, of which the caller keeps those of the allow-list."""
        raise NotImplementedError

    def working_folders(self) -> Iterator[str]:
        """Yield each folder that this profile has a conversation in, whatever its project.

        A folder may come twice, or be gone. What cannot be read is passed over.
        """
        raise NotImplementedError

    def disk(self, sub: str, inner: str) -> str:
        """Return where a file is on this machine, or where a restore must put it."""
        raise NotImplementedError

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes] | None:
        """Change a conversation so that the agent can go on with it here. None keeps it as is."""
        return None

    @staticmethod
    def is_log(inner: str) -> bool:
        """Tell whether a conversation's file has its turns, and so is meant only to grow."""
        return inner.endswith((".jsonl", ".jsonl.zst"))

    @staticmethod
    def records(inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Reduce a log to what is the same in its copies on all machines."""
        return lines

    def lasting_name(self, inner: str) -> str:
        """Return the part of a conversation's path that stays when the agent puts it away."""
        return inner

    def can_complete(self, disk: str) -> bool:
        """Tell whether turns that are added to this file would reach the agent."""
        return True

    def family_of(self, conversation: str) -> str | None:
        """Return what the ids of a conversation's branches share, or None if it can have none."""
        return branches.family_of(conversation, self.branch_digits)

    def branch_id(self, conversation: str, digest: str) -> str:
        return branches.branch_id(conversation, self.branch_digits, digest)

    @classmethod
    def with_id(cls, line: bytes, old_id: str, new_id: str) -> bytes:
        return line.replace(os.fsencode(old_id), os.fsencode(new_id))

    def with_fork_point(
        self, lines: Iterator[bytes], moved: Callable[[ForkPoint], ForkPoint]
    ) -> Iterator[bytes]:
        """If the conversation is a fork that points into its parent's file, move that point."""
        return lines

    def companions(self, sub: str) -> dict[str, bytes]:
        """Return what the agent needs beside restored files to find them, by inner path."""
        return {}

    def resume_commands(self, disk: str) -> list[list[str]]:
        """List what the user must run before the agent can go on with a restored conversation."""
        return []

    def note_conversation(self, conversation: str, transcript: str) -> None:
        """A hook has told that this conversation is held in the project."""

    def forget(self) -> None:
        """Delete what friendpack keeps outside the store about this agent and this project."""

    def user_files(self) -> Iterator[Found]:
        for name in names_in(self.user_folder):
            if re.fullmatch(self.user_wide, name):
                yield "", USER + name, os.path.join(self.user_folder, name)
        for name in self.user_folders:
            yield from self.files_below(os.path.join(self.user_folder, name), "", f"{USER}{name}/")

    def files_below(self, folder: str, sub: str, lead: str) -> Iterator[Found]:
        """Yield a folder's files, with `lead` before their paths. Follow no link to a folder."""
        for name in self.names_in(folder, sub, lead):
            disk = os.path.join(folder, name)
            if lead.startswith(f"{USER}skills/") and re.fullmatch(UNKEPT_FOLDER, name):
                continue  # It may hold thousands of files, and none is on the allow-list.
            if os.path.isdir(disk) and not os.path.islink(disk):
                yield from self.files_below(disk, sub, f"{lead}{name}/")
            else:
                yield sub, lead + name, disk

    def names_in(self, folder: str, sub: str, inner: str) -> list[str]:
        """List a folder. One that cannot be listed is left out, and costs no other."""
        try:
            return names_in(folder)
        except OSError as error:
            self.leave_unread(sub, inner, error)
            return []

    def leave_unread(self, sub: str, inner: str, error: OSError) -> None:
        self.left_out.append(LeftOut(sub, inner.rstrip("/"), Why.UNREAD, cause(error)))

    def leave_unknown(self, sub: str, inner: str) -> None:
        self.left_out.append(LeftOut(sub, inner, Why.UNREAD, Reason.UNKNOWN_FORM))


def layout_of(place: Place, profile: Profile) -> Layout:
    return layout_class(profile.agent.name)(place, profile)


def layout_class(agent: str) -> type[Layout]:
    layout: type[Layout] = import_module(f"friendpack.agents.{agent}.layout").LAYOUT
    return layout


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def slug_of(folder: str) -> str:
    """Replace each UTF-16 unit that is no ASCII letter or digit with a dash."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", folder)


def real_folder(folder: str) -> str:
    """Follow the links in a working folder that a conversation names, if it is a valid path."""
    if os.path.isabs(folder) and "\0" not in folder:
        return os.path.realpath(folder)
    return folder
