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
    """A nested project's context is left out unless asked for: it has its own ledger."""
    found = {e.path: _role(e.path, Category.MEMORY, True) for e in entries if e.vault_note}
    for path, rule in context_rules(project, entries).items():
        found[path] = _role(path, rule.category, rule.append_only, not rule.private)
    inner = {} if nested else nested_folders(project, found)
    return {path: role for path, role in found.items() if path not in inner}


def _role(path: str, category: Category, append_only: bool, is_instructions: bool = False) -> Role:
    is_dated = append_only or bool(DATE.search(path)) or "/plans/" in path
    return Role(category, append_only, is_note(path, category), is_dated, is_instructions)


def main_notes(project: Project, entries: Mapping[str, Entry]) -> list[Entry]:
    """The summaries, then the memory, that say where the work stands: friend's, if it has any."""
    ranked = [
        (role.category is not Category.SUMMARY, path.count("/"), path)
        for path, role in roles(project, entries.values()).items()
        if role.is_note
        and not (role.is_dated or role.is_instructions)
        and entries[path].size <= MAX_NOTE
    ]
    paths = [path for *_, path in sorted(ranked)]
    friends = [path for path in paths if "ai-interaction." in path.lower()]
    agents = sorted(filter(is_in_home, paths), key=lambda path: not path.endswith("/MEMORY.md"))
    others = friends or [path for path in paths if not is_in_home(path)]
    return [entries[path] for path in (*others[:10], *agents[:10])]


def read_disk(entry: Entry) -> bytes:
    with open_file(entry.disk or "") as file:
        return file.read(MAX_NOTE + 1)
