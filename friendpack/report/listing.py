"""What `list` shows: tables of checkpoints, snapshots and projects, and their JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from friendpack.change import How
from friendpack.keep.listing import MomentList, StoredSnapshot
from friendpack.language import N_, _, comma_list
from friendpack.report import style
from friendpack.report.snapshots import (
    caption_text,
    change_text,
    checkpoint_document,
    moment_cells,
    occasion_text,
    snapshot_document,
    tags,
    title,
    when,
)
from friendpack.report.turns import prompt_text, turn_document, turn_table, turn_title
from friendpack.store.amount import amount
from friendpack.store.checkpoint import Checkpoint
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
    has_turns = bool(listing.turns) and not listing.path
    if has_turns:
        yield style.bold(_("Turns"))
        yield from turn_table(listing.turns)
        if listing.older_turns:
            older = _("and {count:,} older; --checkpoints lists them all, with their checkpoints")
            yield style.dim(older.format(count=listing.older_turns))
        elif listing.older_checkpoints:
            yield style.dim(_("--checkpoints lists their checkpoints"))
        if listing.checkpoints or listing.snapshots:
            yield ""
    if listing.checkpoints:
        yield style.bold(_("Checkpoints"))
        yield from _checkpoint_lines(listing)
    if listing.older_checkpoints and not has_turns:
        older = _("and {count:,} older; --checkpoints lists them all")
        yield style.dim(older.format(count=listing.older_checkpoints))
    if listing.checkpoints and listing.snapshots:
        yield ""
    if (listing.checkpoints or has_turns) and listing.snapshots:
        yield style.bold(_("Snapshots"))
    yield from _snapshot_lines(listing)


def version_heading(listing: MomentList, moment: Moment) -> str:
    """Say in which moment a path changed, and by which turn."""
    authors = comma_list(map(turn_title, listing.authors.get(moment.name, ())))
    if not authors:
        return style.bold(title(moment))
    return style.bold(_("{moment}, by {turns}").format(moment=title(moment), turns=authors))


def listing_document(
    listing: MomentList, patches: Mapping[str, list[dict[str, object]]]
) -> dict[str, object]:
    """`patches` has those of the listed path, by each moment's name."""

    def change_field(moment: Moment) -> dict[str, object]:
        if not listing.changes:
            return {}
        authors = [turn.turn.id for turn in listing.authors.get(moment.name, ())]
        fields: dict[str, object] = {"change": listing.changes[moment.name], "turns": authors}
        return fields | {"patches": patches[moment.name]} if moment.name in patches else fields

    snapshots = [
        snapshot_document(snapshot, listing.captions[snapshot.name]) | change_field(snapshot)
        for snapshot in listing.snapshots
    ]
    checkpoints = [
        checkpoint_document(checkpoint) | change_field(checkpoint)
        for checkpoint in listing.checkpoints
    ]
    turns = [turn_document(turn, listing.context) for turn in listing.turns]
    return {"snapshots": snapshots, "checkpoints": checkpoints, "turns": turns}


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
    is_by_turn = bool(listing.path and listing.turns)
    rows = [
        [
            checkpoint.shown_ref,
            when(checkpoint.created),
            *_origin_cells(listing, checkpoint),
            *_change_cells(listing, checkpoint),
            tags(checkpoint) if is_by_turn else f"{change_text(checkpoint)} {tags(checkpoint)}",
        ]
        for checkpoint in listing.checkpoints
    ]
    return style.table(rows, right=(0,))


def _origin_cells(listing: MomentList, checkpoint: Checkpoint) -> list[str]:
    """For a path, name the turn that changed it, and not the one that the checkpoint was for."""
    authors = listing.authors.get(checkpoint.name, [])
    if authors:
        agents = comma_list(dict.fromkeys(printable(turn.turn.agent) for turn in authors))
        return [agents, comma_list(f"{turn.turn.id} {prompt_text(turn)}" for turn in authors)]
    if listing.path and listing.turns and checkpoint.occasion.agent:
        return ["", _("outside any turn")]
    return [checkpoint.occasion.agent or "", occasion_text(checkpoint.occasion)]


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
