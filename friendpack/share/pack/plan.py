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
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Destination
from friendpack.project.files import project_files
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.reason_words import reason_text
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.review.judge import Review, judge
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import load_rules
from friendpack.settings.read import Audience
from friendpack.share.pack.choose import ContextChoice, Wanted, condensed, select
from friendpack.share.pack.clean import Cleaning
from friendpack.share.pack.hold import HeldFiles
from friendpack.store.names import checked_output, free_name, slug
from friendpack.text import series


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
    lock: EncryptTo | None = None
    output: Path | None = None
    format: Format | None = None
    sign: Callable[[Path], Path] | None = None

    def judge(self, report: Report, paths: list[str]) -> Review:
        manifest = self.archive.manifest if self.archive else None
        destination = Destination(encrypted=self.lock is not None)
        level = manifest.level if manifest else None
        return judge(self.project, report, self.audience, destination, level=level, paths=paths)


@dataclass(frozen=True)
class PackPlan:
    request: PackRequest
    staged: HeldFiles
    top: str
    review: Review
    """Of the very bytes that would be written."""
    skipped: list[Skip]
    redacted: dict[str, int]
    """How many replacements each changed file has."""
    notes_left_out: list[str]
    """Which of the memory and the summary the project has, and the pack lacks."""

    @property
    def files(self) -> list[Entry]:
        return [entry for entry in self.staged.entries.values() if entry.kind is not Kind.DIR]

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
    """`show` gets the plan before the gate, whose question is answered knowing what is left out."""
    request = dataclasses.replace(request, lock=request.project.encryption(request.lock))
    path, format = _destination(request)
    if (boundary := request.judge(Report(), [])).verdict.action is Action.BLOCK:
        admit(boundary, "pack", ask, dry_run=dry_run)
    with ExitStack() as held:
        with track(Step.CHECKING, None) as progress:
            plan = held.enter_context(_planned(request, progress))
        show(plan)
        if not plan.files:
            raise _nothing_to_pack(plan)
        admission = admit(plan.review, "pack", ask, dry_run=dry_run)
        if dry_run:
            return Packed(plan, path, None, admission)
        with track(Step.PACKING, sum(entry.size for entry in plan.files)) as progress:
            _write(plan, path, format, progress)
    return Packed(plan, path, request.sign(path) if request.sign else None, admission)


def _nothing_to_pack(plan: PackPlan) -> RefusedError:
    request = plan.request
    name = request.archive.path.name if request.archive else request.project.name
    hint = "Everything in it was left out." if plan.skipped else "It holds no files."
    if plan.notes_left_out:
        hint += f" --context notes adds {series(plan.notes_left_out)}."
    elif any(skip.reason is Reason.CONTEXT for skip in plan.skipped):
        hint += " --context all adds the context."
    return RefusedError(f"{name} has nothing to pack", hint)


def _destination(request: PackRequest) -> tuple[Path, Format]:
    """Where the pack would go, and as what. With no output, that is the store's `packs` folder."""
    output, format, encrypted = request.output, request.format, request.lock is not None
    if output and not output.is_dir():
        return checked_output(output, format, Format.ZIP, encrypted=encrypted)
    folder, format = (output or request.project.store.packs).resolve(), format or Format.ZIP
    stem = f"{slug(_top(request.project), 60) or 'project'}-pack-{datetime.now():%Y%m%d-%H%M%S}"
    return free_name(folder, stem, format, encrypted=encrypted), format


@contextmanager
def _planned(request: PackRequest, progress: Progress) -> Iterator[PackPlan]:
    """The plan holds a temporary file, and is good until the block ends."""
    project, rules = request.project, load_rules(request.project.settings)
    wanted = Wanted(request.context, request.with_agents)
    selection = select(project, request.archive, wanted, rules)
    with closing(Scratch()) as scratch:
        staged = HeldFiles(scratch)
        staged.fill(selection.source, progress)
        cleaning = Cleaning(project, staged, request.judge, progress)
        review = cleaning.run(wanted, redact=request.redact)
        skipped = condensed([*selection.skipped, *staged.skipped], staged.entries)
        shown = masked_names({skip.path for skip in skipped}, cleaning.rules)
        skipped = [replace(skip, path=shown.get(skip.path, skip.path)) for skip in skipped]
        redacted = {path: n for path, n in cleaning.redacted.items() if path in staged.entries}
        yield PackPlan(
            request,
            staged,
            _top(project),
            review,
            skipped,
            redacted,
            _notes(request, selection.skipped),
        )


def _write(plan: PackPlan, path: Path, format: Format, progress: Progress | None = None) -> None:
    """The caller has admitted the plan's verdict."""
    if path.parent == (store := plan.request.project.store).packs:
        store.make()
        store.packs.mkdir(mode=0o700, exist_ok=True)
    with atomic.writing(path) as file, encrypting(file, plan.request.lock) as sink:
        written = write_archive(plan.staged, sink, format, top=plan.top, progress=progress)
        if written.skipped:
            message = f"cannot read the pack's temporary file: {reason_text(written.skipped[0])}"
            raise FriendpackError(message, "Check the disk that TMPDIR is on.")


def _top(project: Project) -> str:
    """The project's name, unless that is itself a private term."""
    is_private = masked_names({project.name}, load_rules(project.settings))
    return "project" if is_private else project.name


def _notes(request: PackRequest, skipped: list[Skip]) -> list[str]:
    project, archive = request.project, request.archive
    left_out = {skip.path for skip in skipped if skip.reason is Reason.CONTEXT}
    if not left_out:
        return []
    items = archive.entries.values() if archive else project_files(project).items()
    files = (i.path for i in items if isinstance(i, Entry) and i.kind is Kind.FILE)
    rules = context_paths(project.prefix + p for p in files if not within(p, AGENTS_FOLDER))
    kinds = {rule.category for rule in rules.values()}
    return [f"the {kind}" for kind in (Category.MEMORY, Category.SUMMARY) if kind in kinds]
