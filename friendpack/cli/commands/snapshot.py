"""`friendpack snapshot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.archive.formats import Format
from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.every import refuse_with_all, run_for
from friendpack.cli.terminal import Exit
from friendpack.keep.snapshot.plan import SnapshotRequest
from friendpack.keep.snapshot.take import Taken, moment_to_copy, take_snapshot
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.report.health import damage_lines
from friendpack.report.saved import (
    dry_run_lines,
    problem_lines,
    saved_lines,
    taken_document,
    unchanged_line,
)


def command(
    label: Annotated[
        str | None, Argument(metavar="[LABEL]", help=_("A name to find it by."))
    ] = None,
    note: Annotated[
        str | None, Option("--note", "-m", metavar="NOTE", help=_("A longer note."))
    ] = None,
    format: Annotated[
        Format | None, Option("--format", case_sensitive=False, help=_("Default: tar.zst."))
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=_("Write here, not in the store.")),
    ] = None,
    context_only: Annotated[
        bool, Option("--context-only", help=_("Save just the context."))
    ] = False,
    ref: Annotated[
        str | None, Option("--from", metavar="REF", help=_("Keep that moment, not today's files."))
    ] = None,
    identity: options.Identity = None,
    every: options.Every = False,
    user_wide: options.Global = False,
    exclude: Annotated[
        list[str] | None,
        Option("--exclude", metavar="PATTERN", help=_("Leave out, as in .gitignore. Repeatable.")),
    ] = None,
    if_changed: Annotated[
        bool, Option("--if-changed", help=_("Do nothing if nothing has changed."))
    ] = False,
    rehash: Annotated[
        bool, Option("--rehash", help=_("Read every file, also unchanged ones."))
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
    encryption = keys.encryption_from(encrypt_to, passphrase, passphrase_file)
    signer = keys.signer_from(sign)

    def save_project(project: Project) -> Exit:
        source_keys = keys.keys_from(project.settings, identity, passphrase_file)
        request = SnapshotRequest(
            source=None if ref is None else moment_to_copy(project, ref, source_keys),
            keys=source_keys,
            label=label,
            note=note,
            format=format,
            output=output,
            context_only=context_only,
            exclude=exclude or (),
            encryption=encryption,
            if_changed=if_changed,
            rehash=rehash,
            sign=signer,
        )
        ask = gate.asker(yes=yes)
        track = terminal.tracker(quiet=quiet)
        taken = take_snapshot(project, request, ask, dry_run=dry_run, track=track)
        gate.mention(taken.admission)
        if taken.plan.encryption and not encryption:
            keys.mention_unusable(taken.plan.encryption.unusable)
        _show_result(taken, quiet=quiet, as_json=as_json)
        if not taken.saved:
            return Exit.DONE
        terminal.note(problem_lines(taken.plan, taken.saved, quiet=quiet))
        terminal.note(damage_lines(taken.damage))
        return Exit.WARNINGS if taken.saved.unread else Exit.DONE

    if every:
        refuse_with_all({"--output": output, "--from": ref})
    return run_for(
        save_project,
        every=every,
        user_wide=user_wide,
        quiet=quiet,
        as_json=as_json,
        needs_files=True,
        adds_user_wide=True,
    )


def _show_result(taken: Taken, *, quiet: bool, as_json: bool) -> None:
    if as_json:
        terminal.emit(taken_document(taken))
    elif taken.unchanged:
        if not quiet:
            terminal.say(unchanged_line(taken.unchanged))
    elif taken.saved:
        if not quiet:
            terminal.say(saved_lines(taken.plan, taken.saved))
    else:
        terminal.say(dry_run_lines(taken.plan))
