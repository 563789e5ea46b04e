"""What `list` shows: tables of checkpoints, snapshots and projects, and their JSON."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from friendpack.change import How
from friendpack.keep.listing import MomentList, StoredSnapshot
from friendpack.language import N_, _
from friendpack.report import style
from friendpack.report.snapshots import (
    caption_text,
    change_text,
    checkpoint_document,
    moment_cells,
    occasion_text,
    snapshot_document,
    tags,
    when,
)
from friendpack.store.amount import amount
from friendpack.store.moment import Moment
from friendpack.text import printable, size

if TYPE_CHECKING:
    from friendpack.project.stored import Stored

_CHANGES = {
    How.ADDED: N_("added"),
    How.REMOVED: N_("removed"),
    How.MODIFIED: N_("modified"),
    How.MODE: N_("mode"),
    How.TIME: N_("time"),
}


def change_word(how: How) -> str:
    return _(_CHANGES[how])


def listing_notes(listing: MomentList) -> Iterator[str]:
    """Say why the list is empty, or may be incomplete."""
    if not listing.has_moments:
        from friendpack.project.stored import NoMomentsError

        error = NoMomentsError(listing.project)
        yield printable(_("{message}. {hint}").format(message=error.message, hint=error.hint))
        return
    for reason in listing.unread:
        yield style.as_warning(_("passed over: {reason}").format(reason=printable(reason)))
    if listing.path and listing.is_empty:
        yield _("No snapshot has {path}.").format(path=printable(listing.path))


def listing_lines(listing: MomentList) -> Iterator[str]:
    if listing.checkpoints:
        yield style.bold(_("Checkpoints"))
        yield from _checkpoint_lines(listing)
    if listing.older_checkpoints:
        older = _("and {count:,} older; --checkpoints lists them all")
        yield style.dim(older.format(count=listing.older_checkpoints))
    if listing.checkpoints and listing.snapshots:
        yield ""
        yield style.bold(_("Snapshots"))
    yield from _snapshot_lines(listing)


def listing_document(listing: MomentList) -> dict[str, object]:
    def change_field(moment: Moment) -> dict[str, object]:
        return {"change": listing.changes[moment.name]} if listing.changes else {}

    snapshots = [
        snapshot_document(snapshot, listing.captions[snapshot.name]) | change_field(snapshot)
        for snapshot in listing.snapshots
    ]
    checkpoints = [
        checkpoint_document(checkpoint) | change_field(checkpoint)
        for checkpoint in listing.checkpoints
    ]
    return {"snapshots": snapshots, "checkpoints": checkpoints}


def project_lines(projects: Sequence["Stored"]) -> list[str]:
    rows = []
    for stored in projects:
        place = style.place(stored.root or stored.store.folder)
        if stored.is_gone:
            place = _("{place} (moved or deleted)").format(place=place)
        moments = stored.moments
        stored_size = size(stored.store.size())
        rows.append(
            [printable(stored.name), amount(moments), stored_size, when(moments[0].created), place]
        )
    return style.table(rows, right=(1, 2))


def projects_document(
    projects: Sequence["Stored"], snapshots: Sequence[StoredSnapshot]
) -> dict[str, object]:
    project_documents = [
        {
            "name": stored.name,
            "root": stored.root,
            "exists": not stored.is_gone,
            "store": stored.store.folder,
        }
        for stored in projects
    ]
    snapshot_documents = [
        {**snapshot_document(snapshot, caption), "root": stored.root}
        for snapshot, caption, stored in snapshots
    ]
    return {"projects": project_documents, "snapshots": snapshot_documents}


def empty_store_note() -> str:
    return _("The store has no snapshots. `friendpack snapshot` takes the first.")


def _checkpoint_lines(listing: MomentList) -> list[str]:
    rows = [
        [
            checkpoint.shown_ref,
            when(checkpoint.created),
            checkpoint.occasion.agent or "",
            occasion_text(checkpoint.occasion),
            *_change_cells(listing, checkpoint),
            f"{change_text(checkpoint)} {tags(checkpoint)}",
        ]
        for checkpoint in listing.checkpoints
    ]
    return style.table(rows, right=(0,))


def _snapshot_lines(listing: MomentList) -> Iterator[str]:
    rows = [
        [
            *moment_cells(snapshot),
            *_change_cells(listing, snapshot),
            caption_text(snapshot, listing.captions[snapshot.name]),
        ]
        for snapshot in listing.snapshots
    ]
    for snapshot, line in zip(listing.snapshots, style.table(rows, right=(0, 3)), strict=True):
        yield style.dim(line) if snapshot.safety else line


def _change_cells(listing: MomentList, moment: Moment) -> list[str]:
    """Only the list of one path has a column for what became of it."""
    return [change_word(listing.changes[moment.name])] if listing.changes else []
