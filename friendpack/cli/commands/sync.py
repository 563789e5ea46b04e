"""`friendpack sync`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.every import for_each, refuse_with_all, run_for
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.errors import FriendpackError
from friendpack.keep.restore.verbs import is_vacant
from friendpack.keep.sync.pull import pull, pull_folder, receivers
from friendpack.keep.sync.push import SyncPlan, sync
from friendpack.keep.sync.target import Exchange, find_target
from friendpack.language import _
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.report import sync as report
from friendpack.review.gate import Warnings


def command(
    destination: Annotated[
        str | None,
        Argument(metavar="[DEST]", help=_("A folder or an rclone remote. Default: the last one.")),
    ] = None,
    pulls: Annotated[bool, Option("--pull", help=_("Bring snapshots back from DEST."))] = False,
    wanted: Annotated[
        str | None,
        Option("--project", metavar="NAME", help=_("With --pull, which project at DEST.")),
    ] = None,
    new_disk: Annotated[
        bool, Option("--new-disk", help=_("Start afresh: DEST is not the disk it was before."))
    ] = False,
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
        raise FriendpackError(
            _("--project goes with --pull"), _("Use -C DIR to sync another project.")
        )
    if pulls and (encrypt_to or passphrase):
        raise FriendpackError(
            _("--pull copies archives as they are"), _("Drop the encryption option.")
        )
    if pulls and new_disk:
        raise FriendpackError(
            _("--pull and --new-disk exclude each other"), _("Drop one of the two.")
        )
    run = _Run(destination, passphrase_file, dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)
    if pulls and every:
        refuse_with_all({"--project": wanted, "--global": user_wide})
        return run.pull_all()
    if pulls:
        return run.pull(current_project(user_wide), wanted)
    encryption = keys.encryption_from(encrypt_to, passphrase, passphrase_file)
    push = partial(run.push, encryption=encryption, new_disk=new_disk)
    return run_for(push, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json)


@dataclass(frozen=True)
class _Run:
    """The options that a push and a pull have in common, and each way to run with them."""

    destination: str | None
    passphrase_file: Path | None
    dry_run: bool
    yes: bool
    quiet: bool
    as_json: bool

    def push(self, project: Project, encryption: EncryptTo | None, *, new_disk: bool) -> Exit:
        pushed = sync(
            project,
            self.destination,
            self._ask,
            encryption=encryption,
            new_disk=new_disk,
            keys=self._keys(project),
            dry_run=self.dry_run,
            track=terminal.tracker(quiet=self.quiet),
        )
        gate.mention(pushed.admission)
        return self._finish(pushed, [report.pushed_line(pushed, dry_run=self.dry_run)])

    def pull(self, project: Project, wanted: str | None) -> Exit:
        pulled = pull(
            project,
            self.destination,
            wanted,
            keys=self._keys(project),
            dry_run=self.dry_run,
            track=terminal.tracker(quiet=self.quiet),
        )
        return self._finish(pulled, report.pulled_lines(pulled, project.root, dry_run=self.dry_run))

    def pull_all(self) -> Exit:
        target = find_target(current_project(), self.destination)
        folders = receivers(target, Path.cwd())

        def pull_one(project: Project) -> Exit:
            pulled = pull_folder(
                project,
                target,
                folders[project.root],
                keys=self._keys(project),
                dry_run=self.dry_run,
                track=terminal.tracker(quiet=self.quiet),
            )
            return self._finish(pulled, [report.pulled_line(pulled, dry_run=self.dry_run)])

        loaders = {root: partial(project_at, root) for root in sorted(folders)}
        code = for_each(loaders, pull_one, quiet=self.quiet, as_json=self.as_json)
        if not (self.quiet or self.as_json or self.dry_run) and any(map(is_vacant, folders)):
            terminal.say(report.restore_all_advice())
        return code

    def _keys(self, project: Project) -> Keys:
        return keys.keys_from(project.settings, None, self.passphrase_file, ask=False)

    def _ask(self, question: Warnings | SyncPlan) -> bool:
        if isinstance(question, Warnings):
            return gate.asker(yes=self.yes)(question)
        return terminal.agrees(report.unencrypted_question(question), yes=self.yes)

    def _finish(self, exchange: Exchange, result_lines: list[str]) -> Exit:
        terminal.note(report.warning_lines(exchange, dry_run=self.dry_run))
        if self.as_json:
            terminal.emit(report.exchange_document(exchange, dry_run=self.dry_run))
        elif not self.quiet:
            terminal.say(result_lines)
        return Exit.WARNINGS if exchange.skipped else Exit.DONE
