"""What the `snapshot` command saved or would save, as text and JSON."""

from collections.abc import Iterator

from friendpack.context.agent_paths import is_in_home
from friendpack.entry import Kind, Why
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.keep.snapshot.take import Taken, context_links_leading_out, project_to_adopt
from friendpack.keep.snapshot.write import Saved
from friendpack.language import _, all_of, comma_list, ngettext
from friendpack.project.stored import adoption_hint
from friendpack.reason import Reason
from friendpack.report import style
from friendpack.report.agents import agent_lines
from friendpack.report.contents import totals
from friendpack.report.skips import skip_documents, skip_lines
from friendpack.report.snapshots import snapshot_document, title
from friendpack.store.moment import Moment
from friendpack.text import printable, size

_MOST_NAMED = 3


def taken_document(taken: Taken) -> dict[str, object]:
    if taken.unchanged:
        return {**snapshot_document(taken.unchanged), "saved": False, "skipped": []}
    if taken.saved:
        skipped = skip_documents(taken.saved.skipped)
        return {**snapshot_document(taken.saved.snapshot), "saved": True, "skipped": skipped}
    sizes = [entry.size for entry in taken.plan.entries if entry.kind is not Kind.DIR]
    return {
        "archive": None,
        "saved": False,
        "files": len(sizes),
        "bytes": sum(sizes),
        "skipped": skip_documents(taken.plan.skipped),
    }


def unchanged_line(snapshot: Moment) -> str:
    return _("Nothing has changed since {snapshot}.").format(snapshot=title(snapshot))


def dry_run_lines(plan: SnapshotPlan) -> Iterator[str]:
    place = style.place(plan.output or plan.project.store.folder)
    yield _("Would save {totals} to {place}").format(totals=totals(plan.entries), place=place)
    yield from skip_lines(
        plan.skipped,
        one=_("Left out: {path}: {reason}"),
        more=_("Left out: {count:,} more; --json lists them all"),
    )


def saved_lines(plan: SnapshotPlan, saved: Saved) -> Iterator[str]:
    snapshot = saved.snapshot
    name = " ".join(part for part in (snapshot.shown_ref, snapshot.label) if part)
    template = style.highlight(_saved_template(plan), style.good)
    yield template.format(
        name=printable(name), totals=totals(saved.entries), size=size(snapshot.size)
    )
    yield f"  {style.place(snapshot.path)}"
    for line in agent_lines(plan.files, saved.entries):
        yield f"  {line}"


def _saved_template(plan: SnapshotPlan) -> str:
    """A snapshot outside the store has no number, and so is not named."""
    if plan.output and plan.encryption:
        return _("*Saved*: {totals} → {size}, encrypted")
    if plan.output:
        return _("*Saved*: {totals} → {size}")
    if plan.encryption:
        return _("*Saved {name}*: {totals} → {size}, encrypted")
    return _("*Saved {name}*: {totals} → {size}")


def problem_lines(plan: SnapshotPlan, saved: Saved, *, quiet: bool) -> Iterator[str]:
    """Say what was not saved, and what is amiss in the store. `quiet` drops the routine notes."""
    yield from skip_lines(
        saved.unread,
        one=style.as_warning(_("not saved: {path}: {reason}")),
        more=style.as_warning(_("not saved: {count:,} more; --json lists them all")),
    )
    if not quiet:
        yield from _special_file_notes(saved)
        yield from _left_out_context_notes(plan, saved)
    if former := project_to_adopt(plan, saved):
        yield style.as_note(printable(adoption_hint(former)))
    for damaged in saved.damaged:
        sentence = _("{snapshot} is damaged; see `friendpack verify --all`")
        yield style.as_warning(sentence.format(snapshot=title(damaged)))


def _special_file_notes(saved: Saved) -> Iterator[str]:
    paths = [skip.path for skip in saved.skipped if skip.why is Why.SPECIAL]
    if paths:
        sentence = ngettext(
            "left out {count:,} FIFO, socket or device: {paths}",
            "left out {count:,} FIFOs, sockets or devices: {paths}",
            len(paths),
        )
        named = printable(comma_list(paths[:_MOST_NAMED]))
        yield style.as_note(sentence.format(count=len(paths), paths=named))


def _left_out_context_notes(plan: SnapshotPlan, saved: Saved) -> Iterator[str]:
    ignored = [
        skip.path
        for skip in saved.skipped
        if skip.reason is Reason.IGNORED and skip.path in plan.context
    ]
    if ignored:
        sentence = _("an ignore pattern leaves out context: {paths}")
        yield style.as_note(sentence.format(paths=printable(all_of(ignored[:_MOST_NAMED]))))
    in_home = [
        skip
        for skip in saved.skipped
        if is_in_home(skip.path) and skip.why is Why.EXCLUDED and skip.path not in ignored
    ]
    yield from skip_lines(
        in_home,
        one=style.as_note(_("left out {path}: {reason}")),
        more=style.as_note(_("left out {count:,} more; --json lists them all")),
    )
    for path in context_links_leading_out(plan, saved):
        sentence = _("{path} is a link; what it leads to is not saved")
        yield style.as_note(sentence.format(path=printable(path)))
