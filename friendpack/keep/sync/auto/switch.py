"""Turn automatic copying on and off, for one project or for all."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import EncryptTo
from friendpack.errors import FriendpackError
from friendpack.keep.sync.auto.run import default_destination, is_auto_destination
from friendpack.keep.sync.mark import read_mark, write_mark
from friendpack.keep.sync.outcome import forget_auto_failure
from friendpack.keep.sync.target import Target, find_target, remembered_encryption
from friendpack.language import _
from friendpack.policy.destination import remote_name
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.owner import Owners, main_tree
from friendpack.project.stored import stored_projects
from friendpack.project.user_wide import user_wide_project
from friendpack.settings import auto_sync as tables
from friendpack.settings.read import EVERY_PROJECT, AutoSync, auto_syncs, expand, read_user

# `name:path` or `:backend:path`. A URL, rclone's options and `user:word@host:` may hold a password.
_NAMED_REMOTE = re.compile(r":?[^:,]+:(?!//|[^/]*@.*:).*", re.DOTALL)


@dataclass(frozen=True)
class AutoPlan:
    root: Path | None
    """None for every project."""
    target: Target
    setting: AutoSync
    recipients: tuple[str, ...]
    """What is encrypted to today. Empty for plain copies."""
    needs_yes: bool
    has_moments: bool
    kept_out: list[Path]
    """The projects that --all leaves out, because --no-auto was given for them."""

    def covers(self, root: Path) -> bool:
        """Whether the plan for every project takes in the one at this root."""
        owners = Owners()
        off = {key: {"off": True} for key in map(str, self.kept_out)}
        owners.user = {**owners.user, "auto_sync": {**off, EVERY_PROJECT: {"to": self.setting.to}}}
        try:
            return project_at(root, owners).auto_sync is not None
        except FriendpackError:
            return root not in self.kept_out  # Its sync will say what is wrong with it.


def plan_auto(
    project: Project, destination: str | None, encryption: EncryptTo | None, *, every: bool
) -> AutoPlan:
    """With `every`, `project` only says what the default destination is."""
    if destination:
        _require_no_password(destination)
    target = find_target(project, destination or default_destination(project))
    _require_no_password(target.typed)
    if every:
        project = user_wide_project()
    _require_text(target.typed, str(project.root))
    before = project.auto_sync if is_auto_destination(project, target.typed) else None
    setting, recipients = _setting(project, target, encryption, before)
    has_agreed = before is not None and before.plain_copies_to == target.name
    kept_out = [expand(key) for key, table in auto_syncs(read_user()).items() if table.off]
    return AutoPlan(
        root=None if every else project.root,
        target=target,
        setting=setting,
        recipients=recipients,
        needs_yes=not (recipients or has_agreed),
        has_moments=bool(stored_projects()) if every else project.store.has_moments(),
        kept_out=kept_out if every else [],
    )


def turn_on(
    plan: AutoPlan, ask: Ask[AutoPlan], first_sync: Callable[[], bool], *, dry_run: bool
) -> bool:
    """Turn it on only if `first_sync` says that the destination works. Returns whether it did."""
    if plan.needs_yes and not dry_run:
        require_yes(ask, plan)
    if not plan.has_moments:
        # A hook copies only to a place that is marked. This raises if it cannot be reached.
        if not read_mark(plan.target) and not dry_run:
            write_mark(plan.target, os.urandom(6).hex())
    elif not first_sync():
        return False
    if dry_run:
        return True
    if plan.root:
        tables.set_for_project(plan.root, plan.setting)
    else:
        tables.set_for_all(plan.setting)
    return True


def turn_off(project: Project, *, dry_run: bool) -> bool:
    """Returns whether it was on."""
    if dry_run:
        return project.auto_sync is not None
    if project.auto_sync:
        has_other_roots = main_tree(project.root) or project.store.record().former_roots
        may_inherit = EVERY_PROJECT in auto_syncs(read_user()) or has_other_roots
        _require_text(str(project.root))
        tables.set_for_project(project.root, AutoSync(off=True) if may_inherit else None)
    forget_auto_failure(str(project.root))
    return project.auto_sync is not None


def turn_off_all(*, dry_run: bool) -> bool:
    """Returns whether it was on for any project."""
    settings = auto_syncs(read_user()).values()
    if not dry_run:
        if settings:
            tables.set_for_all(None)
        for stored in stored_projects():
            if stored.root:
                forget_auto_failure(str(stored.root))
    return any(not setting.off for setting in settings)


def _setting(
    project: Project, target: Target, chosen: EncryptTo | None, before: AutoSync | None
) -> tuple[AutoSync, tuple[str, ...]]:
    """Give the table to write, and the recipients that it comes to.

    Those of the `recipients` setting are not written again, so that a change of it holds.
    """
    if chosen:
        recipients = chosen.recipients
    elif by_setting := project.encryption():
        return AutoSync(to=target.typed), by_setting.recipients
    elif before and before.recipients:
        recipients = before.recipients
    elif remembered := remembered_encryption(project, target):
        recipients = remembered.recipients
    else:
        return AutoSync(to=target.typed, plain_copies_to=target.name), ()
    return AutoSync(to=target.typed, recipients=recipients), recipients


def _require_no_password(typed: str) -> None:
    if remote_name(typed) and not _NAMED_REMOTE.fullmatch(typed):
        raise FriendpackError(
            _("--auto keeps its destination in your settings, and this one may hold a password"),
            _("Give the remote a name with `rclone config`, and use NAME:PATH."),
        )


def _require_text(*paths: str) -> None:
    for path in paths:
        try:
            path.encode()
        except UnicodeEncodeError as error:
            message = _("{path} is not valid text, so the settings cannot name it")
            raise FriendpackError(message.format(path=path), _("Rename it.")) from error
