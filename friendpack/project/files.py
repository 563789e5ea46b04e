"""The project as it is on disk now: what a snapshot takes of it, and which part is context."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from friendpack.archive.manifest import MANIFEST_NAME
from friendpack.atomic import TEMPORARY
from friendpack.context.catalogue import HEAD, ContextRule, context_content, context_paths
from friendpack.entry import Entry, Kind, Skip, Why, in_git_folder, open_file, within
from friendpack.errors import FriendpackError
from friendpack.patterns import Patterns
from friendpack.project.model import Project
from friendpack.project.roots import Root, linked_context, roots_of
from friendpack.reason import Reason
from friendpack.settings.read import read_text
from friendpack.sources.tree import Listing
from friendpack.store.cards import Card
from friendpack.store.moment import Moment
from friendpack.text import nfc

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

IGNORE_FILE = ".friendpackignore"


class Exclusions:
    """One set of ignore lines."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = tuple(lines)
        self._all = Patterns(lines)
        # `logs/` or `*.pack` is not meant for git's own files, and would break the repository.
        self._in_git = Patterns(line for line in lines if ".git/" in line)

    def exclude(self, path: str, is_dir: bool) -> bool:
        return bool(
            (self._in_git if in_git_folder(path.rpartition("/")[0]) else self._all).decide(
                path, is_dir
            )
        )


def read_exclusions(project: Project, extra: Iterable[str] = ()) -> Exclusions:
    path = project.root / IGNORE_FILE
    numbered = enumerate((read_text(path) or "").splitlines(), 1)
    given = [(f"{path}:{number}", line) for number, line in numbered]
    lines = []
    for origin, typed in [*given, *(("--exclude", line) for line in extra)]:
        line = re.sub(r"^(!?)\./", r"\1/", typed.lstrip() if typed[-2:] == "\\ " else typed.strip())
        if not line or line.startswith("#"):
            continue
        if re.search(r"[\\¥]\w|[／＊]", line) or Patterns([line]).malformed:
            raise FriendpackError(
                f"{origin}: `{line}` is not a valid pattern",
                "Write it as in .gitignore, with a half-width / between folders.",
            )
        lines.append(line)
    return Exclusions(lines)


@dataclass(frozen=True)
class ProjectFiles:
    project: Project
    exclusions: Sequence[Exclusions]
    roots: Sequence[Root]

    @cached_property
    def _own(self) -> set[str]:
        store = self.project.store.folder
        return {MANIFEST_NAME, *filter(None, map(self.path_of, (store, store.parent)))}

    def items(self) -> list[Entry | Skip]:
        """Each root that exists takes the place of the entry that has its name, or comes last."""
        main, *others = self.roots
        waiting = {root.name: root for root in others if os.path.isdir(root.place)}
        items: list[Entry | Skip] = []

        def add(root: Root) -> None:
            reason = self.excluded(root.name, True)
            items.extend(
                [Skip(root.name, Why.EXCLUDED, reason)] if reason else root.walk(self.excluded)
            )

        for item in main.walk(self.excluded):
            add(waiting.pop(item.path)) if item.path in waiting else items.append(item)
        for root in waiting.values():
            add(root)
        return [_marked(item) if "snapshots/" in item.path else item for item in items]

    def excluded(self, path: str, is_dir: bool) -> str | None:
        if path in self._own or (TEMPORARY in path and f"/{TEMPORARY}" in f"/{path}"):
            return Reason.OWN_FILE
        for exclusions in self.exclusions:
            if exclusions.lines and exclusions.exclude(path, is_dir):
                return Reason.IGNORED
        return None

    def root_of(self, path: str) -> Root:
        return next(root for root in reversed(self.roots) if within(path, root.name))

    def disk(self, path: str) -> str:
        return self.root_of(path).disk(path)

    def listing(self, paths: Iterable[str]) -> Listing:
        return Listing(self.project.root, {path: self.disk(path) for path in paths})

    def path_of(self, place: Path) -> str | None:
        """A place on disk as a path in the project, whatever links led to it."""
        real = Path(os.path.realpath(place))
        return next((path for root in self.roots if (path := root.path_of(real)) is not None), None)


def _marked(item: Entry | Skip) -> Entry | Skip:
    """Only notes below a `snapshots` folder are opened: reading every file would be slow."""
    if isinstance(item, Entry) and item.disk and item.path.endswith(".md"):
        with suppress(OSError), open_file(item.disk) as file:
            if context_content(item.path, file.read(HEAD)):
                return replace(item, vault_note=True)
    return item


def project_files(project: Project, exclude: Iterable[str] = ()) -> ProjectFiles:
    """What a snapshot taken now would hold."""
    return ProjectFiles(project, [read_exclusions(project, exclude)], roots_of(project))


def context_rules(project: Project, items: Iterable[Entry | Skip]) -> dict[str, ContextRule]:
    """The catalogue's rule for each file that is context, and each folder that holds only that."""
    asked: dict[str, str] = {}
    for item in items:
        if not in_git_folder(item.path):
            asked[project.prefix + item.path] = item.path
            if isinstance(item, Skip) or item.kind is not Kind.FILE:
                asked[f"{project.prefix}{item.path}/_"] = item.path
    return {asked[name]: rule for name, rule in context_paths(asked).items()}


def context_of(project: Project, items: Collection[Entry | Skip]) -> set[str]:
    """The paths that are context: by the catalogue, by content, or behind a linked `.friend`."""
    found = {item.path for item in items if isinstance(item, Entry) and item.vault_note}
    found.update(context_rules(project, items))
    if (real := linked_context(project)) and real.parent.is_relative_to(project.root):
        folder = real.relative_to(project.root).as_posix()
        found.update(item.path for item in items if within(item.path, folder))
    return found


def context_files(project: Project, entries: Collection[Entry]) -> dict[str, Entry]:
    context = context_of(project, entries)
    return {e.path: e for e in entries if e.path in context and e.kind is Kind.FILE}


def saved_context(project: Project, moment: Moment, keys: "Keys | None" = None) -> dict[str, Entry]:
    """A moment's context files. Only an encrypted moment has to be opened each time."""
    cards = project.store.cards
    if (cached := cards.read(moment.name, Card.CONTEXT, list[Entry])) is not None:
        return {entry.path: entry for entry in cached}
    entries = context_files(project, moment.open(keys).entries.values())
    if not moment.encrypted:
        cards.cache(moment.name, Card.CONTEXT, list(entries.values()))
    return entries


def spellings(project: Project, typed: str) -> list[str]:
    """What a typed path may mean: one from where the user is, or else one from the root."""
    forms = []
    for base in (project.start or project.root, project.root):
        whole = Path(os.path.normpath(base / typed))
        for place in (whole, Path(os.path.realpath(whole.parent), whole.name)):
            if place.is_relative_to(project.root):
                forms.append("/".join(place.relative_to(project.root).parts))
    if not forms:
        raise FriendpackError(f"{typed} is outside the project", f"Its root is {project.root}.")
    return list(dict.fromkeys(map(nfc, forms)))
