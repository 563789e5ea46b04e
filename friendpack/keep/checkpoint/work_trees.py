"""Tie a linked git work tree to its repository's other trees, whose large files it shares."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from friendpack.archive.write.pooled import Part
from friendpack.errors import FriendpackError
from friendpack.keep.checkpoint.reusable import Reusable
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.owner import main_tree, registration
from friendpack.store.frames import Staging
from friendpack.store.pool import REUSABLE
from friendpack.store.store import Store

_MOST_TREES_ASKED = 4


def note_main_tree(project: Project) -> Path | None:
    """Record what will be unknown once the work tree is removed."""
    main = main_tree(project.root)
    if not (main or project.root.is_dir()):
        return None
    store, record = project.store, project.store.record()
    found = (str(main), str(registration(project.root))) if main else ("", "")
    if (record.main_tree, record.registration) != found:
        with store.locked():
            store.update(main_tree=found[0], registration=found[1])
    return main


def join_repository(plan: SnapshotPlan, staging: Staging) -> dict[str, Part]:
    """For a first checkpoint, stage the other trees' frames that it may need, and give them by key.

    Only the slices of large files can be the same. Any other frame holds its files' times.
    """
    main = note_main_tree(plan.project)
    if main is None:
        return {}
    recipients = plan.encryption.recipients if plan.encryption else ()
    sizes = {entry.size for entry in plan.entries}
    borrowed: dict[str, Part] = {}
    with suppress(FriendpackError):  # Another tree's broken settings are not this one's trouble.
        for store in _other_stores(main, plan.project.store):
            for part in _slices(store, recipients, sizes):
                if part.key not in borrowed and staging.borrow(store.pool.frames / part.name):
                    borrowed[part.key] = part
    return borrowed


def _other_stores(main: Path, own: Store) -> list[Store]:
    from friendpack.project.stored import work_trees_of

    stores = [project_at(main).store, *(tree.store for tree in work_trees_of(main))]
    return [store for store in stores if store != own][:_MOST_TREES_ASKED]


def _slices(store: Store, recipients: tuple[str, ...], sizes: set[int]) -> Iterator[Part]:
    """Those of the last checkpoint's files that have one of these sizes, if it is as closed."""
    reusable = store.pool.cards.read(REUSABLE, None, Reusable) or Reusable()
    last = next((card for card in store.checkpoints() if card.name == reusable.checkpoint), None)
    if last is None or last.recipients != recipients or last.encrypted != bool(recipients):
        return
    for section in reusable.sections:
        if section.size in sizes:
            yield from (part for part in section.parts if part.prefix)
