"""What `checkpoint` has done, as text and JSON."""

from collections.abc import Iterator

from friendpack.entry import Kind
from friendpack.keep.checkpoint.take import Checkpointed
from friendpack.language import _
from friendpack.report import style
from friendpack.report.agents import agent_lines
from friendpack.report.contents import totals
from friendpack.report.health import damage_lines
from friendpack.report.skips import skip_documents, skip_lines
from friendpack.report.snapshots import change_text, title
from friendpack.text import printable, size


def checkpointed_document(result: Checkpointed) -> dict[str, object]:
    checkpoint = result.checkpoint
    sizes = [entry.size for entry in result.plan.entries if entry.kind is not Kind.DIR]
    return {
        "saved": result.saved,
        "number": checkpoint and checkpoint.number,
        "frames": checkpoint and checkpoint.archive,
        "files": checkpoint.files if checkpoint else len(sizes),
        "bytes": checkpoint.bytes if checkpoint else sum(sizes),
        "added": checkpoint.size if checkpoint and result.saved else 0,
        "skipped": skip_documents(result.skipped),
    }


def checkpointed_lines(result: Checkpointed) -> Iterator[str]:
    yield headline(result)
    if result.saved:
        yield from (f"  {line}" for line in agent_lines(result.plan.files, result.plan.entries))


def headline(result: Checkpointed) -> str:
    checkpoint = result.checkpoint
    if checkpoint is None:
        return _("Would save {totals}").format(totals=totals(result.plan.entries))
    if not result.saved:
        return _("Nothing has changed since {moment}.").format(moment=title(checkpoint))
    what = change_text(checkpoint) if checkpoint.occasion.changes else totals(result.plan.entries)
    template = style.highlight(_("*Saved {ref}*: {what} → {size} added"), style.good)
    return template.format(ref=checkpoint.shown_ref, what=what, size=size(checkpoint.size))


def warning_lines(result: Checkpointed) -> Iterator[str]:
    yield from skip_lines(
        result.unread,
        one=style.as_warning(_("not saved: {path}: {reason}")),
        more=style.as_warning(_("not saved: {count:,} more; --json lists them all")),
    )
    yield from damage_lines(result.damage)


def watching_line(root: str) -> str:
    return _("Watching {root}. Ctrl+C stops.").format(root=style.place(root))


def not_saved_line(cause: str) -> str:
    return style.as_warning(_("not saved: {cause}").format(cause=printable(cause)))
