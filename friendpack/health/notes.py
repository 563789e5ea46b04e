"""Which files are a project's own notes, and what each is for."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from friendpack.context.agent_paths import is_in_home
from friendpack.context.catalogue import is_note
from friendpack.entry import Entry, open_file
from friendpack.finding import Category
from friendpack.project.files import context_rules
from friendpack.project.find import nested_folders
from friendpack.project.model import Project

MAX_NOTE = 1 << 20
"""A larger file is no hand-kept note, and is not read as Markdown."""

_MOST_NOTES = 10

DATE = re.compile(
    r"(?<!\d)(?:19|20)\d\d(?:[-/.]\d\d?|\d{4}(?!\d)|\s*年|\s*Q[1-4])|令和|\d月\d\d?日"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?(?: \d\d?,?)? (?:19|20)\d\d"
    r"|\b(?:as of|in|since) (?:19|20)\d\d\b",
    re.IGNORECASE,
)

Reader = Callable[[Entry], bytes]


@dataclass(frozen=True)
class Role:
    category: Category
    append_only: bool
    is_note: bool
    is_dated: bool
    is_instructions: bool = False


def roles(project: Project, entries: Collection[Entry], *, nested: bool = False) -> dict[str, Role]:
    """Say what each context file is for, by its path.

    A nested project's context is left out unless it is asked for, since it has its own ledger.
    """
    role_of = {
        entry.path: _role(entry.path, Category.MEMORY, append_only=True)
        for entry in entries
        if entry.vault_note
    }
    for path, rule in context_rules(project, entries).items():
        role_of[path] = _role(
            path, rule.category, append_only=rule.append_only, is_instructions=not rule.private
        )
    left_out = {} if nested else nested_folders(project, role_of)
    return {path: role for path, role in role_of.items() if path not in left_out}


def _role(
    path: str, category: Category, *, append_only: bool, is_instructions: bool = False
) -> Role:
    is_dated = append_only or bool(DATE.search(path)) or "/plans/" in path
    return Role(category, append_only, is_note(path, category), is_dated, is_instructions)


def main_notes(project: Project, entries: Mapping[str, Entry]) -> list[Entry]:
    """Choose the notes that say where the work stands: the summaries, then the memory.

    If the project has friend's notes, they stand for all of its own. The agents' notes follow.
    """
    role_of = roles(project, entries.values())

    def is_current_note(path: str) -> bool:
        role = role_of[path]
        if role.is_dated or role.is_instructions:
            return False
        return role.is_note and entries[path].size <= MAX_NOTE

    def rank(path: str) -> tuple[bool, int, str]:
        return role_of[path].category is not Category.SUMMARY, path.count("/"), path

    paths = sorted(filter(is_current_note, role_of), key=rank)
    friends_notes = [path for path in paths if "ai-interaction." in path.lower()]
    own_notes = friends_notes or [path for path in paths if not is_in_home(path)]
    agents_notes = [path for path in paths if is_in_home(path)]
    agents_notes.sort(key=lambda path: not path.endswith("/MEMORY.md"))
    return [entries[path] for path in own_notes[:_MOST_NOTES] + agents_notes[:_MOST_NOTES]]


def read_disk(entry: Entry) -> bytes:
    with open_file(entry.disk or "") as file:
        return file.read(MAX_NOTE + 1)
