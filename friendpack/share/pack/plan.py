"""Make an archive for someone else: choose, stage, redact and audit, and only then write."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.archive.read.open import Archive
from friendpack.archive.write.write import write_archive
from friendpack.ask import Ask, Step, Track, untracked
from friendpack.context import AGENTS_FOLDER
from friendpack.context.catalogue import context_paths
from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import EncryptTo
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry, Kind, Progress, Skip, Why, within
from friendpack.errors import FriendpackError, RefusedError
from friendpack.finding import Category, Report
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import conflicts
from friendpack.language import N_, _
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Destination
from friendpack.project.files import project_files
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.review.judge import Review, judge
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import Rules, load_rules
from friendpack.settings.read import Audience
from friendpack.share.agents_notes import agents_keep_notes
from friendpack.share.pack.choose import ContextChoice, Wanted, condensed, select
from friendpack.share.pack.clean import Cleaning
from friendpack.share.pack.hold import HeldFiles
from friendpack.store.names import checked_output, free_name, slug

_NOTES_HINTS: dict[tuple[Category, ...], str] = {
    (Category.MEMORY,): N_("--context notes adds the memory."),
    (Category.SUMMARY,): N_("--context notes adds the summary."),
    (Category.MEMORY, Category.SUMMARY): N_("--context notes adds the memory and the summary."),
}


class TemporaryFileError(FriendpackError):
    """A file could not be read back from the pack's temporary file. `skip` says why."""

    def __init__(self, skip: Skip) -> None:
        super().__init__(
            _("cannot read the pack's temporary file"), _("Check the disk that TMPDIR is on.")
        )
        self.skip = skip


@dataclass(frozen=True, kw_only=True)
class PackRequest:
    """What the user asked for."""

    project: Project
    audience: Audience = Audience.SHARE
    context: ContextChoice = ContextChoice.NONE
    with_agents: bool = False
    redact: bool = False
    archive: Archive | None = None
    """The snapshot to pack instead of the project as it is."""
    encryption: EncryptTo | None = None
    output: Path | None = None
    format: Format | None = None
    sign: Callable[[Path], Path] | None = None

    def judge(self, report: Report, paths: list[str]) -> Review:
        manifest = self.archive.manifest if self.archive else None
        destination = Destination(encrypted=self.encryption is not None)
        level = manifest.level if manifest else None
        return judge(self.project, report, self.audience, destination, level=level, paths=paths)


@dataclass(frozen=True)
class PackPlan:
    request: PackRequest
    staged: HeldFiles
    top: str
    """The name of the one folder at the top of the archive."""
    review: Review
    """The review of the very bytes that would be written."""
    skipped: list[Skip]
    redacted: dict[str, int]
    """How many replacements each changed file has."""
    notes_left_out: tuple[Category, ...]
    """Which of the memory and the summary the project has, and the pack lacks."""
    lacks_agents_notes: bool
    """Agents keep notes that were not asked for."""
    conflicts: list[Diagnosis]
    """The unresolved conflicts in the project's context. A snapshot is not checked for any."""

    @property
    def files(self) -> list[Entry]:
        return [entry for entry in self.staged.entries.values() if entry.kind is not Kind.DIR]

    @property
    def size(self) -> int:
        """The number of bytes in its files, before compression."""
        return sum(entry.size for entry in self.files)

    @property
    def lost(self) -> list[Skip]:
        """What was left out although the user would expect it in."""
        unsafe = [
            skip
            for skip in self.skipped
            if skip.reason in (Reason.UNREDACTABLE, Reason.SECRET_NAME)
        ]
        return self.unread + unsafe

    @property
    def unread(self) -> list[Skip]:
        return [
            skip
            for skip in self.skipped
            if skip.why is Why.UNREAD or skip.reason is Reason.UNSCANNED
        ]


class Packed(NamedTuple):
    plan: PackPlan
    path: Path
    signature: Path | None
    admission: Admission


