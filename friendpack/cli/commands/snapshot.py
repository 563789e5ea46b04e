"""`friendpack snapshot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.archive.formats import Format
from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.every import refuse_with_all, run_for
from friendpack.cli.terminal import Exit
from friendpack.context.agent_paths import is_in_home
from friendpack.entry import Skip, Why
from friendpack.errors import FriendpackError
from friendpack.history.refs import resolve
from friendpack.keep.snapshot.plan import (
    SnapshotPlan,
    SnapshotRequest,
)
from friendpack.keep.snapshot.save import Saved
from friendpack.keep.snapshot.take import take_snapshot
from friendpack.project.model import Project
from friendpack.project.stored import adoption_hint, former_self
from friendpack.reason import Reason
from friendpack.report import style
from friendpack.report.agents import agent_lines
from friendpack.report.contents import totals
from friendpack.report.health import damage_lines
from friendpack.report.snapshots import skip_documents, skip_lines, snapshot_document, title
from friendpack.store.moment import Moment
from friendpack.text import count, printable, series, size


def command(
    label: Annotated[str | None, Argument(metavar="[LABEL]", help="A name to find it by.")] = None,
    note: Annotated[
        str | None, Option("--note", "-m", metavar="NOTE", help="A longer note.")
    ] = None,
    format: Annotated[
        Format | None, Option("--format", case_sensitive=False, help="Default: tar.zst.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not in the store.")
    ] = None,
    context_only: Annotated[bool, Option("--context-only", help="Save just the context.")] = False,
    ref: Annotated[
        str | None, Option("--from", metavar="REF", help="Keep that moment, not today's files.")
    ] = None,
    identity: options.Identity = None,
    every: options.Every = False,
    user_wide: options.Global = False,
    exclude: Annotated[
        list[str] | None,
        Option("--exclude", metavar="PATTERN", help="Leave out, as in .gitignore. Repeatable."),
    ] = None,
    if_changed: Annotated[
        bool, Option("--if-changed", help="Do nothing if nothing has changed.")
    ] = False,
    rehash: Annotated[
        bool, Option("--rehash", help="Read every file, also unchanged ones.")
    ] = False,
    encrypt_to: keys.Recipients = None,
    passphrase: keys.Passphrase = False,
    passphrase_file: options.PassphraseFile = None,
    sign: keys.Sign = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Save the project with its context.

    The snapshot is one ordinary archive, kept outside the project. It holds .git/ and what git
    ignores, and leaves out regenerable folders and what .friendpackignore names.

    \b
    Example:
      friendpack snapshot before-m6 -m "The parser works; storage is next"
    """
    lock, signer = keys.lock_from(encrypt_to, passphrase, passphrase_file), keys.signer_from(sign)

    def job(project: Project) -> Exit:
        unlocking = keys.keys_from(project.settings, identity, passphrase_file)
        source = None if ref is None else resolve(project, ref, unlocking)
        if isinstance(source, Path):
            raise FriendpackError(
                "--from takes a moment of this project", "`friendpack list` shows them."
            )
        request = SnapshotRequest(
            source=source,
            keys=unlocking,
            label=label,
            note=note,
            format=format,
            output=output,
            context_only=context_only,
            exclude=exclude or (),
            lock=lock,
            if_changed=if_changed,
            rehash=rehash,
            sign=signer,
        )
        ask, track = gate.asker(yes=yes), terminal.tracker(quiet=quiet)
        taken = take_snapshot(project, request, ask, dry_run=dry_run, track=track)
        gate.mention(taken.admission)
        plan, saved = taken.plan, taken.saved
        if plan.lock and not request.lock:
            keys.mention_unusable(plan.lock.unusable)
        if last := taken.unchanged:
            _report(
                last, [], f"Nothing has changed since {title(last)}.", quiet, as_json, saved=False
            )
        elif saved is None:
            _report_plan(plan, as_json)
        else:
            _report(
                saved.snapshot, saved.skipped, _saved_line(plan, saved), quiet, as_json, saved=True
            )
            _mention_problems(plan, saved, quiet=quiet)
            terminal.note(damage_lines(taken.damage))
        return Exit.WARNINGS if saved and saved.unread else Exit.DONE

    if every:
        refuse_with_all({"--output": output, "--from": ref})
    return run_for(
        job, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json, needs_files=True
    )


def _saved_line(plan: SnapshotPlan, saved: Saved) -> str:
    snapshot = saved.snapshot
    name = "" if plan.output else " " + " ".join(filter(None, (snapshot.shown_ref, snapshot.label)))
    sizes = f"{totals(saved.entries)} → {size(snapshot.size)}{', encrypted' if plan.lock else ''}"
    lines = [f"{style.good('Saved' + printable(name))}: {sizes}", style.place(snapshot.path)]
    return "\n  ".join([*lines, *agent_lines(plan.files, saved.entries)])


def _report(
    snapshot: Moment, skipped: list[Skip], line: str, quiet: bool, as_json: bool, *, saved: bool
) -> None:
    if as_json:
        extra = {"saved": saved, "skipped": skip_documents(skipped)}
        terminal.emit({**snapshot_document(snapshot), **extra})
    elif not quiet:
        terminal.say(line)


def _report_plan(plan: SnapshotPlan, as_json: bool) -> None:
    skipped = [item for item in plan.items if isinstance(item, Skip)]
    if as_json:
        sizes = [entry.size for entry in plan.entries if entry.kind != "dir"]
        counts = {"files": len(sizes), "bytes": sum(sizes), "skipped": skip_documents(skipped)}
        terminal.emit({"archive": None, "saved": False, **counts})
    else:
        where = style.place(plan.output or plan.project.store.folder)
        terminal.say(
            [f"Would save {totals(plan.entries)} to {where}", *skip_lines(skipped, "Left out:")]
        )


def _mention_problems(plan: SnapshotPlan, saved: Saved, *, quiet: bool) -> None:
    warning, note = style.warning("warning:"), style.dim("note:")
    terminal.note(skip_lines(saved.unread, f"{warning} not saved:"))
    special = [printable(skip.path) for skip in saved.skipped if skip.why is Why.SPECIAL]
    if special and not quiet:
        what = count(len(special), "FIFO, socket or device", "FIFOs, sockets or devices")
        terminal.note(f"{note} left out {what}: {', '.join(special[:3])}")
    ignored = [
        s.path for s in saved.skipped if s.reason is Reason.IGNORED and s.path in plan.context
    ]
    if ignored and not quiet:
        terminal.note(
            f"{note} an ignore pattern leaves out context: {printable(series(ignored[:3]))}"
        )
    if not quiet:
        terminal.note(
            skip_lines(
                [
                    s
                    for s in saved.skipped
                    if is_in_home(s.path) and s.why is Why.EXCLUDED and s.path not in ignored
                ],
                f"{note} left out",
            )
        )
    for link in (one for one in saved.entries if one.target and one.path in plan.context):
        real = Path(plan.files.disk(link.path))
        if not quiet and real.exists() and plan.files.path_of(real) is None:
            terminal.note(f"{note} {printable(link.path)} is a link; what it leads to is not saved")
    if saved.snapshot.number == 1 and (former := former_self(plan.project, sure=True)):
        terminal.note(f"{note} {printable(adoption_hint(former))}")
    for damaged in saved.damaged:
        terminal.note(f"{warning} {title(damaged)} is damaged; see `friendpack verify --all`")
