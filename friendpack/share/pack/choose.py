"""Choose by name what goes into a pack, and give the reason for everything that does not."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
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
# Files that may hold credentials, but that projects also commit for their other settings.
_SHARED_SETTINGS = re.compile(
    r"(?:^|/)(?:\.npmrc|\.flaskenv|\.envrc|\.env(?:\.\w+)?|\w+\.env|\.pypirc|\.my\.cnf"
    r"|terraform\.tfvars|secrets\.ya?ml|wp-config\.php|settings\.xml|gradle\.properties)$"
)


class ContextChoice(StrEnum):
    NONE = "none"
    NOTES = "notes"
    ALL = "all"


class Wanted(NamedTuple):
    context: ContextChoice
    with_agents: bool = False
    """With no choice of context, it means all that agents keep."""

    def includes(self, category: Category, path: str) -> bool:
        if within(path, AGENTS_FOLDER) and (
            not self.with_agents or self.context is ContextChoice.NONE
        ):
            return self.with_agents
        is_note = category in (Category.MEMORY, Category.SUMMARY)
        return self.context is ContextChoice.ALL or (
            self.context is ContextChoice.NOTES and is_note
        )


@dataclass(frozen=True)
class PackContents:
    source: Source
    """The chosen files and links, and the folders that were empty to begin with."""
    skipped: list[Skip]


def select(project: Project, archive: Archive | None, wanted: Wanted, rules: Rules) -> PackContents:
    """From the archive if there is one, else from the project as it is now."""
    items: list[Entry | Skip]
    if archive:
        items, ignored = [*archive.entries.values(), *archive.refused], _ignored_in(archive)
    else:
        ignored = git_ignored(project.root)
        items = _walk(project, ignored, wanted)
    entries = {item.path: item for item in items if isinstance(item, Entry)}
    reason_for = _chooser(project, entries, ignored, wanted, rules)
    parents = {item.path.rpartition("/")[0] for item in items}
    chosen, skipped = set(), [item for item in items if isinstance(item, Skip)]
    for path, entry in entries.items():
        if entry.kind is Kind.DIR and path in parents:
            continue
        if reason := reason_for(entry):
            skipped.append(Skip(path, Why.EXCLUDED, reason))
        else:
            chosen.add(path)
    source: Source = Listing(
        project.root,
        {path: entries[path].disk or str(project.root / path) for path in sorted(chosen)},
    )
    if archive:
        source = Renamed(archive, lambda path: path if path in chosen else None)
    return PackContents(source, skipped)


def stray_links(entries: dict[str, Entry]) -> list[str]:
    """The links that would give away an absolute path, or the name of what was left out."""
    known = {path for path, entry in entries.items() if entry.kind is not Kind.LINK}
    known |= {".", *(folder for path in known for folder in ancestors(path))}
    leading_to: dict[str, list[str]] = {}
    for path, entry in entries.items():
        if entry.kind is Kind.LINK:
            target = posixpath.join(posixpath.dirname(path), entry.target or "")
            leading_to.setdefault(posixpath.normpath(target), []).append(path)
    sound = [path for path in leading_to if path in known]
    while sound:
        sound += leading_to.pop(sound.pop(), [])
    return [path for paths in leading_to.values() for path in paths]


def condensed(skipped: Iterable[Skip], kept: Iterable[str]) -> list[Skip]:
    """Name a folder, not its files, where all of them are left out for one reason."""
    skipped = list(skipped)
    reasons: dict[str, set[str]] = {folder: {""} for path in kept for folder in ancestors(path)}
    for skip in skipped:
        for folder in ancestors(skip.path):
            reasons.setdefault(folder, set()).add(skip.reason)

    def widest(skip: Skip) -> Skip:
        alike = [folder for folder in ancestors(skip.path) if reasons[folder] == {skip.reason}]
        folds = alike and skip.reason in (Reason.GIT_HISTORY, Reason.GIT_IGNORED)
        return Skip(alike[-1], skip.why, skip.reason) if folds else skip

    return sorted(set(map(widest, skipped)), key=lambda skip: skip.path)


def _walk(project: Project, ignored: Ignored, wanted: Wanted) -> list[Entry | Skip]:
    working = project_files(project)

    def exclude(path: str, is_dir: bool) -> Reason | None:
        if path.rpartition("/")[2].lower() == ".git":
            return Reason.GIT_HISTORY
        # Context is usually ignored, and may lie below any folder that is.
        if is_dir and wanted.context is ContextChoice.NONE and ignored(path, is_dir):
            return (
                Reason.CONTEXT
                if possible_context(f"{project.prefix}{path}/_")
                else Reason.GIT_IGNORED
            )
        return working.excluded(path, is_dir)

    items = list(Tree(project.root, exclude))
    if wanted.with_agents and working.home:
        items += (item for item in working.home.walk(working.excluded) if is_in_home(item.path))
    return items


def _ignored_in(archive: Archive) -> Ignored:
    """By the ignore files that the archive holds."""
    names = [
        path
        for path, entry in archive.entries.items()
        if entry.kind is Kind.FILE
        and (f"/{path}".endswith("/.gitignore") or path == _PRIVATE_IGNORE)
    ]
    texts = {entry.path: text.decode(b"".join(chunks)) for entry, chunks in archive.files(names)}

    def patterns(path: str) -> Patterns:
        return Patterns((texts.get(path) or "").splitlines())

    return nested_rules(
        lambda folder: patterns(posixpath.join(folder, ".gitignore")), patterns(_PRIVATE_IGNORE)
    )


def _chooser(
    project: Project,
    entries: dict[str, Entry],
    ignored: Ignored,
    wanted: Wanted,
    rules: Rules,
) -> Callable[[Entry], str | None]:
    def name_of(entry: Entry) -> str:
        return project.prefix + entry.path + ("/_" if entry.kind is Kind.DIR else "")

    classes = context_paths(map(name_of, entries.values()), project.root)
    # A `.friend` that links to a folder of the project makes that folder context.
    link = entries.get(CONTEXT_FOLDER)
    linked = _place_of(link.target, project) if link and link.target else None

    def may_be_harmless(path: str) -> bool:
        """Such a file goes in if the audit finds no secret in it."""
        return (
            bool(_SHARED_SETTINGS.search(path)) and not ignored(path, False) and path in tracked()
        )

    @cache
    def tracked() -> set[str]:
        found = (
            run("git", ["-C", str(project.root), "ls-files", "-z"]) if find_program("git") else None
        )
        return set(map(text.path_text, found.stdout.split(b"\0"))) if found else set()

    def reason_for(entry: Entry) -> Reason | None:
        path, rule = entry.path, classes.get(name_of(entry))
        if in_git_folder(path.lower()):
            return Reason.GIT_HISTORY
        if within(path, AGENTS_FOLDER) and not wanted.with_agents:
            return Reason.CONTEXT
        if (
            is_credential_file(path, rules)
            and entry.kind is not Kind.DIR
            and not may_be_harmless(path)
        ):
            return Reason.CREDENTIALS
        if rule:
            return None if wanted.includes(rule.category, path) else Reason.CONTEXT
        if linked and within(path, linked):
            return Reason.CONTEXT
        return Reason.GIT_IGNORED if ignored(path, entry.kind is Kind.DIR) else None

    return reason_for


def _place_of(target: str, project: Project) -> str:
    return posixpath.normpath(target.removeprefix(project.root.as_posix() + "/"))
