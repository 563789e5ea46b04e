"""The project as it is on disk now: what a snapshot takes of it, and which part is context."""

import dataclasses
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
from friendpack.language import _
from friendpack.patterns import Patterns
from friendpack.project.model import Project
from friendpack.project.roots import Root, linked_context, roots_of
from friendpack.reason import Reason
from friendpack.settings.read import read_text
from friendpack.sources.transient import why_transient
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
        folder = path.rpartition("/")[0]
        patterns = self._in_git if in_git_folder(folder) else self._all
        return bool(patterns.decide(path, is_dir))


def read_exclusions(project: Project, extra: Iterable[str] = ()) -> Exclusions:
    """Read .friendpackignore. `extra` has the patterns that were given with --exclude."""
    path = project.root / IGNORE_FILE
    file_lines = (read_text(path) or "").splitlines()
    typed_lines = [(f"{path}:{number}", line) for number, line in enumerate(file_lines, 1)]
    typed_lines += [("--exclude", line) for line in extra]
    patterns = []
    for origin, typed in typed_lines:
        pattern = _as_pattern(typed)
        if not pattern or pattern.startswith("#"):
            continue
        has_wrong_marks = re.search(r"[\\¥]\w|[／＊]", pattern)
        if has_wrong_marks or Patterns([pattern]).malformed:
            if project.ignores_bad_patterns:
                continue
            message = _("{origin}: `{pattern}` is not a valid pattern")
            raise FriendpackError(
                message.format(origin=origin, pattern=pattern),
                _("Write it as in .gitignore, with a half-width / between folders."),
            )
        patterns.append(pattern)
    return Exclusions(patterns)


def _as_pattern(typed: str) -> str:
    """Trim a line, except for an escaped space at its end, and read a leading `./` as `/`."""
    trimmed = typed.lstrip() if typed.endswith("\\ ") else typed.strip()
    return re.sub(r"^(!?)\./", r"\1/", trimmed)


@dataclass(frozen=True)
class ProjectFiles:
    project: Project
    exclusions: Sequence[Exclusions]
    roots: Sequence[Root]
    lean: bool = False
    """Leave out build caches and locks, as a checkpoint does."""

    @cached_property
    def own_paths(self) -> set[str]:
        """The paths of friendpack's own files, which include a store that lies in the project."""
        store = self.project.store.folder
        store_paths = [self.path_of(store), self.path_of(store.parent)]
        return {MANIFEST_NAME} | {path for path in store_paths if path}

    def items(self) -> list[Entry | Skip]:
        """Walk every root. One takes the place of the entry that has its name, or comes last."""
        main, *others = self.roots
        waiting = {root.name: root for root in others if os.path.isdir(root.place)}

        has_patterns = any(exclusions.lines for exclusions in self.exclusions)
        special = self.own_paths | waiting.keys()

        def excluded(path: str, is_dir: bool) -> Reason | None:
            # Without patterns, all that is left out has a hidden or a temporary name in its path.
            is_ordinary = path[0] != "." and "/." not in path and "~" not in path
            if is_ordinary and not has_patterns and path not in special:
                return None
            return Reason.OWN_FILE if path in waiting else self.excluded(path, is_dir)

        items: list[Entry | Skip] = []
        for item in main.walk(excluded):
            if item.path in waiting:
                items += self._walk(waiting.pop(item.path))
            else:
                items.append(item)
        for root in waiting.values():
            items += self._walk(root)
        reserved = self.project.root / AGENTS_FOLDER
        if self.home and os.path.lexists(reserved) and not reserved.is_dir():
            items.append(Skip(COPY, Why.UNREAD, Reason.RESERVED_NAME))
        return [_mark_vault_note(item) if "snapshots/" in item.path else item for item in items]

    def _walk(self, root: Root) -> Iterable[Entry | Skip]:
        if reason := self.excluded(root.name, True):
            return [Skip(root.name, Why.EXCLUDED, reason)]
        return root.walk(self.excluded)

    @cached_property
    def home(self) -> "HomeRoot | None":
        for root in self.roots:
            if root.name == AGENTS_FOLDER:
                return cast("HomeRoot", root)
        return None

    def excluded(self, path: str, is_dir: bool) -> Reason | None:
        if path in self.own_paths or (TEMPORARY in path and f"/{TEMPORARY}" in f"/{path}"):
            return Reason.OWN_FILE
        if not self.project.settings.agent_context and self.home and is_in_home(path):
            return Reason.AGENT_CONTEXT_OFF
        for exclusions in self.exclusions:
            if exclusions.lines and exclusions.exclude(path, is_dir):
                return Reason.IGNORED
        return why_transient(path, is_dir, self.disk) if self.lean else None

    def root_of(self, path: str) -> Root:
        return next(root for root in reversed(self.roots) if within(path, root.name))

    def disk(self, path: str) -> str:
        return self.root_of(path).disk(path)

    def listing(self, paths: Iterable[str]) -> Listing:
        return Listing(self.project.root, {path: self.disk(path) for path in paths})

    def path_of(self, place: Path) -> str | None:
        """Turn a place on disk into a path in the project, whatever links led to it."""
        real = Path(os.path.realpath(place))
        paths = (root.path_of(real) for root in reversed(self.roots))
        return next((path for path in paths if path is not None), None)


