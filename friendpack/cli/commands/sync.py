"""`friendpack sync`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from friendpack.ask import require_yes
from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.entry import Skip
from friendpack.errors import FriendpackError
from friendpack.keep.sync.pull import apply_pull, plan_pull
from friendpack.keep.sync.push import (
    SyncPlan,
    Target,
    Versions,
    apply_sync,
    earlier_lock,
    find_target,
    plan_sync,
)
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.snapshots import skip_documents, skip_lines
from friendpack.settings.read import Audience
from friendpack.text import count


def command(
    destination: Annotated[
        str | None,
        Argument(metavar="[DEST]", help="A folder or an rclone remote. Default: the last one."),
    ] = None,
    pull: Annotated[bool, Option("--pull", help="Bring snapshots back from DEST.")] = False,
    wanted: Annotated[
        str | None, Option("--project", metavar="NAME", help="With --pull, which project at DEST.")
    ] = None,
    encrypt_to: keys.EncryptTo = None,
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
    if wanted and not pull:
        raise FriendpackError("--project goes with --pull", "Use -C DIR to sync another project.")
    if pull and (encrypt_to or passphrase):
        raise FriendpackError("--pull copies archives as they are", "Drop the encryption option.")
    project = current_project(user_wide)
    target = find_target(project, destination)
    if pull:
        return _pull(project, target, wanted, dry_run, quiet, as_json)
    lock = keys.lock_from(project.settings, encrypt_to, passphrase, passphrase_file)
    plan = plan_sync(project, target, lock or earlier_lock(project, target))
    if plan.missing:
        _admit(plan, yes=yes, dry_run=dry_run)
    names = [one.name for one in plan.missing]
    if not dry_run:
        with terminal.progress(
            "Copying", sum(one.size for one in plan.missing), quiet=quiet
        ) as bar:
            names = apply_sync(plan, bar)
    verb, how = "Would copy" if dry_run else "Copied", ", encrypted" if plan.lock else ""
    line = f"{verb} {count(len(names), 'snapshot')} to {style.place(target.name)}{how}."
    if not names:
        line = f"Nothing to copy to {style.place(target.name)}."
    return _report(project, target, names, plan.skipped, [line], dry_run, quiet, as_json)


def _admit(plan: SyncPlan, *, yes: bool, dry_run: bool) -> None:
    from friendpack.finding import Report
    from friendpack.policy.levels import Action
    from friendpack.review.gate import admit
    from friendpack.review.judge import judge, review

    project, destination = plan.project, plan.destination
    found = judge(project, Report(), Audience.SYNC, destination, level=plan.level)
    if plan.in_the_clear and found.verdict.action is not Action.BLOCK:
        with terminal.progress("Reading") as bar:
            source = Versions(plan.in_the_clear)
            found = review(
                project, source, Audience.SYNC, destination, level=plan.level, progress=bar
            )
    gate.mention(admit(found, "sync", gate.asker(yes=yes), dry_run=dry_run))
    if plan.breaks_habit and not dry_run:
        there = style.place(plan.target.name)
        require_yes(
            partial(terminal.agrees, yes=yes),
            f"All the copies at {there} are encrypted. Send these unencrypted?",
        )


def _pull(
    project: Project, target: Target, wanted: str | None, dry_run: bool, quiet: bool, as_json: bool
) -> Exit:
    plan = plan_pull(project, target, wanted)
    names, skipped = plan.missing, list[Skip]()
    if not dry_run:
        total = sum(plan.there[name] for name in names)
        with terminal.progress("Copying", total, quiet=quiet) as bar:
            names, skipped = apply_pull(plan, bar)
    verb, root = "Would pull" if dry_run else "Pulled", plan.project.root
    lines = [f"{verb} {count(len(names), 'snapshot')} for {style.place(root)}."]
    if names and not dry_run:
        there = "" if root == project.root else f"-C {style.argument(str(root))} "
        lines.append(f"`friendpack {there}list` shows them; `friendpack {there}restore` goes back.")
    return _report(plan.project, target, names, skipped, lines, dry_run, quiet, as_json)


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
