"""The project as it is on disk now: what a snapshot takes of it, and which part is context."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from friendpack.archive.manifest import MANIFEST_NAME
from friendpack.atomic import TEMPORARY
from friendpack.context.catalogue import HEAD, context_content, context_paths
from friendpack.entry import Entry, Kind, Skip, in_git_folder, open_file, within
from friendpack.errors import FriendpackError
from friendpack.patterns import Patterns
from friendpack.project.model import CONTEXT_FOLDER, Project
from friendpack.reason import Reason
from friendpack.settings.read import read_text
from friendpack.sources.tree import Tree
from friendpack.text import nfc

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


def context_link(project: Project) -> str | None:
    """Where the root's `.friend` leads, if it is a link that leaves the project."""
    link = project.root / CONTEXT_FOLDER
    if not link.is_symlink():
        return None
    real = Path(os.path.realpath(link))
    overlaps = real.is_relative_to(project.root) or project.root.is_relative_to(real)
    return None if overlaps or real.is_file() else str(real)


@dataclass(frozen=True)
class Working:
    project: Project
    exclusions: Sequence[Exclusions]
    link: str | None
    """The folder that stands for `.friend`, if that link is followed."""
    own: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        places = (self.path_of(place) for place in (self.project.store, self.project.store.parent))
        self.own.update([MANIFEST_NAME, *filter(None, places)])

    def items(self) -> list[Entry | Skip]:
        tree = Tree(self.project.root, self.excluded, follow_context=self.link is not None)
        return [_marked(item) if "snapshots/" in item.path else item for item in tree]

    def excluded(self, path: str, is_dir: bool) -> str | None:
        if path in self.own or (TEMPORARY in path and f"/{TEMPORARY}" in f"/{path}"):
            return Reason.OWN_FILE
        for exclusions in self.exclusions:
            if exclusions.lines and exclusions.exclude(path, is_dir):
                return Reason.IGNORED
        return None

    def disk(self, path: str) -> str:
        if self.link and within(path, CONTEXT_FOLDER):
            return self.link + path.removeprefix(CONTEXT_FOLDER)
        return os.path.join(self.project.root, path)

    def path_of(self, place: Path) -> str | None:
        """A place on disk as a path in the project, whatever links led to it."""
        real = Path(os.path.realpath(place))
        if real.is_relative_to(self.project.root):
            return "/".join(real.relative_to(self.project.root).parts)
        if self.link and real.is_relative_to(self.link):
            return "/".join((CONTEXT_FOLDER, *real.relative_to(self.link).parts))
        return None


def _marked(item: Entry | Skip) -> Entry | Skip:
    """Only notes below a `snapshots` folder are opened: reading every file would be slow."""
    if isinstance(item, Entry) and item.disk and item.path.endswith(".md"):
        with suppress(OSError), open_file(item.disk) as file:
            if context_content(item.path, file.read(HEAD)):
                return replace(item, vault_note=True)
    return item


def working_tree(project: Project, exclude: Iterable[str] = ()) -> Working:
    """What a snapshot taken now would hold."""
    return Working(project, [read_exclusions(project, exclude)], context_link(project))


def context_of(project: Project, items: Iterable[Entry | Skip]) -> set[str]:
    """The paths that are context: its files, and the folders that hold nothing else."""
    asked: dict[str, str] = {}
    found = set()
    for item in items:
        if isinstance(item, Entry) and item.vault_note:
            found.add(item.path)
        if not in_git_folder(item.path):
            asked[project.prefix + item.path] = item.path
            if isinstance(item, Skip) or item.kind is not Kind.FILE:
                asked[f"{project.prefix}{item.path}/_"] = item.path
    found.update(asked[path] for path in context_paths(asked))
    link = project.root / CONTEXT_FOLDER
    if link.is_symlink() and (real := Path(os.path.realpath(link))).parent.is_relative_to(
        project.root
    ):
        folder = real.relative_to(project.root).as_posix()
        found.update(path for path in asked.values() if within(path, folder))
    return found


def context_files(project: Project, entries: Collection[Entry]) -> dict[str, Entry]:
    context = context_of(project, entries)
    return {one.path: one for one in entries if one.path in context and one.kind is Kind.FILE}


def spellings(project: Project, typed: str) -> list[str]:
    """What a typed path may mean: one from the current folder, or else one from the root."""
    forms = []
    for base in (Path.cwd(), project.root):
        whole = Path(os.path.normpath(base / typed))
        for place in (whole, Path(os.path.realpath(whole.parent), whole.name)):
            if place.is_relative_to(project.root):
                forms.append("/".join(place.relative_to(project.root).parts))
    if not forms:
        raise FriendpackError(f"{typed} is outside the project", f"Its root is {project.root}.")
    return list(dict.fromkeys(map(nfc, forms)))
