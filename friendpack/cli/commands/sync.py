"""`friendpack sync`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.agents.install import hook_states
from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.every import for_each, refuse_with_all, run_for, stored_loaders
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.errors import FriendpackError
from friendpack.keep.sync.auto.run import SyncOptions, sync_as_agreed, sync_by_hand
from friendpack.keep.sync.auto.switch import AutoPlan, plan_auto, turn_off, turn_off_all, turn_on
from friendpack.keep.sync.delete import DeletePlan
from friendpack.keep.sync.plan import SyncPlan
from friendpack.keep.sync.pull import pull, pull_folder, receivers
from friendpack.keep.sync.push import Pushed
from friendpack.keep.sync.target import Exchange, find_target
from friendpack.language import _
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.stored import is_vacant
from friendpack.report import auto_sync as auto_report
from friendpack.report import sync as report
from friendpack.review.gate import Warnings


def command(
    destination: Annotated[
        str | None,
        Argument(metavar="[DEST]", help=_("A folder or an rclone remote. Default: the last one.")),
    ] = None,
    pulls: Annotated[bool, Option("--pull", help=_("Bring moments back from DEST."))] = False,
    wanted: Annotated[
        str | None,
        Option("--project", metavar="NAME", help=_("With --pull, which project at DEST.")),
    ] = None,
    auto: Annotated[
        bool, Option("--auto", help=_("Also copy after each of an agent's turns from now on."))
    ] = False,
    no_auto: Annotated[
        bool, Option("--no-auto", help=_("Stop copying after each turn, and copy nothing now."))
    ] = False,
    deletes: Annotated[
        bool, Option("--delete", help=_("Also delete the copies of what was thinned or pruned."))
    ] = False,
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
    """Copy snapshots, checkpoints and turns off this machine, or back.

    Copies what DEST lacks, and reads it back before it counts. A copy that is damaged at one end
    is mended from the other. Nothing is deleted without --delete, and an interrupted run resumes.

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
    if pulls:
        _refuse_with("--pull", {"--new-disk": new_disk, "--auto": auto, "--no-auto": no_auto})
    if deletes:
        _refuse_with("--delete", {"--pull": pulls, "--auto": auto, "--no-auto": no_auto})
    if auto and (passphrase or passphrase_file):
        raise FriendpackError(
            _("--auto cannot use a passphrase, since a hook has no one to ask for it"),
            _("Use --encrypt-to. `friendpack keygen` makes a key."),
        )
    if no_auto:
        others = {"--auto": auto, "--new-disk": new_disk, "--encrypt-to": encrypt_to}
        _refuse_with("--no-auto", others | {"--passphrase": passphrase or passphrase_file})
    if every and (auto or no_auto):
        refuse_with_all({"--global": user_wide})
    run = _Run(destination, passphrase_file, dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)
    if pulls and every:
        refuse_with_all({"--project": wanted, "--global": user_wide})
        return run.pull_all()
    if pulls:
        return run.pull(current_project(user_wide), wanted)
    if no_auto:
        return run.stop_auto(None if every else current_project(user_wide))
    encryption = keys.encryption_from(encrypt_to, passphrase, passphrase_file)
    if auto:
        plan = plan_auto(current_project(user_wide), destination, encryption, every=every)
        return run.start_auto(plan, new_disk=new_disk)
    push = partial(run.push, encryption=encryption, new_disk=new_disk, deletes=deletes)
    return run_for(push, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json)


def _refuse_with(option: str, others: dict[str, object]) -> None:
    for other, value in others.items():
        if value:
            message = _("{option} and {other} exclude each other")
            raise FriendpackError(
                message.format(option=option, other=other), _("Drop one of the two.")
            )


