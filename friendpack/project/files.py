"""The project as it is on disk now: what a snapshot takes of it, and which part is context."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from friendpack.archive.manifest import MANIFEST_NAME, Manifest
from friendpack.atomic import TEMPORARY
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import COPY, is_in_home
from friendpack.context.catalogue import (
    CATALOGUE,
    HEAD,
    ContextRule,
    context_content,
    context_paths,
    kept_context,
)
from friendpack.entry import Entry, Kind, Skip, Why, in_git_folder, open_file, within
from friendpack.errors import FriendpackError
from friendpack.finding import Category
from friendpack.patterns import Patterns
from friendpack.project.model import Project
from friendpack.project.roots import Root, linked_context, roots_of
from friendpack.reason import Reason
from friendpack.settings.read import read_text
from friendpack.sources.tree import Listing
from friendpack.text import nfc

if TYPE_CHECKING:
    from friendpack.project.home import HomeRoot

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

        def excluded(path: str, is_dir: bool) -> Reason | None:
            return Reason.OWN_FILE if path in waiting else self.excluded(path, is_dir)

        for item in main.walk(excluded):
            add(waiting.pop(item.path)) if item.path in waiting else items.append(item)
        for root in waiting.values():
            add(root)
        reserved = self.project.root / AGENTS_FOLDER
        if self.home and os.path.lexists(reserved) and not reserved.is_dir():
            items.append(Skip(COPY, Why.UNREAD, Reason.RESERVED_NAME))
        return [_marked(item) if "snapshots/" in item.path else item for item in items]

    @cached_property
    def home(self) -> "HomeRoot | None":
        return cast(
            "HomeRoot | None", next((r for r in self.roots if r.name == AGENTS_FOLDER), None)
        )

    def excluded(self, path: str, is_dir: bool) -> Reason | None:
        if path in self._own or (TEMPORARY in path and f"/{TEMPORARY}" in f"/{path}"):
            return Reason.OWN_FILE
        if not self.project.settings.agent_context and self.home and is_in_home(path):
            return Reason.AGENT_CONTEXT_OFF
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
        paths = (root.path_of(real) for root in reversed(self.roots))
        return next((path for path in paths if path is not None), None)


def _marked(item: Entry | Skip) -> Entry | Skip:
    """Only notes below a `snapshots` folder are opened: reading every file would be slow."""
    if isinstance(item, Entry) and item.disk and item.path.endswith(".md"):
        with suppress(OSError), open_file(item.disk) as file:
            if context_content(item.path, file.read(HEAD)):
                return replace(item, vault_note=True)
    return item


def project_files(project: Project, exclude: Iterable[str] = ()) -> ProjectFiles:
    """What a snapshot taken now would hold."""
    roots = roots_of(project) + (agent_roots(project) if project.settings.agent_context else [])
    return ProjectFiles(project, [read_exclusions(project, exclude)], roots)


def agent_roots(
    project: Project, saved: Manifest | None = None, at: str | None = None
) -> list[Root]:
    """The home folder's part, and a real folder of its name, such as `restore --to` leaves."""
    from friendpack.project.home import home_root

    return [home_root(project, saved, at), Root(COPY, str(project.root / AGENTS_FOLDER))]


def context_rules(
    project: Project, items: Iterable[Entry | Skip], catalogue: int = CATALOGUE
) -> dict[str, ContextRule]:
    """The catalogue's rule for each file that is context, and each folder that holds only that."""
    asked: dict[str, str] = {}
    prefix = project.prefix
    for item in items:
        if not in_git_folder(item.path):
            asked[prefix + item.path] = item.path
            if isinstance(item, Skip) or item.kind is not Kind.FILE:
                asked[f"{prefix}{item.path}/_"] = item.path
    found = context_paths(asked, rule_of=kept_context)
    return {asked[name]: rule for name, rule in found.items() if rule.since <= catalogue}


def logs_among(project: Project, paths: Iterable[str]) -> set[str]:
    rules = context_rules(project, map(Entry, paths))
    return {path for path, rule in rules.items() if rule.category is Category.LOG}


def context_of(
    project: Project, items: Collection[Entry | Skip], catalogue: int = CATALOGUE
) -> set[str]:
    """The paths that are context: by the catalogue, by content, or behind a linked `.friend`."""
    found = {item.path for item in items if isinstance(item, Entry) and item.vault_note}
    found.update(context_rules(project, items, catalogue))
    if (real := linked_context(project)) and real.parent.is_relative_to(project.root):
        folder = real.relative_to(project.root).as_posix()
        found.update(item.path for item in items if within(item.path, folder))
    return found


def context_files(project: Project, entries: Collection[Entry]) -> dict[str, Entry]:
    context = context_of(project, entries)
    return {e.path: e for e in entries if e.path in context and e.kind is Kind.FILE}


def spellings(project: Project, typed: str) -> list[str]:
    """What a typed path may mean: one from where the user is, or else one from the root."""
    forms = []
    if within(typed := typed.removeprefix("./") or ".", AGENTS_FOLDER):
        forms.append(typed.rstrip("/"))
    for base in (project.start or project.root, project.root):
        whole = Path(os.path.normpath(base / typed))
        for place in (whole, Path(os.path.realpath(whole.parent), whole.name)):
            if place.is_relative_to(project.root):
                forms.append("/".join(place.relative_to(project.root).parts))
    if not forms:
        raise FriendpackError(f"{typed} is outside the project", f"Its root is {project.root}.")
    return list(dict.fromkeys(map(nfc, forms)))
