"""Sync to a project's automatic destination: after a turn, or by hand."""

import dataclasses
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack

from friendpack.agents.activity import state_name
from friendpack.ask import Ask, Track
from friendpack.crypto.keys import EncryptTo, Keys, read_recipients
from friendpack.entry import Skip
from friendpack.errors import RefusedError
from friendpack.keep.sync.backoff import is_paused, pause_longer
from friendpack.keep.sync.delete import DeletePlan
from friendpack.keep.sync.outcome import NotAgreedError, auto_outcome_recorded
from friendpack.keep.sync.plan import SyncPlan
from friendpack.keep.sync.push import Pushed, sync
from friendpack.keep.sync.target import find_target, remembered_encryption
from friendpack.language import _
from friendpack.policy.destination import destination_of
from friendpack.project.auto_destination import as_typed, auto_destination
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.review.gate import Warnings
from friendpack.settings.read import AutoSync, expand
from friendpack.system.state import state_path


class SyncOptions(TypedDict, total=False):
    """What is passed on to `sync` as it is."""

    keys: Keys | None
    new_disk: bool
    is_in_use: bool
    ask_to_delete: Ask[DeletePlan]
    dry_run: bool
    track: Track


def sync_after_turn(project: Project) -> None:
    """Copy as a hook does. A sync that fails is recorded as a problem, and does not raise."""
    root = str(project.root)
    with _next_in_line(root) as is_next:
        if not is_next or is_paused(root):
            return
        # The level and the settings may have changed during the wait.
        project = dataclasses.replace(project_at(project.root), store=project.store)
        if not (auto := project.auto_sync):
            return
        identity = project.settings.identity
        keys = Keys([expand(identity)] if identity else [])
        try:
            # The setting may have come along from another machine, and the disk not.
            ask = partial(_answer, auto)
            sync_as_agreed(project, auto, ask, is_by_hand=False, keys=keys, is_in_use=True)
        except Exception:
            pause_longer(root)


def sync_as_agreed(
    project: Project,
    auto: AutoSync,
    ask: Ask[Warnings | SyncPlan],
    *,
    is_by_hand: bool,
    **options: Unpack[SyncOptions],
) -> Pushed:
    """Sync as `auto` says. Nothing is sent plain without the user's yes for that very place."""
    project = dataclasses.replace(project, auto_sync=auto)
    with _recorded(project, options, is_by_hand=is_by_hand) as skipped:
        target = find_target(project, as_typed(auto.to))
        encryption = project.encryption(_own_encryption(auto))
        encryption = encryption or remembered_encryption(project, target)
        if not encryption and auto.plain_copies_to != target.name:
            raise NotAgreedError(
                _("--auto has neither recipients nor your yes to plain copies"),
                _("Set `recipients`, or run `friendpack sync --auto` again."),
            )
        pushed = sync(project, target.typed, ask, encryption=encryption, **options)
        skipped += pushed.skipped
    return pushed


def sync_by_hand(
    project: Project,
    destination: str | None,
    ask: Ask[Warnings | SyncPlan],
    *,
    encryption: EncryptTo | None,
    **options: Unpack[SyncOptions],
) -> Pushed:
    """Do as `sync` does. At the automatic destination, take its recipients and end its problem."""
    destination = destination or default_destination(project)
    auto = project.auto_sync
    if not (auto and destination and is_auto_destination(project, destination)):
        return sync(project, destination, ask, encryption=encryption, **options)
    with _recorded(project, options, is_by_hand=True) as skipped:
        encryption = encryption or _own_encryption(auto)
        options["is_in_use"] = True
        pushed = sync(project, destination, ask, encryption=encryption, **options)
        skipped += pushed.skipped
    return pushed


def default_destination(project: Project) -> str | None:
    """The automatic destination comes after `sync_to`, and before the one last synced to."""
    if project.auto_sync is None:
        return None
    return as_typed(project.settings.sync_to or project.auto_sync.to)


def is_auto_destination(project: Project, typed: str) -> bool:
    automatic = auto_destination(project)
    return automatic is not None and automatic.name == destination_of(typed, project.settings).name


def _recorded(
    project: Project, options: SyncOptions, *, is_by_hand: bool
) -> AbstractContextManager[list[Skip]]:
    if options.get("dry_run"):
        return nullcontext([])
    return auto_outcome_recorded(project, is_by_hand=is_by_hand)


def _own_encryption(auto: AutoSync) -> EncryptTo | None:
    return read_recipients(auto.recipients, Path.home()) if auto.recipients else None


def _answer(auto: AutoSync, question: Warnings | SyncPlan) -> bool:
    """The user's yes covers what is found in a plain copy, and nothing else."""
    if not isinstance(question, Warnings):
        message = _("plain copies would join encrypted ones")
    elif not auto.plain_copies_to:
        message = _("the project has something to confirm")
    else:
        return True
    raise RefusedError(message, _("Run `friendpack sync` once at a terminal."))


@contextmanager
def _next_in_line(root: str) -> Iterator[bool]:
    """Wait for the run that is under way, unless another already waits.

    The one that waits gives up its place before it looks at the store, so it copies every
    checkpoint whose own run found the place taken.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as place, ExitStack() as run:
        try:
            place.enter_context(FileLock(state_path(state_name("copy-queue", root)), timeout=0))
        except Timeout:
            is_next = False
        else:
            run.enter_context(FileLock(state_path(state_name("copy-run", root))))
            place.close()
            is_next = True
        yield is_next
