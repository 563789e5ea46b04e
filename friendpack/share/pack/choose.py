"""Choose by name what goes into a pack, and give the reason for everything that does not."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from friendpack import text
from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.context.catalogue import context_paths, possible_context
from friendpack.entry import Entry, Kind, Skip, Source, Why, ancestors, in_git_folder, within
from friendpack.finding import Category
from friendpack.patterns import Patterns
from friendpack.project.files import project_files
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.scan.match.rules import Rules
from friendpack.scan.match.stream import is_credential_file
from friendpack.sources.combined import Renamed
from friendpack.sources.git.ignore import git_ignored, nested_rules
from friendpack.sources.tree import Listing, Tree
from friendpack.system.programs import find_program, run

_PRIVATE_IGNORE = ".git/info/exclude"

Ignored = Callable[[str, bool], object]
"""Given a path and whether it is a folder, gives something true if git ignores it."""

# Files that may hold credentials, but that projects also commit for their other settings.
_SHARED_SETTINGS = re.compile(
    r"(?:^|/)(?:\.npmrc|\.flaskenv|\.envrc|\.env(?:\.\w+)?|\w+\.env|\.pypirc|\.my\.cnf"
    r"|terraform\.tfvars|secrets\.ya?ml|wp-config\.php|settings\.xml|gradle\.properties)$"
)
# What editors keep beside a file. It holds the text that the author has deleted, or never saved.
_EDITORS_COPY = re.compile(
    r"(?:^|/)(?:#[^/]+#|\.#[^/]+|~\$[^/]+|\.~lock\.[^/]+#|\.[^/]+\.sw[m-px]|~WR[A-Z]\w+\.tmp)\Z"
    r"|[^/](?:~|\.(?:bak|save(?:\.\d+)?|autosave|kate-swp|wbk|xlk)|___jb_(?:tmp|old)___)\Z"
    r"|(?:^|/)(?:\.history/.+_\d{14}[^/]*|\.ipynb_checkpoints/[^/]+)\Z",
    re.IGNORECASE,
)


class ContextChoice(StrEnum):
    NONE = "none"
    NOTES = "notes"
    ALL = "all"


class Wanted(NamedTuple):
    """The context that the user asked to have in the pack."""

    context: ContextChoice
    with_agents: bool = False
    """With no choice of context, it means all that agents keep."""

    def includes(self, category: Category, path: str) -> bool:
        if within(path, AGENTS_FOLDER):
            if not self.with_agents:
                return False
            if self.context is ContextChoice.NONE:
                return True
        if self.context is ContextChoice.NOTES:
            return category in (Category.MEMORY, Category.SUMMARY)
        return self.context is ContextChoice.ALL


@dataclass(frozen=True)
class PackContents:
    source: Source
    """The chosen files and links, and the folders that were empty to begin with."""
    skipped: list[Skip]


def select(project: Project, archive: Archive | None, wanted: Wanted, rules: Rules) -> PackContents:
    """Choose from the archive if there is one, and else from the project as it is now."""
    items: list[Entry | Skip]
    if archive:
        ignored = _ignored_in(archive)
        items = [*archive.entries.values(), *archive.refused]
    else:
        ignored = git_ignored(project.root)
        items = _walk(project, ignored, wanted)
    entries = {item.path: item for item in items if isinstance(item, Entry)}
    skipped = [item for item in items if isinstance(item, Skip)]
    chooser = _Chooser(project, entries, ignored, wanted, rules)
    folders_with_contents = {item.path.rpartition("/")[0] for item in items}
    chosen = set()
    for path, entry in entries.items():
        if entry.kind is Kind.DIR and path in folders_with_contents:
            continue
        if reason := chooser.reason_to_leave_out(entry):
            skipped.append(Skip(path, Why.EXCLUDED, reason))
        else:
            chosen.add(path)
    if archive:
        return PackContents(only_paths(archive, chosen), skipped)
    on_disk = {path: entries[path].disk or str(project.root / path) for path in sorted(chosen)}
    return PackContents(Listing(project.root, on_disk), skipped)


def only_paths(source: Source, paths: Container[str]) -> Source:
    return Renamed(source, lambda path: path if path in paths else None)


def stray_links(entries: dict[str, Entry]) -> list[str]:
    """The links that would give away an absolute path, or the name of what was left out."""
    links_by_target: dict[str, list[str]] = {}
    in_pack = {"."}
    for path, entry in entries.items():
        if entry.kind is Kind.LINK:
            target = posixpath.join(posixpath.dirname(path), entry.target or "")
            links_by_target.setdefault(posixpath.normpath(target), []).append(path)
        else:
            in_pack.add(path)
            in_pack.update(ancestors(path))
    # A link to something in the pack is sound, and so in turn is a link to that link.
    sound_targets = [target for target in links_by_target if target in in_pack]
    while sound_targets:
        target = sound_targets.pop()
        sound_targets += links_by_target.pop(target, [])
    return [link for links in links_by_target.values() for link in links]


def condensed(skipped: Sequence[Skip], kept: Iterable[str]) -> list[Skip]:
    """Name a folder, not its files, where git is the one reason why all of them are left out."""
    folders_in_pack = {folder for path in kept for folder in ancestors(path)}
    reasons_below: dict[str, set[str]] = {}
    for skip in skipped:
        for folder in ancestors(skip.path):
            reasons_below.setdefault(folder, set()).add(skip.reason)

    def widest(skip: Skip) -> Skip:
        if skip.reason in (Reason.GIT_HISTORY, Reason.GIT_IGNORED):
            for folder in reversed(list(ancestors(skip.path))):
                if folder not in folders_in_pack and reasons_below[folder] == {skip.reason}:
                    return Skip(folder, skip.why, skip.reason)
        return skip

    return sorted(set(map(widest, skipped)), key=lambda skip: skip.path)


def _walk(project: Project, ignored: Ignored, wanted: Wanted) -> list[Entry | Skip]:
    files = project_files(project)

    def exclude(path: str, is_dir: bool) -> Reason | None:
        if path.rpartition("/")[2].lower() == ".git":
            return Reason.GIT_HISTORY
        # Context is usually ignored, and may lie below any folder that is.
        if is_dir and wanted.context is ContextChoice.NONE and ignored(path, is_dir):
            if possible_context(_any_file_in(project.prefix + path)):
                return Reason.CONTEXT
            return Reason.GIT_IGNORED
        return files.excluded(path, is_dir)

    items = list(Tree(project.root, exclude))
    if wanted.with_agents and files.home:
        items += (item for item in files.home.walk(files.excluded) if is_in_home(item.path))
    return items


def _ignored_in(archive: Archive) -> Ignored:
    """Tell what git ignores by the ignore files that the archive holds."""
    names = [path for path, entry in archive.entries.items() if _is_ignore_file(entry)]
    texts = {entry.path: text.decode(b"".join(chunks)) for entry, chunks in archive.files(names)}

    def patterns(path: str) -> Patterns:
        return Patterns((texts.get(path) or "").splitlines())

    return nested_rules(
        lambda folder: patterns(posixpath.join(folder, ".gitignore")), patterns(_PRIVATE_IGNORE)
    )


def _is_ignore_file(entry: Entry) -> bool:
    if entry.kind is not Kind.FILE:
        return False
    return posixpath.basename(entry.path) == ".gitignore" or entry.path == _PRIVATE_IGNORE


def _any_file_in(folder: str) -> str:
    """The catalogue knows files, so a folder is judged by a made-up file in it."""
    return f"{folder}/_"


class _Chooser:
    """Decides by an entry's name whether it goes into the pack."""

    def __init__(
        self,
        project: Project,
        entries: dict[str, Entry],
        ignored: Ignored,
        wanted: Wanted,
        rules: Rules,
    ) -> None:
        self._project = project
        self._ignored = ignored
        self._wanted = wanted
        self._rules = rules
        names = map(self._catalogue_name, entries.values())
        self._context_rules = context_paths(names, project.root)
        self._linked_context = _linked_context_folder(project, entries)

    def reason_to_leave_out(self, entry: Entry) -> Reason | None:
        path = entry.path
        is_dir = entry.kind is Kind.DIR
        if in_git_folder(path.lower()):
            return Reason.GIT_HISTORY
        if within(path, AGENTS_FOLDER) and not self._wanted.with_agents:
            return Reason.CONTEXT
        if not is_dir and is_credential_file(path, self._rules) and not self._may_be_harmless(path):
            return Reason.CREDENTIALS
        if rule := self._context_rules.get(self._catalogue_name(entry)):
            if not self._wanted.includes(rule.category, path):
                return Reason.CONTEXT
        elif self._linked_context and within(path, self._linked_context):
            return Reason.CONTEXT
        elif self._ignored(path, is_dir):
            return Reason.GIT_IGNORED
        if not is_dir and _EDITORS_COPY.search(path) and path not in self._tracked_by_git:
            return Reason.EDITORS_COPY
        return None

    def _catalogue_name(self, entry: Entry) -> str:
        name = self._project.prefix + entry.path
        return _any_file_in(name) if entry.kind is Kind.DIR else name

    def _may_be_harmless(self, path: str) -> bool:
        """Such a credential file goes in if the audit finds no secret in it."""
        if not _SHARED_SETTINGS.search(path) or self._ignored(path, False):
            return False
        return path in self._tracked_by_git

    @cached_property
    def _tracked_by_git(self) -> set[str]:
        if not find_program("git"):
            return set()
        listing = run("git", ["-C", str(self._project.root), "ls-files", "-z"])
        return set(map(text.path_text, listing.stdout.split(b"\0")))


def _linked_context_folder(project: Project, entries: dict[str, Entry]) -> str | None:
    """A `.friend` that links to a folder of the project makes that folder context."""
    link = entries.get(CONTEXT_FOLDER)
    if not link or not link.target:
        return None
    return posixpath.normpath(link.target.removeprefix(project.root.as_posix() + "/"))