def pack(
    request: PackRequest,
    ask: Ask[Warnings],
    show: Callable[[PackPlan], None],
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> Packed:
    """Plan a pack, pass it through the gate, and write it.

    `show` gets the plan before the gate asks, so that the user answers knowing what is left out.
    """
    encryption = request.project.encryption(request.encryption)
    request = dataclasses.replace(request, encryption=encryption)
    path, format = _destination(request)
    # If the project's level alone blocks the pack, no file needs to be read.
    level_review = request.judge(Report(), [])
    if level_review.verdict.action is Action.BLOCK:
        admit(level_review, "pack", ask, dry_run=dry_run)
    with ExitStack() as cleanup:
        with track(Step.CHECKING, None) as progress:
            plan = cleanup.enter_context(_planned(request, progress))
        show(plan)
        if not plan.files:
            raise _nothing_to_pack(plan)
        admission = admit(plan.review, "pack", ask, dry_run=dry_run)
        if dry_run:
            return Packed(plan, path, None, admission)
        with track(Step.PACKING, plan.size) as progress:
            _write(plan, path, format, progress)
    signature = request.sign(path) if request.sign else None
    return Packed(plan, path, signature, admission)


def _nothing_to_pack(plan: PackPlan) -> RefusedError:
    request = plan.request
    name = request.archive.path.name if request.archive else request.project.name
    hints = [_("Everything in it was left out.") if plan.skipped else _("It holds no files.")]
    if plan.notes_left_out:
        hints.append(_(_NOTES_HINTS[plan.notes_left_out]))
    elif any(skip.reason is Reason.CONTEXT for skip in plan.skipped):
        hints.append(_("--context all adds the context."))
    if plan.lacks_agents_notes:
        hints.append(_("--context notes --with-agents adds the memory that agents keep."))
    return RefusedError(_("{name} has nothing to pack").format(name=name), " ".join(hints))


def _destination(request: PackRequest) -> tuple[Path, Format]:
    """Where the pack would go, and as what. With no output, that is the store's `packs` folder."""
    encrypted = request.encryption is not None
    if request.output and not request.output.is_dir():
        return checked_output(request.output, request.format, Format.ZIP, encrypted=encrypted)
    folder = (request.output or request.project.store.packs).resolve()
    format = request.format or Format.ZIP
    name = slug(_top_folder(request.project), 60) or "project"
    stem = f"{name}-pack-{datetime.now():%Y%m%d-%H%M%S}"
    return free_name(folder, stem, format, encrypted=encrypted), format


@contextmanager
def _planned(request: PackRequest, progress: Progress) -> Iterator[PackPlan]:
    """Make the plan. It holds a temporary file, and so is good only until the block ends."""
    project = request.project
    wanted = Wanted(request.context, request.with_agents)
    selection = select(project, request.archive, wanted, load_rules(project.settings))
    with closing(Scratch()) as scratch:
        staged = HeldFiles(scratch)
        staged.fill(selection.source, progress)
        cleaning = Cleaning(project, staged, request.judge, progress)
        review = cleaning.run(wanted, redact=request.redact)
        skipped = condensed([*selection.skipped, *staged.skipped], staged.entries)
        redacted = {
            path: count for path, count in cleaning.redacted.items() if path in staged.entries
        }
        yield PackPlan(
            request=request,
            staged=staged,
            top=_top_folder(project),
            review=review,
            skipped=_with_masked_paths(skipped, cleaning.rules),
            redacted=redacted,
            notes_left_out=_notes_left_out(request, selection.skipped),
            lacks_agents_notes=not request.with_agents
            and agents_keep_notes(project, request.archive),
            conflicts=[] if request.archive else conflicts(project),
        )


def _with_masked_paths(skipped: list[Skip], rules: Rules) -> list[Skip]:
    masked = masked_names({skip.path for skip in skipped}, rules)
    return [replace(skip, path=masked.get(skip.path, skip.path)) for skip in skipped]


def _write(plan: PackPlan, path: Path, format: Format, progress: Progress) -> None:
    """Write the archive. The caller has admitted the plan's verdict."""
    store = plan.request.project.store
    if path.parent == store.packs:
        store.make()
        store.packs.mkdir(mode=0o700, exist_ok=True)
    with atomic.writing(path) as file, encrypting(file, plan.request.encryption) as sink:
        written = write_archive(plan.staged, sink, format, top=plan.top, progress=progress)
        if written.skipped:
            raise TemporaryFileError(written.skipped[0])


def _top_folder(project: Project) -> str:
    """The project's name, unless that is itself a private term."""
    is_private = masked_names({project.name}, load_rules(project.settings))
    return "project" if is_private else project.name


def _notes_left_out(request: PackRequest, skipped: list[Skip]) -> tuple[Category, ...]:
    if not any(skip.reason is Reason.CONTEXT for skip in skipped):
        return ()
    project, archive = request.project, request.archive
    items = archive.entries.values() if archive else project_files(project).items()
    files = (item.path for item in items if isinstance(item, Entry) and item.kind is Kind.FILE)
    own_files = (project.prefix + path for path in files if not within(path, AGENTS_FOLDER))
    categories = {rule.category for rule in context_paths(own_files).values()}
    return tuple(note for note in (Category.MEMORY, Category.SUMMARY) if note in categories)
