"""What the browser says: its views, its rows and its notices."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from enum import Enum, auto

from friendpack.change import Change
from friendpack.entry import Entry, Kind, in_git_folder
from friendpack.errors import FriendpackError, explain
from friendpack.health.ledger.captions import Caption
from friendpack.health.ledger.read import Shift
from friendpack.history.turns import TurnChanges
from friendpack.keep.compare.turns import ShownTurn
from friendpack.keep.restore.verbs import Restore
from friendpack.language import N_, _
from friendpack.report import style
from friendpack.report.changes import tally, worth_showing
from friendpack.report.diff import patch_lines, thinned_notes
from friendpack.report.health import shift_lines
from friendpack.report.listing import change_word
from friendpack.report.notices import yes_or_no_prompt
from friendpack.report.restore import afterword_lines, refusal_warnings, restore_point_notes
from friendpack.report.restore_plan import outcome_line
from friendpack.report.snapshots import caption_text, note_of, occasion_text, tags, title, when
from friendpack.report.turns import turn_lines
from friendpack.report.undo import job_lines, undo_notes, undo_outcome
from friendpack.store.moment import Moment
from friendpack.text import printable, size

MOST_LINES = 5000


class View(Enum):
    """What the right side shows of a moment, in the order in which Tab turns through them."""

    LEDGER = auto()
    FILES = auto()
    CHANGES = auto()
    CONVERSATIONS = auto()


_VIEW_NAMES = {
    View.LEDGER: N_("Ledger"),
    View.FILES: N_("Files"),
    View.CHANGES: N_("Changes"),
    View.CONVERSATIONS: N_("Conversations"),
}
_PLACEHOLDERS = {
    View.LEDGER: N_("Type to filter by label, prompt or ledger; ↑↓ chooses"),
    View.FILES: N_("Type to filter files; ↑↓ chooses"),
    View.CHANGES: N_("Type to filter changes; ↑↓ chooses"),
    View.CONVERSATIONS: N_("Type to filter conversations; ↑↓ chooses"),
}
_EMPTY_VIEWS = {
    View.FILES: N_("It holds no files."),
    View.CHANGES: N_("Nothing has changed since."),
    View.CONVERSATIONS: N_("It holds no conversations."),
}


def projects_title() -> str:
    return _("Projects, most recent first")


def projects_placeholder() -> str:
    return _("Type to filter projects; ↑↓ chooses")


def turns_placeholder() -> str:
    return _("Type to filter turns by prompt, agent or file; ↑↓ chooses")


def no_turn_matches() -> str:
    return _("No turn matches.")


def turn_row_head(turn: TurnChanges) -> str:
    record = turn.turn
    return f"{record.id} {_without_year(record.started)} {printable(record.agent)}"


def turn_details(shown: ShownTurn) -> list[str]:
    """Return the turn's prompt, its changes and each file's patch."""
    lines = [*turn_lines(shown.turn, shown.changes, shown.context), *thinned_notes(shown.thinned)]
    for patch in shown.patches:
        lines += ["", *patch_lines(patch)]
        if len(lines) > MOST_LINES:
            break
    return cut(lines, f"friendpack diff {shown.turn.turn.id} --patch")


def question_lines(job: Restore) -> list[str]:
    """Return all that the command would print before it asks."""
    if job.is_undo or job.plan.finishes:
        return list(job_lines(job))
    return [*restore_point_notes(job.point, job.plan.project.store), *job_lines(job)]


def outcome_lines(job: Restore) -> list[str]:
    """If nothing was changed, nothing was asked, so the plan has not been seen yet."""
    outcome = undo_outcome(job, job.undone) if job.undone else outcome_line(job.plan, job.safety)
    if not job.safety:
        return [*job_lines(job), outcome]
    notes = undo_notes(job, job.undone) if job.undone and job.undone.conflicts else []
    return [outcome, *notes, *refusal_warnings(job.refused), *afterword_lines(job.plan)]


def view_name(view: View) -> str:
    return _(_VIEW_NAMES[view])


def filter_placeholder(view: View) -> str:
    return _(_PLACEHOLDERS[view])


def why_no_rows(view: View, *, is_filtered: bool) -> str:
    if is_filtered:
        return _("Nothing matches.")
    return _(_EMPTY_VIEWS[view]) if view in _EMPTY_VIEWS else ""


def shown_of(shown: int, total: int) -> str:
    return _("{shown:,} of {total:,}").format(shown=shown, total=total)


def no_moment_matches() -> str:
    return _("No snapshot matches.")


def reading() -> str:
    return style.dim(_("Reading…"))


def nothing_to_read() -> str:
    return _("Press Tab, and choose a change or a conversation.")


def no_file_chosen() -> str:
    return _("Press Tab, and choose the file under Files or Changes.")


def folder_is_gone() -> str:
    return _("The project's folder is gone.")


def not_changed(path: str) -> str:
    return _("{path} has not changed since.").format(path=printable(path))


def dialog_prompt(question: str | None) -> str:
    return yes_or_no_prompt(question) if question else _("Enter closes this.")


def failure_lines(error: FriendpackError | OSError) -> list[str]:
    explained = explain(error) if isinstance(error, OSError) else error
    return [style.bad(printable(explained.message)), printable(explained.hint)]


def row_head(moment: Moment) -> str:
    """Return the first line of a moment's row: its number, time, label or agent, and tags."""
    if moment.occasion:
        name = moment.occasion.agent
    elif moment.safety:
        name = None
    else:
        name = moment.label
    head = (
        f"{moment.shown_ref} {_without_year(moment.created)} {printable(name or '')} {tags(moment)}"
    )
    return " ".join(head.split())


