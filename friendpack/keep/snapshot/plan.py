"""Plan a snapshot: what goes in, and where it goes."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.archive.formats import Format
from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Entry, Skip, with_ancestors
from friendpack.errors import FriendpackError, RefusedError
from friendpack.finding import Report
from friendpack.history.unchanged import Present
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action, load_policy
from friendpack.policy.verdict import Destination, decide
from friendpack.project.files import ProjectFiles, agent_roots, context_of, project_files
from friendpack.project.find import level_with_nested
from friendpack.project.model import Project
from friendpack.project.roots import roots_of
from friendpack.reason import Reason
from friendpack.settings.read import Audience, Level, strictest
from friendpack.store.labels import clean_label, clean_note
from friendpack.store.moment import Moment
from friendpack.store.names import checked_output

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive


@dataclass(frozen=True, kw_only=True)
class SnapshotRequest:
    label: str | None = None
    note: str | None = None
    format: Format | None = None
    output: Path | None = None
    context_only: bool = False
    exclude: Sequence[str] = ()
    lock: EncryptTo | None = None
    if_changed: bool = False
    rehash: bool = False
    sign: Callable[[Path], Path] | None = None
    source: Moment | None = None
    """The moment to copy, instead of the files as they are."""
    keys: Keys | None = None
    left_at: str | None = None
    """A former root, whose agent context is taken instead of today's."""


@dataclass(frozen=True, kw_only=True)
class SnapshotPlan:
    files: ProjectFiles
    items: list[Entry | Skip]
    context: set[str]
    level: Level
    scope: Scope = Scope.PROJECT
    paths: tuple[str, ...] = ()
    label: str | None = None
    note: str | None = None
    format: Format = Format.TAR_ZST
    output: Path | None = None
    lock: EncryptTo | None = None
    leaves_to: Destination | None = None
    """Set if writing the snapshot is a sync."""
    source: Moment | None = None
    """The moment that it is a copy of."""
    keys: Keys | None = None
    """Those that open `source`."""
    before_restoring: str | None = None

    @property
    def project(self) -> Project:
        return self.files.project

    @cached_property
    def entries(self) -> list[Entry]:
        return [item for item in self.items if isinstance(item, Entry)]

    @property
    def present(self) -> Present:
        return Present(self.project, self.entries, self.context, self.scope)

    def already_held_by(self) -> Moment | None:
        """The snapshot that makes this one needless, if there is one."""
        last = self.present.held_by(encrypted=bool(self.lock))
        return last if last and self.label in (None, last.label) else None


def plan_snapshot(project: Project, request: SnapshotRequest) -> SnapshotPlan:
    label, note = clean_label(request.label), clean_note(request.note)
    output, format, lock = request.output, request.format, project.encryption(request.lock)
    files = project_files(project, request.exclude)
    if project.is_global and files.home and any(files.home.walk(files.excluded)):
        project.root.mkdir(mode=0o700, exist_ok=True)
    if not project.root.is_dir():
        raise FriendpackError(f"{project.root} does not exist", "There is nothing to save yet.")
    if output and not output.is_dir():
        output, format = checked_output(output, format, Format.TAR_ZST, encrypted=bool(lock))
    if request.left_at:
        roots = roots_of(project) + agent_roots(project, at=request.left_at)
        files = dataclasses.replace(files, roots=roots)
    origin, source = None, request.source
    if source:
        origin, lock = _open_source(source, request, lock)
    listed = [*origin.entries.values()] if origin else files.items()
    items = [item for item in listed if getattr(item, "reason", None) is not Reason.OWN_FILE]
    context = context_of(project, items)
    level = level_with_nested(project, (item.path for item in items))
    level = strictest(level, (source and source.level) or level)
    scope = Scope.CONTEXT if request.context_only else source.scope if source else Scope.PROJECT
    if request.context_only:
        if not context:
            hint = "`friendpack init` creates .friend/; without --context-only all is saved."
            raise FriendpackError(f"{project.root} has no context files", hint)
        kept = with_ancestors(context)
        items = [item for item in items if item.path in kept]
    folder = (output if output.is_dir() else output.parent) if output else project.store.folder
    return SnapshotPlan(
        files=files,
        items=items,
        context=context,
        level=level,
        scope=scope,
        source=source,
        keys=request.keys,
        label=label,
        note=note,
        format=format or Format.TAR_ZST,
        output=output and output.resolve(),
        lock=lock,
        leaves_to=require_may_keep(project, level, folder, encrypted=lock is not None),
    )


def _open_source(
    source: Moment, request: SnapshotRequest, lock: EncryptTo | None
) -> tuple["Archive", EncryptTo | None]:
    """The copy of an encrypted moment is encrypted too."""
    if request.context_only or request.exclude or request.if_changed:
        hint = "Drop --context-only, --exclude and --if-changed."
        raise FriendpackError("--from copies a moment as it is", hint)
    keys = request.keys or Keys()
    archive = source.open(keys)
    archive.require_whole()
    if source.safety or not archive.manifest:
        message = f"{source.shown_ref} does not hold the project as it was at one moment"
        raise RefusedError(message, "Choose another from `friendpack list`.")
    from friendpack.store.rewrite import encryption_of

    return archive, lock or encryption_of(source, archive.manifest, keys)


def require_may_keep(
    project: Project, level: Level, folder: Path, *, encrypted: bool
) -> Destination | None:
    """Raise if the level forbids the folder. Give the destination if writing there is a sync."""
    destination = destination_of(folder, project.settings, encrypted=encrypted)
    fenced = level is Level.ISOLATED and bool(project.settings.approved_destinations)
    if destination.local and not fenced:
        return None
    verdict = decide(Report(), load_policy(level), Audience.SYNC, destination)
    if blocks := verdict.findings(Action.BLOCK):
        where = f"is synced by {destination.synced}" if destination.synced else "is not approved"
        raise RefusedError(f"{folder} {where}, and {blocks[0].title}", blocks[0].remedy)
    return None if destination.local else destination
