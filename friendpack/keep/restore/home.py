"""Decide what a restore writes to the home folder, and what it leaves alone there.

Memory rewinds like any file. A conversation is only ever brought back, and nothing but an undo
removes one or cuts it short.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from friendpack.archive.read.open import Archive
from friendpack.change import Change, How, compare, digest, same_contents
from friendpack.context.agent_paths import AgentPath, agent_path, is_conversation
from friendpack.entry import Entry, Kind, Skip, Why, tree_order
from friendpack.history.comparison import Comparison
from friendpack.history.fences import fence_finder
from friendpack.history.selection import Selection
from friendpack.keep.restore.conversations import ConversationPlanner
from friendpack.keep.restore.copies import entry_on_disk
from friendpack.project.files import ProjectFiles
from friendpack.project.home import HomeRoot
from friendpack.reason import Reason
from friendpack.store.record import path_digest


class HomePlan(NamedTuple):
    archive: Archive
    """The archive to restore from. It holds each returning conversation as it will be written."""
    changes: list[Change]
    left_alone: list[Skip]


def plan_home(
    comparison: Comparison, archive: Archive, selection: Selection, paths: set[str]
) -> HomePlan:
    """Plan the changes to `paths`: those in the home folder that are chosen and not fenced off."""
    home = comparison.files.home
    if not home:
        return HomePlan(archive, [], [])
    on_disk = {
        path: entry
        for path, entry in comparison.now.items()
        if path in paths and entry.kind is Kind.FILE
    }
    saved = {
        path: entry
        for path, entry in archive.entries.items()
        if path in paths and (path in on_disk or entry.kind is not Kind.DIR)
    }
    allowed, refused = _check_allow_list(home, on_disk, saved)
    differences = compare(
        {path: entry for path, entry in on_disk.items() if path in allowed},
        {path: entry for path, entry in saved.items() if path in allowed},
    )
    differences, linked = _without_project_files(comparison, archive, differences)
    if archive.manifest and archive.manifest.safety:
        plan = _plan_undo(comparison, home, archive, selection, differences, allowed)
    else:
        plan = _plan_restore(comparison, home, archive, selection, differences, allowed)
    changes = sorted(plan.changes, key=lambda change: tree_order(change.path))
    return HomePlan(plan.archive, changes, refused + linked + plan.left_alone)


def _check_allow_list(
    home: HomeRoot, on_disk: Mapping[str, Entry], saved: Mapping[str, Entry]
) -> tuple[dict[str, AgentPath], list[Skip]]:
    """Separate the regular files that an agent keeps from the rest, which is never touched."""
    allowed = {}
    refused = []
    for path in sorted(on_disk.keys() | saved.keys()):
        parsed = home.allowed(path)
        is_regular = path not in saved or saved[path].kind is Kind.FILE
        if parsed and is_regular:
            allowed[path] = parsed
        else:
            refused.append(Skip(path, Why.UNREAD, Reason.NOT_AN_AGENTS_FILE))
    return allowed, refused


def _without_project_files(
    comparison: Comparison, archive: Archive, differences: list[Change]
) -> tuple[list[Change], list[Skip]]:
    """Drop the files that a link leads to in the project, if they are restored with it.

    Also return those that will then not be as they were saved from the home folder.
    """
    fence_of = fence_finder(comparison.fences)
    remaining = []
    left_alone = []
    for change in differences:
        path = _path_in_project(comparison.files, change.path)
        is_listed = path in comparison.now or path in archive.entries
        if not path or not is_listed or not comparison.chosen(path) or fence_of(path):
            remaining.append(change)
            continue
        saved = archive.entries.get(path)
        if change.after and not (saved and same_contents(saved, change.after)):
            left_alone.append(Skip(change.path, Why.EXCLUDED, Reason.LINKED_INTO_PROJECT, path))
    return remaining, left_alone


def _path_in_project(files: ProjectFiles, home_path: str) -> str | None:
    real = Path(os.path.realpath(files.disk(home_path)))
    return next(filter(None, (root.path_of(real) for root in reversed(files.roots))), None)


def _plan_restore(
    comparison: Comparison,
    home: HomeRoot,
    archive: Archive,
    selection: Selection,
    differences: list[Change],
    allowed: Mapping[str, AgentPath],
) -> HomePlan:
    """Bring conversations back, and rewind the other files unless they may be someone else's."""
    conversations = ConversationPlanner(comparison, archive, home)
    changes, left_alone = conversations.bring_back(
        allowed[change.path]
        for change in differences
        if change.after and allowed[change.path].is_conversation
    )
    changes = selected_changes(changes, selection)  # A branch counts as missing.
    for change in selected_changes(differences, selection):
        parsed = allowed[change.path]
        if parsed.is_conversation:
            continue
        if parsed.is_plan and change.how is How.REMOVED:
            continue  # Its conversation stays, and goes on naming it.
        change = _with_unlisted_file(comparison.files, change)
        doubt = _if_other_profile(home, parsed) or _if_shared(home, parsed)
        if not doubt or _overrides_doubt(comparison, change):
            changes.append(change)
        elif change.how is not How.TIME:
            left_alone.append(doubt)
    if changes and not home.user_wide:
        saved_paths = [parsed for path, parsed in allowed.items() if path in archive.entries]
        changes += conversations.add_companions(saved_paths)
    return HomePlan(conversations.archive_to_restore(), changes, left_alone)


