"""Plan a snapshot: what goes in, and where it goes."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from friendpack.archive.formats import Format
from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Entry, Skip, with_ancestors
from friendpack.errors import FriendpackError, RefusedError
from friendpack.finding import Report
from friendpack.history.unchanged import Present
from friendpack.language import _
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action, load_policy
from friendpack.policy.verdict import Destination, decide
from friendpack.project.files import ProjectFiles, agent_roots, context_of, project_files
from friendpack.project.find import level_of_listing, level_with_nested
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.project.roots import roots_of
from friendpack.reason import Reason
from friendpack.settings.read import Audience, Level, strictest
from friendpack.store.labels import clean_label, clean_note
from friendpack.store.moment import Moment
from friendpack.store.names import checked_output
from friendpack.store.rewrite import encryption_of


@dataclass(frozen=True, kw_only=True)
class SnapshotRequest:
    label: str | None = None
    note: str | None = None
    format: Format | None = None
    output: Path | None = None
    context_only: bool = False
    exclude: Sequence[str] = ()
    lean: bool = False
    """Leave out build caches and locks, as a checkpoint does."""
    encryption: EncryptTo | None = None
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
    encryption: EncryptTo | None = None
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
    def skipped(self) -> list[Skip]:
        return [item for item in self.items if isinstance(item, Skip)]

    @property
    def present(self) -> Present:
        return Present(self.project, self.entries, self.context, self.scope)

    def already_held_by(self) -> Moment | None:
        """Return the snapshot that makes this one needless, if there is one."""
        holder = self.present.held_by(encrypted=bool(self.encryption))
        if holder and self.label in (None, holder.label):
            return holder
        return None


def plan_snapshot(project: Project, request: SnapshotRequest) -> SnapshotPlan:
    masker = Masker(project, despite_bad_rules=True)
    label = clean_label(request.label, masker.holds_secret)
    note = clean_note(request.note, masker.mask)
    encryption = project.encryption(request.encryption)
    files = project_files(project, request.exclude, lean=request.lean)
    _require_root(files)
    output, format = request.output, request.format
    if output and not output.is_dir():
        output, format = checked_output(output, format, Format.TAR_ZST, encrypted=bool(encryption))
    if request.left_at:
        roots = roots_of(project) + agent_roots(project, at=request.left_at)
        files = dataclasses.replace(files, roots=roots)

    source = request.source
    items: list[Entry | Skip]
    if source:
        archive, encryption = _open_source(source, request, encryption)
        items = list(archive.entries.values())
        scope = source.scope
        level = level_with_nested(project, archive.entries)
    else:
        items = [
            item for item in files.items() if isinstance(item, Entry) or not _is_own_file(item)
        ]
        scope = Scope.PROJECT
        level = level_of_listing(project, items)
    context = context_of(project, items)
    if source and source.level:
        level = strictest(level, source.level)
    if request.context_only:
        items = _only_context(project, items, context)
        scope = Scope.CONTEXT

    folder = _output_folder(project, output)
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
        output=output.resolve() if output else None,
        encryption=encryption,
        leaves_to=require_may_keep(project, level, folder, encrypted=encryption is not None),
    )


def _require_root(files: ProjectFiles) -> None:
    """Refuse a missing root. That of the user-wide context is made, if agents have any files."""
    project = files.project
    if project.is_global and files.home and any(files.home.walk(files.excluded)):
        project.root.mkdir(mode=0o700, exist_ok=True)
    if not project.root.is_dir():
        message = _("{root} does not exist").format(root=project.root)
        raise FriendpackError(message, _("There is nothing to save yet."))


def _is_own_file(skip: Skip) -> bool:
    return skip.reason is Reason.OWN_FILE


def _only_context(
    project: Project, items: list[Entry | Skip], context: set[str]
) -> list[Entry | Skip]:
    if not context:
        raise FriendpackError(
            _("{root} has no context files").format(root=project.root),
            _("`friendpack init` creates .friend/; without --context-only all is saved."),
        )
    kept = with_ancestors(context)
    return [item for item in items if item.path in kept]


def _output_folder(project: Project, output: Path | None) -> Path:
    if output is None:
        return project.store.folder
    return output if output.is_dir() else output.parent


def _open_source(
    source: Moment, request: SnapshotRequest, encryption: EncryptTo | None
) -> tuple[Archive, EncryptTo | None]:
    """Open the moment to copy, and choose the encryption: an encrypted one's copy has it too."""
    if request.context_only or request.exclude or request.if_changed:
        hint = _("Drop --context-only, --exclude and --if-changed.")
        raise FriendpackError(_("--from copies a moment as it is"), hint)
    keys = request.keys or Keys()
    archive = source.open(keys)
    archive.require_whole()
    if source.safety or not archive.manifest:
        message = _("{ref} does not hold the project as it was at one moment")
        hint = _("Choose another from `friendpack list`.")
        raise RefusedError(message.format(ref=source.shown_ref), hint)
    return archive, encryption or encryption_of(source, archive.manifest, keys)


def require_may_keep(
    project: Project, level: Level, folder: Path, *, encrypted: bool
) -> Destination | None:
    """Raise if the level forbids the folder. Return the destination if writing there is a sync."""
    destination = destination_of(folder, project.settings, encrypted=encrypted)
    needs_approval = level is Level.ISOLATED and bool(project.settings.approved_destinations)
    if destination.local and not needs_approval:
        return None
    verdict = decide(Report(), load_policy(level), Audience.SYNC, destination)
    if blocks := verdict.findings(Action.BLOCK):
        if destination.synced:
            template = _("{folder} is synced by {service}, and {rule}")
        else:
            template = _("{folder} is not approved, and {rule}")
        message = template.format(folder=folder, service=destination.synced, rule=blocks[0].title)
        raise RefusedError(message, blocks[0].remedy)
    return None if destination.local else destination