def _without_year(time: datetime) -> str:
    return when(time).partition("-")[2]


def row_caption(moment: Moment, captions: Mapping[str, Caption]) -> str:
    if moment.occasion:
        return occasion_text(moment.occasion)
    return caption_text(moment, captions[moment.name])


def heading_lines(moment: Moment) -> list[str]:
    """Return what can be said of a moment without opening it."""
    lines = [style.bold(f"{title(moment)} {tags(moment)}")]
    if note := note_of(moment):
        lines.append(printable(note))
    if moment.occasion:
        lines.append(f"{moment.occasion.agent or ''} {occasion_text(moment.occasion)}".strip())
    return lines


def since_line(changes: Sequence[Change]) -> str:
    template = style.highlight(_("*Since then: *{changes}"), style.bold)
    return template.format(changes=tally(changes) or _("no changes"))


def shift_items(shift: Shift) -> list[str]:
    """Return the ledger's items that came and went, without the heading that `diff` gives them."""
    return shift_lines(shift)[1:]


def file_rows(entries: Iterable[Entry], context: Collection[str]) -> dict[str, str]:
    """Return a line for each file, by its path, the context first."""
    files = [
        entry for entry in entries if entry.kind is not Kind.DIR and not in_git_folder(entry.path)
    ]
    files.sort(key=lambda entry: entry.path not in context)
    return {
        entry.path: f"{printable(entry.path)}  {style.dim(size(entry.size))}" for entry in files
    }


def change_rows(changes: Sequence[Change]) -> dict[str, str]:
    return {
        change.path: f"{change_word(change.how):8} {printable(change.path)}"
        for change in worth_showing(changes)
    }


def transcript_lines(markdown_lines: Iterable[str]) -> list[str]:
    lines = [
        style.bold(line) if line.startswith(("# ", "## ")) else line for line in markdown_lines
    ]
    return cut(lines, "friendpack transcript")


def cut(lines: list[str], command: str) -> list[str]:
    """Cut lines that are too many for a dialog, and name the command that prints them all."""
    if len(lines) <= MOST_LINES:
        return lines
    advice = _("… `{command}` prints the rest.").format(command=command)
    return [*lines[:MOST_LINES], style.dim(advice)]
