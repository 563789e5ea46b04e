"""Make an archive for someone else: choose, stage, redact and audit, and only then write."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.archive.read.open import Archive
from friendpack.archive.write.write import write_archive
from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import Lock
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.finding import Report
from friendpack.policy.verdict import Destination
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.judge import Review, judge
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import load_rules
from friendpack.settings.read import Audience
from friendpack.share.pack.choose import ContextChoice, condensed, select
from friendpack.share.pack.clean import Cleaning
from friendpack.share.pack.hold import HeldFiles
from friendpack.store.names import checked_output, free_name
from friendpack.store.record import make_folder, slug


@dataclass(frozen=True, kw_only=True)
class Order:
    """What the user asked for."""

    project: Project
    audience: Audience = Audience.SHARE
    context: ContextChoice = ContextChoice.NONE
    redact: bool = False
    archive: Archive | None = None
    """The snapshot to pack instead of the project as it is."""
    lock: Lock | None = None

    def judge(self, report: Report, paths: list[str]) -> Review:
        manifest = self.archive.manifest if self.archive else None
        destination = Destination(encrypted=self.lock is not None)
        level = manifest.level if manifest else None
        return judge(self.project, report, self.audience, destination, level=level, paths=paths)


@dataclass(frozen=True)
class PackPlan:
    order: Order
    staged: HeldFiles
    top: str
    review: Review
    """Of the very bytes that would be written."""
    skipped: list[Skip]
    redacted: dict[str, int]
    """How many replacements each changed file has."""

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


def destination(order: Order, output: Path | None, format: Format | None) -> tuple[Path, Format]:
    """Where the pack would go, and as what. With no output, that is the store's `packs` folder."""
    encrypted = order.lock is not None
    if output and not output.is_dir():
        return checked_output(output, format, Format.ZIP, encrypted=encrypted)
    folder, format = (output or order.project.store / "packs").resolve(), format or Format.ZIP
    stem = f"{slug(_top(order.project), 60) or 'project'}-pack-{datetime.now():%Y%m%d-%H%M%S}"
    return free_name(folder, stem, format, encrypted=encrypted), format


@contextmanager
def planned(order: Order, progress: Progress) -> Iterator[PackPlan]:
    """The plan holds a temporary file, and is good until the block ends."""
    project, rules = order.project, load_rules(order.project.settings)
    selection = select(project, order.archive, order.context, rules)
    with closing(Scratch()) as scratch:
        staged = HeldFiles(scratch)
        staged.fill(selection.source, progress)
        cleaning = Cleaning(project, staged, order.judge, progress)
        review = cleaning.run(order.context, redact=order.redact)
        skipped = condensed([*selection.skipped, *staged.skipped], staged.entries)
        shown = masked_names({skip.path for skip in skipped}, rules)
        skipped = [replace(skip, path=shown.get(skip.path, skip.path)) for skip in skipped]
        redacted = {path: n for path, n in cleaning.redacted.items() if path in staged.entries}
        yield PackPlan(order, staged, _top(project), review, skipped, redacted)


def write_pack(
    plan: PackPlan, path: Path, format: Format, progress: Progress | None = None
) -> None:
    """The caller has admitted the plan's verdict."""
    if not path.parent.exists():
        make_folder(path.parent.parent)
        make_folder(path.parent)
    with atomic.writing(path) as file, encrypting(file, plan.order.lock) as sink:
        written = write_archive(plan.staged, sink, format, top=plan.top, progress=progress)
        if written.skipped:
            message = f"cannot read the pack's temporary file: {written.skipped[0].reason}"
            raise FriendpackError(message, "Check the disk that TMPDIR is on.")


def _top(project: Project) -> str:
    """The project's name, unless that is itself a private term."""
    is_private = masked_names({project.name}, load_rules(project.settings))
    return "project" if is_private else project.name
