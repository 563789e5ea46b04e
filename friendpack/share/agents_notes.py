"""Tell whether agents keep notes that a brief or a pack takes only with `--with-agents`."""

from collections.abc import Iterable

from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER
from friendpack.context.catalogue import context_paths, is_note
from friendpack.entry import Entry, Kind, Skip, within
from friendpack.project.files import project_files
from friendpack.project.model import Project


def agents_keep_notes(project: Project, archive: Archive | None) -> bool:
    """`archive` stands in for the project's files."""
    items: Iterable[Entry | Skip]
    if archive:
        items = archive.entries.values()
    else:
        files = project_files(project)
        items = files.home.walk(files.excluded) if files.home else []
    entries = (item for item in items if isinstance(item, Entry) and item.kind is Kind.FILE)
    paths = [entry.path for entry in entries if entry.size and within(entry.path, AGENTS_FOLDER)]
    return any(is_note(path, rule.category) for path, rule in context_paths(paths).items())
