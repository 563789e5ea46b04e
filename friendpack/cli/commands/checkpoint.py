"""`friendpack checkpoint`."""

from typing import Annotated

from typer import Option

from friendpack.archive.manifest import Occasion
from friendpack.ask import Ask
from friendpack.cli import gate, options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.entry import Kind
from friendpack.errors import FriendpackError, explain
from friendpack.keep.checkpoint.take import Checkpointed, take_checkpoint
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.agents import agent_lines
from friendpack.report.contents import totals
from friendpack.report.health import damage_lines
from friendpack.report.snapshots import change_text, skip_documents, skip_lines, title
from friendpack.review.gate import Warnings
from friendpack.text import printable, size


def command(
    watch: Annotated[bool, Option("--watch", help="Go on, and save after every change.")] = False,
    user_wide: options.Global = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Save the project cheaply, now or at every change.

    A checkpoint holds what a snapshot would, but stores only what is new, and old ones thin out by
    themselves. `friendpack hooks install --agent all` takes one at every agent turn, and
    `friendpack restore '@-1'` goes one step back.

    \b
    Example:
      friendpack checkpoint --watch
    """
    if watch and (as_json or dry_run):
        raise FriendpackError("--watch goes with neither --json nor --dry-run", "Drop one.")
    project, ask = current_project(user_wide), gate.asker(yes=yes)
    if watch:
        return _watch(project, ask, quiet=quiet)
    done = take_checkpoint(project, ask, dry_run=dry_run, track=terminal.tracker(quiet=quiet))
    if as_json:
        terminal.emit(_document(done))
    elif not quiet:
        terminal.say(
            [
                _line(done),
                *(
                    f"  {line}"
                    for line in agent_lines(done.plan.files, done.plan.entries)
                    if done.saved
                ),
            ]
        )
    _mention_problems(done)
    return Exit.WARNINGS if done.unread else Exit.DONE


def _watch(project: Project, ask: Ask[Warnings], *, quiet: bool) -> Exit:
    from friendpack.keep.checkpoint.watch import changes_of

    if not quiet:
        terminal.note(f"Watching {style.place(project.root)}. Ctrl+C stops.")
    for number, _ in enumerate(changes_of(project)):
        try:
            done = take_checkpoint(project_at(project.root), ask, Occasion(cause="watch"))
        except (FriendpackError, OSError) as error:
            if not number:
                raise
            message = (explain(error) if isinstance(error, OSError) else error).message
            terminal.note(f"{style.warning('warning:')} not saved: {printable(message)}")
            continue
        if done.saved:
            terminal.say([] if quiet else [_line(done)])
            _mention_problems(done)
    return Exit.DONE


def _line(done: Checkpointed) -> str:
    checkpoint = done.checkpoint
    if checkpoint is None:
        return f"Would save {totals(done.plan.entries)}"
    if not done.saved:
        return f"Nothing has changed since {title(checkpoint)}."
    what = change_text(checkpoint) if checkpoint.occasion.changes else totals(done.plan.entries)
    return f"{style.good(f'Saved {checkpoint.shown_ref}')}: {what} → {size(checkpoint.size)} added"


def _document(done: Checkpointed) -> dict[str, object]:
    checkpoint = done.checkpoint
    sizes = [entry.size for entry in done.plan.entries if entry.kind is not Kind.DIR]
    return {
        "saved": done.saved,
        "number": checkpoint and checkpoint.number,
        "frames": checkpoint and checkpoint.archive,
        "files": checkpoint.files if checkpoint else len(sizes),
        "bytes": checkpoint.bytes if checkpoint else sum(sizes),
        "added": checkpoint.size if checkpoint and done.saved else 0,
        "skipped": skip_documents(done.skipped),
    }


def _mention_problems(done: Checkpointed) -> None:
    terminal.note(skip_lines(done.unread, f"{style.warning('warning:')} not saved:"))
    terminal.note(damage_lines(done.damage))