def _mark_vault_note(item: Entry | Skip) -> Entry | Skip:
    """Only notes below a `snapshots` folder are opened: reading every file would be slow."""
    if isinstance(item, Entry) and item.disk and item.path.endswith(".md"):
        with suppress(OSError), open_file(item.disk) as file:
            if context_content(item.path, file.read(HEAD)):
                return replace(item, vault_note=True)
    return item


def project_files(
    project: Project, exclude: Iterable[str] = (), *, lean: bool = False, unfiltered: bool = False
) -> ProjectFiles:
    """Return what a snapshot taken now would hold or, if `unfiltered`, with no settings to obey."""
    if unfiltered:
        project = dataclasses.replace(
            project, settings=replace(project.settings, agent_context=True)
        )
        return ProjectFiles(project, [], [*roots_of(project), *agent_roots(project)])
    roots = roots_of(project)
    if project.settings.agent_context:
        roots += agent_roots(project)
    return ProjectFiles(project, [read_exclusions(project, exclude)], roots, lean)


def agent_roots(
    project: Project, saved: Manifest | None = None, at: str | None = None
) -> list[Root]:
    """Return the home folder's root, and a real folder of its name, as `restore --to` leaves."""
    from friendpack.project.home import home_root

    return [home_root(project, saved, at), Root(COPY, str(project.root / AGENTS_FOLDER))]


def context_rules(
    project: Project, items: Iterable[Entry | Skip], catalogue: int = CATALOGUE
) -> dict[str, ContextRule]:
    """Find the catalogue's rule for each context file, and each folder that holds only those."""
    path_of_name: dict[str, str] = {}
    prefix = project.prefix
    for item in items:
        if ".git" not in item.path or not in_git_folder(item.path):
            path_of_name[prefix + item.path] = item.path
            if isinstance(item, Skip) or item.kind is not Kind.FILE:
                path_of_name[f"{prefix}{item.path}/_"] = item.path
    rules = context_paths(path_of_name, rule_of=kept_context)
    return {path_of_name[name]: rule for name, rule in rules.items() if rule.since <= catalogue}


def logs_among(project: Project, paths: Iterable[str]) -> set[str]:
    rules = context_rules(project, map(Entry, paths))
    return {path for path, rule in rules.items() if rule.category is Category.LOG}


def context_of(
    project: Project, items: Collection[Entry | Skip], catalogue: int = CATALOGUE
) -> set[str]:
    """Find the paths that are context: by the catalogue, by content, or behind a link."""
    paths = {item.path for item in items if isinstance(item, Entry) and item.vault_note}
    paths.update(context_rules(project, items, catalogue))
    link_target = linked_context(project)
    if link_target and link_target.parent.is_relative_to(project.root):
        folder = link_target.relative_to(project.root).as_posix()
        paths.update(item.path for item in items if within(item.path, folder))
    return paths


def context_files(project: Project, entries: Collection[Entry]) -> dict[str, Entry]:
    context = context_of(project, entries)
    return {
        entry.path: entry for entry in entries if entry.path in context and entry.kind is Kind.FILE
    }


def spellings(project: Project, typed: str) -> list[str]:
    """List what a typed path may mean: one from where the user is, or else one from the root."""
    typed = typed.removeprefix("./") or "."
    forms = []
    if within(typed, AGENTS_FOLDER):
        forms.append(typed.rstrip("/"))
    for base in (project.start or project.root, project.root):
        absolute = Path(os.path.normpath(base / typed))
        through_links = Path(os.path.realpath(absolute.parent), absolute.name)
        for place in (absolute, through_links):
            if place.is_relative_to(project.root):
                forms.append("/".join(place.relative_to(project.root).parts))
    if not forms:
        raise FriendpackError(
            _("{path} is outside the project").format(path=typed),
            _("Its root is {root}.").format(root=project.root),
        )
    return list(dict.fromkeys(map(nfc, forms)))
