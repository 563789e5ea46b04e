"""Which files are a project's own notes, and what each is for."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from friendpack.context.catalogue import context_paths
from friendpack.entry import Entry, open_file
from friendpack.finding import Category
from friendpack.health.ledger.markdown import MAX_NOTE
from friendpack.project.find import nested_folders
from friendpack.project.model import Project

DATE = re.compile(
    r"(?<!\d)(?:19|20)\d\d(?:[-/.]\d\d?|\d{4}(?!\d)|\s*年|\s*Q[1-4])|令和|\d月\d\d?日"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?(?: \d\d?,?)? (?:19|20)\d\d"
    r"|\b(?:as of|in|since) (?:19|20)\d\d\b",
    re.IGNORECASE,
)
CONFLICT_COPY = re.compile(
    r"\.sync-conflict-[-\w]+|[_.]conflict-\d[-\d]*| ?\([^()]*(?:conflict|競合)[^()]*\)"
    # OneDrive adds the machine's name. iCloud adds a number, which only friend's names rule out.
    r"|-(?:desktop|laptop)-[a-z\d]{7,8}(?=\.)|(?:(?<=\.memory)|(?<=\.summary)) \d(?=\.md$)",
    re.IGNORECASE,
)
UNSYNCED = "_errors.md"

_BACKUP = re.compile(r"^\.?#|[-_. ](?:bak|backup|orig|old|copy)\b|コピー", re.IGNORECASE)

Reader = Callable[[Entry], bytes]


@dataclass(frozen=True)
class Role:
    category: Category
    append_only: bool
    is_note: bool
    """Memory or a summary, as text that a person or an assistant keeps up."""
    is_dated: bool


def roles(project: Project, entries: Iterable[Entry], *, nested: bool = False) -> dict[str, Role]:
    """A nested project's context is left out unless asked for: it has its own ledger."""
    files = {project.prefix + entry.path: entry for entry in entries}
    rules = context_paths(files)
    inner = nested_folders(
        project, [e.path for asked, e in files.items() if asked in rules or e.vault_note]
    )
    found = {}
    for asked, entry in files.items():
        if nested or entry.path not in inner:
            if rule := rules.get(asked):
                found[entry.path] = _role(entry.path, rule.category, rule.append_only)
            elif entry.vault_note:
                found[entry.path] = _role(entry.path, Category.MEMORY, append_only=True)
    return found


def _role(path: str, category: Category, append_only: bool) -> Role:
    name = path.rpartition("/")[2]
    is_note = (
        category in (Category.MEMORY, Category.SUMMARY)
        and name.lower().endswith((".md", ".txt", ".org"))
        and name != UNSYNCED
        and not _BACKUP.search(name)
        and not CONFLICT_COPY.search(name)
    )
    is_dated = append_only or bool(DATE.search(path)) or "/plans/" in path
    return Role(category, append_only, is_note, is_dated)


def main_notes(project: Project, entries: Mapping[str, Entry]) -> list[Entry]:
    """The summaries, then the memory, that say where the work stands: friend's, if it has any."""
    ranked = [
        (role.category is not Category.SUMMARY, path.count("/"), path)
        for path, role in roles(project, entries.values()).items()
        if role.is_note and not role.is_dated and entries[path].size <= MAX_NOTE
    ]
    paths = [path for *_, path in sorted(ranked)]
    friends = [path for path in paths if "ai-interaction." in path.lower()]
    return [entries[path] for path in (friends or paths)[:10]]


def read_disk(entry: Entry) -> bytes:
    with open_file(entry.disk or "") as file:
        return file.read(MAX_NOTE + 1)