@dataclass(frozen=True)
class _Run:
    """The options that a push and a pull have in common, and each way to run with them."""

    destination: str | None
    passphrase_file: Path | None
    dry_run: bool
    yes: bool
    quiet: bool
    as_json: bool

    def push(
        self, project: Project, encryption: EncryptTo | None, *, new_disk: bool, deletes: bool
    ) -> Exit:
        options = self._options(project, new_disk=new_disk)
        if deletes:
            options["ask_to_delete"] = self._agrees_to_delete
        pushed = sync_by_hand(
            project, self.destination, self._ask, encryption=encryption, **options
        )
        return self._finish_push(pushed)

    def start_auto(self, plan: AutoPlan, *, new_disk: bool) -> Exit:
        code = Exit.DONE
        reached: list[Project] = []

        def ask(question: Warnings | SyncPlan) -> bool:
            if isinstance(question, Warnings) and plan.setting.plain_copies_to:
                return gate.asker(yes=True)(question)  # The one yes has covered these.
            return self._ask(question)

        def push(project: Project) -> Exit:
            options = self._options(project, new_disk=new_disk)
            pushed = sync_as_agreed(project, plan.setting, ask, is_by_hand=True, **options)
            reached.append(project)
            return self._finish_push(pushed)

        def first_sync() -> bool:
            nonlocal code
            if plan.root:
                code = push(project_at(plan.root))
                return True
            loaders = stored_loaders(with_removed_work_trees=True)
            covered = {root: load for root, load in loaders.items() if plan.covers(root)}
            code = for_each(covered, push, quiet=self.quiet, as_json=self.as_json)
            # That a level keeps some projects here is no fault of the destination's.
            return bool(reached) or code is not Exit.ERROR

        if not turn_on(plan, self._agrees_to_plain, first_sync, dry_run=self.dry_run):
            terminal.note(auto_report.not_turned_on_note())
            return code
        if self.as_json and not plan.has_moments:
            terminal.emit(auto_report.switch_document(plan.target.name, dry_run=self.dry_run))
        elif not (self.quiet or self.as_json):
            terminal.say(auto_report.turned_on_lines(plan, dry_run=self.dry_run))
        if all(hook.is_gone for hook in hook_states()):
            terminal.note(auto_report.no_hooks_warning())
        return code

    def stop_auto(self, project: Project | None) -> Exit:
        """None is every project."""
        dry_run = self.dry_run
        was_on = turn_off(project, dry_run=dry_run) if project else turn_off_all(dry_run=dry_run)
        if self.as_json:
            terminal.emit(auto_report.switch_document(None, dry_run=dry_run))
        elif not self.quiet:
            terminal.say(
                auto_report.turned_off_line(was_on=was_on, every=not project, dry_run=dry_run)
            )
        return Exit.DONE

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
        lacks_key = False

        def pull_one(project: Project) -> Exit:
            nonlocal lacks_key
            pulled = pull_folder(
                project,
                target,
                folders[project.root],
                keys=self._keys(project),
                dry_run=self.dry_run,
                track=terminal.tracker(quiet=self.quiet),
            )
            lacks_key |= pulled.lacks_key
            lines = [report.pulled_line(pulled, dry_run=self.dry_run), *report.scrub_lines(pulled)]
            return self._finish(pulled, lines + report.newer_lines(pulled, Path.cwd()))

        def can_fill(root: Path) -> bool:
            return is_vacant(root) and project_at(root).store.has_moments()

        loaders = {root: partial(project_at, root) for root in sorted(folders)}
        code = for_each(loaders, pull_one, quiet=self.quiet, as_json=self.as_json)
        if not (self.quiet or self.as_json or self.dry_run):
            if any(map(can_fill, folders)):
                terminal.say(report.restore_all_advice())
            if lacks_key:
                terminal.say(report.key_advice())
        return code

    def _options(self, project: Project, *, new_disk: bool) -> SyncOptions:
        return SyncOptions(
            keys=self._keys(project),
            new_disk=new_disk,
            dry_run=self.dry_run,
            track=terminal.tracker(quiet=self.quiet),
        )

    def _agrees_to_plain(self, plan: AutoPlan) -> bool:
        return terminal.agrees(auto_report.plain_question(plan), yes=self.yes)

    def _finish_push(self, pushed: Pushed) -> Exit:
        gate.mention(pushed.admission)
        lines = [report.pushed_line(pushed, dry_run=self.dry_run)]
        if pushed.deletion:
            lines += report.deleted_lines(pushed.deletion, dry_run=self.dry_run)
        if pushed.refusal_to_delete and self.as_json:
            raise pushed.refusal_to_delete  # The error is the one document.
        code = self._finish(pushed, lines)
        if pushed.refusal_to_delete:
            raise pushed.refusal_to_delete
        return code

    def _agrees_to_delete(self, plan: DeletePlan) -> bool:
        if not (self.yes and self.quiet):
            terminal.note(report.deletion_lines(plan))
        return terminal.agrees(report.deletion_question(plan), yes=self.yes)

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
