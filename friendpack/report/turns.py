"""Turns as text and JSON."""

from collections.abc import Iterator, Sequence

from friendpack.agents.registry import title_of
from friendpack.change import Change
from friendpack.history.turns import TurnChanges
from friendpack.language import _, comma_list, ngettext
from friendpack.report import style
from friendpack.report.changes import change_documents, change_lines, tally, worth_showing
from friendpack.report.snapshots import when
from friendpack.store.turns import HandEdits
from friendpack.text import printable

_PROMPT_WIDTH = 44
_MOST_NAMES = 3


def turn_document(
    turn: TurnChanges, context: set[str], changes: Sequence[Change] | None = None
) -> dict[str, object]:
    return {
        "id": turn.turn.id,
        "agent": turn.turn.agent,
        "conversation": turn.conversation,
        "prompt": turn.prompt,
        "started": turn.turn.started,
        "before": turn.before.number if turn.before else None,
        "after": turn.after.number if turn.after else None,
        "changes": change_documents(turn.changes if changes is None else changes, context),
        "unsure": turn.unsure,
        "undone": turn.is_undone,
        "encrypted": turn.is_locked,
    }


def turn_title(turn: TurnChanges) -> str:
    """`t12 "Add budgets" (claude, 2026-05-21 10:15)`."""
    template = (
        _("{turn} {prompt} ({agent}, {time})") if turn.prompt else _("{turn} ({agent}, {time})")
    )
    record = turn.turn
    return template.format(
        turn=record.id, prompt=prompt_text(turn), agent=record.agent, time=when(record.started)
    )


def prompt_text(turn: TurnChanges) -> str:
    if not turn.prompt:
        return ""
    return _('"{prompt}"').format(prompt=style.clip(printable(turn.prompt), _PROMPT_WIDTH))


def turn_lines(turn: TurnChanges, changes: Sequence[Change], context: set[str]) -> Iterator[str]:
    """Show one turn whole. `changes` may be only some of its own."""
    record = turn.turn
    heading = _("{turn}, by {agent} at {time}").format(
        turn=record.id, agent=printable(title_of(record.agent)), time=when(record.started)
    )
    yield style.bold(heading)
    if turn.prompt:
        yield "  " + printable(turn.prompt)
    yield from change_lines(changes, context, whole=True)
    if turn.unsure:
        paths = comma_list(map(printable, turn.unsure))
        yield style.warning(_("May be someone else's work: {paths}").format(paths=paths))
    if record.moved_git:
        yield _("It made commits or changed the branch.")
    summary = tally(changes)
    yield _("{changes}.").format(changes=summary) if summary else _("No changes.")


def turn_table(turns: Sequence[TurnChanges]) -> list[str]:
    """Give a row to each turn that changed files and to the changes between, newest first."""
    rows, idle = [], 0
    for turn in turns:
        if turn.turn.hand_edits or turn.changed_files:
            rows += _idle_rows(idle)
            idle = 0
        if turn.turn.hand_edits:
            rows.append(["", "", _("you"), "", _hand_edits_text(turn.turn.hand_edits)])
        if turn.changed_files:
            record = turn.turn
            cells = [record.id, when(record.started), printable(record.agent), prompt_text(turn)]
            rows.append([*cells, changes_text(turn)])
        else:
            idle += 1
    rows += _idle_rows(idle)
    lines = style.table(rows, right=(0,))
    return [line if row[0] else style.dim(line) for row, line in zip(rows, lines, strict=True)]


def changes_text(turn: TurnChanges) -> str:
    """`2 modified, 1 added (app.py, README.md)`."""
    if turn.is_locked:
        return _("[encrypted]")
    paths = [change.path for change in worth_showing(turn.changes)]
    words = _("{tally} ({names})").format(
        tally=tally(turn.changes), names=_names(paths, len(paths))
    )
    marks = [(_("[unsure]"), turn.unsure), (_("[undone]"), turn.is_undone)]
    return " ".join([words, *(mark for mark, applies in marks if applies)])


def _idle_rows(count: int) -> list[list[str]]:
    words = ngettext("{count:,} turn changed nothing", "{count:,} turns changed nothing", count)
    return [["", "", "", words.format(count=count), ""]] if count else []


def _hand_edits_text(edits: Sequence[HandEdits]) -> str:
    paths = list(dict.fromkeys(path for each in edits for path in each.paths))
    count = max(len(paths), *(each.count for each in edits))
    changed = _("{count:,} changed").format(count=count)
    return (
        _("{tally} ({names})").format(tally=changed, names=_names(paths, count))
        if paths
        else changed
    )


def _names(paths: Sequence[str], count: int) -> str:
    names = [printable(path.rpartition("/")[2]) for path in paths[:_MOST_NAMES]]
    return comma_list([*names, "…"] if count > len(names) else names)
