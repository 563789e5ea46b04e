"""`friendpack sync`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.entry import Skip
from friendpack.errors import FriendpackError
from friendpack.keep.sync.pull import pull
from friendpack.keep.sync.push import (
    SyncPlan,
    Target,
    sync,
)
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.snapshots import skip_documents, skip_lines
from friendpack.review.gate import Warnings
from friendpack.text import count


def command(
    destination: Annotated[
        str | None,
        Argument(metavar="[DEST]", help="A folder or an rclone remote. Default: the last one."),
    ] = None,
    pulls: Annotated[bool, Option("--pull", help="Bring snapshots back from DEST.")] = False,
    wanted: Annotated[
        str | None, Option("--project", metavar="NAME", help="With --pull, which project at DEST.")
    ] = None,
    encrypt_to: keys.Recipients = None,
    passphrase: keys.Passphrase = False,
    passphrase_file: options.PassphraseFile = None,
    user_wide: options.Global = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Copy snapshots off this machine, or back.

    Copies those that DEST lacks, and reads each back before it counts. It never deletes or
    overwrites anything there, and an interrupted run resumes.

    \b
    Example:
      friendpack sync backup:friendpack --encrypt-to ~/.ssh/id_ed25519.pub
    """
    if wanted and not pulls:
        raise FriendpackError("--project goes with --pull", "Use -C DIR to sync another project.")
    if pulls and (encrypt_to or passphrase):
        raise FriendpackError("--pull copies archives as they are", "Drop the encryption option.")
    project = current_project(user_wide)
    if pulls:
        return _pull(project, destination, wanted, dry_run, quiet, as_json)

    def ask(question: Warnings | SyncPlan) -> bool:
        if isinstance(question, Warnings):
            return gate.asker(yes=yes)(question)
        there = style.place(question.target.name)
        return terminal.agrees(
            f"All the copies at {there} are encrypted. Send these unencrypted?", yes=yes
        )

    lock, track = (
        keys.lock_from(encrypt_to, passphrase, passphrase_file),
        terminal.tracker(quiet=quiet),
    )
    plan, names, admission = sync(
        project, destination, ask, lock=lock, dry_run=dry_run, track=track
    )
    gate.mention(admission)
    target = plan.target
    verb, how = "Would copy" if dry_run else "Copied", ", encrypted" if plan.lock else ""
    line = f"{verb} {count(len(names), 'snapshot')} to {style.place(target.name)}{how}."
    if not names:
        line = f"Nothing to copy to {style.place(target.name)}."
    return _report(project, target, names, plan.skipped, [line], dry_run, quiet, as_json)


def _pull(
    project: Project,
    destination: str | None,
    wanted: str | None,
    dry_run: bool,
    quiet: bool,
    as_json: bool,
) -> Exit:
    track = terminal.tracker(quiet=quiet)
    plan, names, skipped = pull(project, destination, wanted, dry_run=dry_run, track=track)
    verb, root = "Would pull" if dry_run else "Pulled", plan.project.root
    lines = [f"{verb} {count(len(names), 'snapshot')} for {style.place(root)}."]
    if names and not dry_run:
        there = "" if root == project.root else f"-C {style.argument(str(root))} "
        lines.append(f"`friendpack {there}list` shows them; `friendpack {there}restore` goes back.")
    return _report(plan.project, plan.target, names, skipped, lines, dry_run, quiet, as_json)


def _report(
    project: Project,
    target: Target,
    names: list[str],
    skipped: list[Skip],
    lines: list[str],
    dry_run: bool,
    quiet: bool,
    as_json: bool,
) -> Exit:
    terminal.note(skip_lines(skipped, f"{style.warning('warning:')} not copied:"))
    if as_json:
        outcome = {"copied": names, "skipped": skip_documents(skipped), "dry_run": dry_run}
        terminal.emit({"destination": target.name, "root": project.root, **outcome})
    elif not quiet:
        terminal.say(lines)
    return Exit.WARNINGS if skipped else Exit.DONE
