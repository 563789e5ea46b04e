"""Choose by name what goes into a pack, and give the reason for everything that does not."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from friendpack import text
from friendpack.archive.read.open import Archive
from friendpack.context import CONTEXT_FOLDER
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

_PRIVATE_IGNORE = ".git/info/exclude"

Ignored = Callable[[str, bool], object]


class ContextChoice(StrEnum):
    NONE = "none"
    NOTES = "notes"
    ALL = "all"

    def includes(self, category: Category) -> bool:
        is_note = category in (Category.MEMORY, Category.SUMMARY)
        return self is ContextChoice.ALL or (self is ContextChoice.NOTES and is_note)


@dataclass(frozen=True)
class PackContents:
    source: Source
    """The chosen files and links, and the folders that were empty to begin with."""
    skipped: list[Skip]


def select(
    project: Project, archive: Archive | None, wanted: ContextChoice, rules: Rules
) -> PackContents:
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
    source: Source = Listing(project.root, sorted(chosen))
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


def _walk(project: Project, ignored: Ignored, wanted: ContextChoice) -> list[Entry | Skip]:
    working = project_files(project)

    def exclude(path: str, is_dir: bool) -> str | None:
        if path.rpartition("/")[2].lower() == ".git":
            return Reason.GIT_HISTORY
        # Context is usually ignored, and may lie below any folder that is.
        if is_dir and wanted is ContextChoice.NONE and ignored(path, is_dir):
            return (
                Reason.CONTEXT
                if possible_context(f"{project.prefix}{path}/_")
                else Reason.GIT_IGNORED
            )
        return working.excluded(path, is_dir)

    return list(Tree(project.root, exclude))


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
    wanted: ContextChoice,
    rules: Rules,
) -> Callable[[Entry], str | None]:
    def name_of(entry: Entry) -> str:
        return project.prefix + entry.path + ("/_" if entry.kind is Kind.DIR else "")

    classes = context_paths(map(name_of, entries.values()), project.root)
    # A `.friend` that links to a folder of the project makes that folder context.
    link = entries.get(CONTEXT_FOLDER)
    linked = _place_of(link.target, project) if link and link.target else None

    def reason_for(entry: Entry) -> str | None:
        path, rule = entry.path, classes.get(name_of(entry))
        if in_git_folder(path.lower()):
            return Reason.GIT_HISTORY
        if is_credential_file(path, rules) and entry.kind is not Kind.DIR:
            return Reason.CREDENTIALS
        if rule:
            return None if wanted.includes(rule.category) else Reason.CONTEXT
        if linked and within(path, linked):
            return Reason.CONTEXT
        return Reason.GIT_IGNORED if ignored(path, entry.kind is Kind.DIR) else None

    return reason_for


def _place_of(target: str, project: Project) -> str:
    return posixpath.normpath(target.removeprefix(project.root.as_posix() + "/"))
