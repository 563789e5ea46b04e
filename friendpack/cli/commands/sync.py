"""`friendpack sync`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.every import for_each, refuse_with_all, run_for
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.keep.restore.verbs import is_vacant
from friendpack.keep.sync.pull import pull, pull_folder, receivers
from friendpack.keep.sync.push import (
    SyncPlan,
    sync,
)
from friendpack.keep.sync.target import Exchange, find_target
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.snapshots import skip_documents, skip_lines
from friendpack.review.gate import Warnings
from friendpack.system import shell
from friendpack.text import count, printable, series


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
    every: options.Every = False,
    user_wide: options.Global = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Copy snapshots off this machine, or back.

    Copies those that DEST lacks, and reads each back before it counts. A copy that is damaged at
    one end is mended from the other. It never deletes or overwrites anything, and an interrupted
    run resumes.

    \b
    Example:
      friendpack sync backup:friendpack --encrypt-to ~/.ssh/id_ed25519.pub
    """
    if wanted and not pulls:
        raise FriendpackError("--project goes with --pull", "Use -C DIR to sync another project.")
    if pulls and (encrypt_to or passphrase):
        raise FriendpackError("--pull copies archives as they are", "Drop the encryption option.")
    track = terminal.tracker(quiet=quiet)

    def opening(project: Project) -> Keys:
        return keys.keys_from(project.settings, None, passphrase_file, ask=False)

    if pulls and every:
        refuse_with_all({"--project": wanted, "--global": user_wide})
        target = find_target(current_project(), destination)
        folders = receivers(target, Path.cwd())

        def pull_one(project: Project) -> Exit:
            folder = folders[project.root]
            done = pull_folder(
                project, target, folder, keys=opening(project), dry_run=dry_run, track=track
            )
            return _report(
                done,
                [f"{'Would pull' if dry_run else 'Pulled'} {_amount(done)}."],
                dry_run,
                quiet,
                as_json,
            )

        loaders = {root: partial(project_at, root) for root in sorted(folders)}
        code = for_each(loaders, pull_one, quiet=quiet, as_json=as_json)
        if not (quiet or as_json or dry_run) and any(map(is_vacant, folders)):
            terminal.say("`friendpack restore --all` fills their folders.")
        return code
    if pulls:
        project = current_project(user_wide)
        return _pull(project, destination, wanted, opening(project), dry_run, quiet, as_json)

    def ask(question: Warnings | SyncPlan) -> bool:
        if isinstance(question, Warnings):
            return gate.asker(yes=yes)(question)
        there = style.place(question.target.name)
        return terminal.agrees(
            f"All the copies at {there} are encrypted. Send these unencrypted?", yes=yes
        )

    def push(project: Project) -> Exit:
        pushed = sync(
            project,
            destination,
            ask,
            lock=lock,
            keys=opening(project),
            dry_run=dry_run,
            track=track,
        )
        gate.mention(pushed.admission)
        there, how = style.place(pushed.target.name), ", encrypted" if pushed.lock else ""
        if pushed.lock and not project.encryption(lock):
            how += f" to {printable(series(pushed.lock.recipients))}, like the copies already there"
        line = f"{'Would copy' if dry_run else 'Copied'} {_amount(pushed)} to {there}{how}."
        return _report(
            pushed,
            [line if pushed.copied else f"Nothing to copy to {there}."],
            dry_run,
            quiet,
            as_json,
        )

    lock = keys.lock_from(encrypt_to, passphrase, passphrase_file)
    return run_for(push, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json)


def _amount(done: Exchange) -> str:
    checkpoints = len(done.of_checkpoints)
    snapshots = len(done.copied) - checkpoints
    parts = [count(snapshots, "snapshot")] * bool(snapshots or not checkpoints)
    return series(parts + [count(checkpoints, "checkpoint")] * bool(checkpoints))


def _pull(
    project: Project,
    destination: str | None,
    wanted: str | None,
    keys: Keys,
    dry_run: bool,
    quiet: bool,
    as_json: bool,
) -> Exit:
    track = terminal.tracker(quiet=quiet)
    pulled = pull(project, destination, wanted, keys=keys, dry_run=dry_run, track=track)
    verb, root = "Would pull" if dry_run else "Pulled", pulled.project.root
    lines = [f"{verb} {_amount(pulled)} for {style.place(root)}."]
    if pulled.copied and not dry_run:
        there = "" if root == project.root else f"-C {shell.argument(str(root))} "
        lines.append(f"`friendpack {there}list` shows them; `friendpack {there}restore` goes back.")
    if pulled.others:
        names = printable(series(pulled.others))
        lines.append(f"Also there: {names}. `--pull --all` brings every project.")
    return _report(pulled, lines, dry_run, quiet, as_json)


def _report(done: Exchange, lines: list[str], dry_run: bool, quiet: bool, as_json: bool) -> Exit:
    terminal.note(skip_lines(done.skipped, f"{style.warning('warning:')} not copied:"))
    verb = "would be mended" if dry_run else "was mended"
    terminal.note(
        f"{style.warning('warning:')} a damaged copy of {printable(name)} {verb} from the whole one"
        for name in done.mended
    )
    if as_json:
        terminal.emit(
            {
                "destination": done.target.name,
                "root": done.project.root,
                "copied": done.copied,
                "mended": done.mended,
                "skipped": skip_documents(done.skipped),
                "dry_run": dry_run,
            }
        )
    elif not quiet:
        terminal.say(lines)
    return Exit.WARNINGS if done.skipped else Exit.DONE
