"""Which of a moment's paths a restore or a comparison is about."""

import re
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass

from friendpack import jsonio
from friendpack.archive.manifest import Scope
from friendpack.archive.pooled import ENCRYPTED_LIST_SUFFIX, LIST_SUFFIX
from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import USER
from friendpack.context.catalogue import CATALOGUE
from friendpack.entry import Entry, Kind, within
from friendpack.errors import RefusedError
from friendpack.language import _
from friendpack.project.files import context_rules
from friendpack.project.model import Project
from friendpack.store.list_names import REMNANT_MARK
from friendpack.store.record import path_digest

_REMNANT_SUFFIXES = (REMNANT_MARK + LIST_SUFFIX, REMNANT_MARK + ENCRYPTED_LIST_SUFFIX)
_SKILLS_EDITION = 3
"""Earlier moments never took the user's skills, commands and subagents, so they remove none."""
_SKILLS_AND_KIN = re.compile(
    rf"{re.escape(AGENTS_FOLDER)}/[^/]+/{USER}(?:skills|agents?|commands?|prompts)(?:/|$)"
)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The default is all of the moment."""

    only: tuple[str, ...] = ()
    context: bool | None = None
    """True for the context alone, False for everything else."""
    keep_new: bool = False
    missing: bool = False
    with_git: bool = False
    with_nested: bool = False

    @property
    def digest(self) -> str:
        """By this, the record of an interrupted restore knows the same request again."""
        return path_digest(jsonio.dumps(asdict(self)).decode())


def chooser(
    project: Project,
    archive: Archive,
    selection: Selection,
    named: Collection[str],
    context: set[str],
    scope: set[str] | None = None,
) -> Callable[[str], bool]:
    """A test for the paths that the archive covers and the selection asks for.

    `named` is the selection's `only`, in their stored spellings. `scope` limits it to those paths.
    """
    manifest, saved = archive.manifest, archive.entries
    context_only = _holds_only_context(archive, context)
    covered = context
    if context_only:
        _require_only_context_asked(archive, selection, named, context)
        covered = _context_as_of(project, context, manifest.catalogue if manifest else 1)
    covers_agents = scope is not None or bool(
        manifest and manifest.agents and project.store.holds(archive.path)
    )

    holds_remnant = is_remnant(archive)
    covers_skills = bool(manifest and manifest.catalogue >= _SKILLS_EDITION)

    def is_chosen(path: str) -> bool:
        is_saved_file = path in saved and saved[path].kind is not Kind.DIR
        return (
            (scope is None or path in scope)
            and (not holds_remnant or path in saved)
            and (not context_only or is_saved_file or path in covered)
            and (covers_agents or path in saved or not within(path, AGENTS_FOLDER))
            and (covers_skills or path in saved or not _SKILLS_AND_KIN.match(path))
            and (selection.context is None or (path in context) is selection.context)
            and (not named or any(within(path, folder) for folder in named))
        )

    return is_chosen


def is_remnant(archive: Archive) -> bool:
    """A damaged one has only its name to tell by."""
    if archive.manifest:
        return archive.manifest.scope is Scope.REMNANT
    return archive.path.name.endswith(_REMNANT_SUFFIXES)


def _holds_only_context(archive: Archive, context: set[str]) -> bool:
    if archive.manifest:
        return archive.manifest.scope is Scope.CONTEXT
    files = (path for path, entry in archive.entries.items() if entry.kind is not Kind.DIR)
    return context.issuperset(files)


def _require_only_context_asked(
    archive: Archive, selection: Selection, named: Collection[str], context: set[str]
) -> None:
    known = (*context, *archive.entries)
    all_known = all(any(within(path, folder) for path in known) for folder in named)
    if selection.context is False or not all_known:
        raise RefusedError(
            _("{name} holds only the context").format(name=archive.name),
            _("Choose a full snapshot from `friendpack list`."),
        )


def _context_as_of(project: Project, context: set[str], edition: int) -> set[str]:
    """A snapshot covers what counted as context when it was taken."""
    if edition >= CATALOGUE:
        return context
    rules = context_rules(project, map(Entry, context))
    return {path for path in context if path not in rules or rules[path].since <= edition}