def _plan_undo(
    comparison: Comparison,
    home: HomeRoot,
    archive: Archive,
    selection: Selection,
    differences: list[Change],
    allowed: Mapping[str, AgentPath],
) -> HomePlan:
    """Put back what a restore changed, except in the conversations that have gone on since."""
    gone_on = _conversations_gone_on(comparison, differences)
    changes = []
    left_alone = []
    for change in selected_changes(differences, selection):
        parsed = allowed[change.path]
        if parsed.is_conversation:
            if parsed.conversation in gone_on:
                left_alone.append(Skip(change.path, Why.EXCLUDED, Reason.GONE_ON))
            else:
                changes.append(change)
            continue
        change = _with_unlisted_file(comparison.files, change)
        doubt = _if_shared(home, parsed)
        if not doubt or _overrides_doubt(comparison, change):
            changes.append(change)
        elif change.how is not How.TIME:
            left_alone.append(doubt)
    return HomePlan(archive, changes, left_alone)


def selected_changes(changes: list[Change], selection: Selection) -> list[Change]:
    """Drop the changes that --missing and --keep-new rule out."""
    if selection.missing:
        return [change for change in changes if change.how is How.ADDED]
    if selection.keep_new:
        return [change for change in changes if change.how is not How.REMOVED]
    return changes


def _with_unlisted_file(files: ProjectFiles, change: Change) -> Change:
    """Turn an addition into a replacement, if a file that the project does not list is there."""
    if change.how is How.ADDED and (existing := entry_on_disk(files, change.path)):
        return Change(change.path, How.MODIFIED, existing, change.after)
    return change


def _overrides_doubt(comparison: Comparison, change: Change) -> bool:
    """Tell whether to change a file that may be another's: it is absent, or --only was given."""
    return change.how is How.ADDED or bool(comparison.named)


def _if_other_profile(home: HomeRoot, path: AgentPath) -> Skip | None:
    """Return a Skip if the file may have been saved from another of the agent's profiles."""
    if home.layouts[path.profile].profile.is_guessed:
        return Skip(str(path), Why.EXCLUDED, Reason.OTHER_PROFILE)
    return None


def _if_shared(home: HomeRoot, path: AgentPath) -> Skip | None:
    """Return a Skip if the file is memory that another folder uses too."""
    other_folder = home.shared.get(path.profile)
    if other_folder and not path.is_plan:
        return Skip(str(path), Why.EXCLUDED, Reason.SHARED_MEMORY, other_folder)
    return None


def conversation_hashes(changes: Iterable[Change]) -> dict[str, str]:
    """Note what is written to each conversation, so that undo can tell whether it has gone on."""
    return {
        path_digest(change.path): change.after.sha256 or ""
        for change in changes
        if change.after and is_conversation(change.path)
    }


def _conversations_gone_on(comparison: Comparison, differences: list[Change]) -> set[str]:
    """Return the ids of the conversations that are no longer as the last restore wrote them."""
    written = comparison.files.project.store.record().brought
    gone_on = set()
    for change in differences:
        parsed = agent_path(change.path)
        if not (change.before and parsed and parsed.is_conversation):
            continue
        if digest(change.before) != written.get(path_digest(change.path)):
            gone_on.add(parsed.conversation)
    return gone_on
