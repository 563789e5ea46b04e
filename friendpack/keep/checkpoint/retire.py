"""Delete checkpoints, leaving remnants. The store's lock is taken only for each short step."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from friendpack.agents.profiles import profiles_as_variables
from friendpack.archive.formats import Format
from friendpack.archive.manifest import Header, Loss
from friendpack.context import CONTEXT_FOLDER
from friendpack.context.agent_paths import is_conversation
from friendpack.context.catalogue import CATALOGUE
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind
from friendpack.errors import FriendpackError
from friendpack.history.history import History
from friendpack.history.index import Index
from friendpack.history.last_versions import last_versions
from friendpack.keep.checkpoint.staying import losses_after
from friendpack.keep.snapshot.save import top_folder_of
from friendpack.project.files import project_files
from friendpack.project.home import former_roots
from friendpack.project.model import Project
from friendpack.settings.read import expand
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.gone import Fate
from friendpack.store.pool import Sweep
from friendpack.store.remnant import keep_paths, keep_stretches, require_unchanged, store_changed
from friendpack.store.store import Store

_FRAMES_AT_ONCE = 1000


@dataclass
class Retirement:
    project: Project
    moments: Sequence[Checkpoint]
    """All those of one machine, newest first, as they were when the choice was made."""

    @cached_property
    def keys(self) -> Keys:
        """Only for encrypted checkpoints whose cards do not say what a remnant needs."""
        identity = self.project.settings.identity
        return Keys([expand(identity)] if identity else [])

    def run(self, going: Collection[str]) -> None:
        """A remnant leaves its conversations. A checkpoint stays if its remnant cannot be made."""
        store = self.project.store
        leaving = [moment for moment in reversed(self.moments) if moment.name in going]
        paths = self._paths_to_keep(leaving)
        losses = losses_after(self.moments)
        deleted: list[Checkpoint] = []
        reduced: list[Checkpoint] = []
        for moment in leaving:
            if moment.is_remnant:
                leaves_some = moment.has_conversations
            elif moment.remains is not None:
                leaves_some = bool(moment.remains)
            elif moment.name in paths:
                leaves_some = bool(paths[moment.name])
            elif losses.get(moment.name) is Loss.CONVERSATION or not moment.encrypted:
                continue  # It cannot be read, and may hold a last copy.
            elif moment.machine:
                continue  # It was sent before its card could say what it is the last to hold.
            else:
                leaves_some = False
            (reduced if leaves_some else deleted).append(moment)
        # These go first, to make room on a full disk.
        if deleted:
            with store.locked():
                self._require_none_pruned()
                require_unchanged(store, deleted)
                store.note_gone(deleted, Fate.THINNED)
                store.pool.delete_lists(deleted)
            clear_away(store)
        for moment in reduced:
            with suppress(FriendpackError):  # It stays whole, and `verify` names any damage.
                self._reduce(moment, paths.get(moment.name, ()), deleted)
        if reduced:
            clear_away(store)

    def _paths_to_keep(self, leaving: list[Checkpoint]) -> dict[str, list[str]]:
        readable = [moment for moment in self.moments if moment.remains is None]
        unknown = {m.name for m in leaving if m.remains is None and not m.is_remnant}
        return last_versions(History(self.project, self.keys), readable, unknown)

    def _require_none_pruned(self, but: Collection[Checkpoint] = ()) -> None:
        """What goes was chosen for what the others hold. A remnant has its checkpoint's stem."""
        present = {name.partition(".")[0] for name in self.project.store.pool.list_names()}
        present |= {moment.name.partition(".")[0] for moment in but}
        if any(moment.name.partition(".")[0] not in present for moment in self.moments):
            raise store_changed()

    def _reduce(
        self, moment: Checkpoint, paths: Collection[str], deleted: list[Checkpoint]
    ) -> None:
        store = self.project.store
        self._require_none_pruned(but=deleted)
        if moment.remains is not None:
            stretches = [s for s in moment.remains if s.has_conversation or not moment.is_remnant]
            keep_stretches(store, moment, stretches, self._header_like(moment))
            return
        if moment.is_remnant:
            paths = list(filter(is_conversation, moment.open(self.keys).entries))
        keep_paths(store, moment, paths, self.keys)

    def _header_like(self, moment: Checkpoint) -> Header:
        """Its own cannot be read, so the agents' places are those that the project knows today."""
        project = self.project
        files = project_files(project)
        home = files.home
        return Header(
            format=Format.TAR_ZST,
            project_id=moment.project_id,
            project=top_folder_of(project),
            number=moment.own_number or moment.number,
            checkpoint_id=moment.identity,
            created=moment.created,
            level=moment.level or project.level,
            context_link={root.name: root.place for root in files.roots}.get(CONTEXT_FOLDER),
            recipients=moment.recipients,
            agents=tuple(home.layouts) if home else (),
            profiles=profiles_as_variables(home.profiles) if home else {},
            roots=(str(project.root), *former_roots(project)),
            catalogue=CATALOGUE,
            occasion=moment.occasion,
            lean=True,
            root=Entry("", Kind.DIR, mode=0o700, mtime_ns=int(moment.created.timestamp()) * 10**9),
        )


def clear_away(store: Store) -> None:
    """Delete the frames that no list names, and what the caches say of deleted checkpoints."""
    sweep = Sweep(store.pool)
    unnamed = list(sweep.unnamed)
    for start in range(0, len(unnamed), _FRAMES_AT_ONCE):
        with store.locked():
            sweep.delete(unnamed[start : start + _FRAMES_AT_ONCE])
    Index(store.index).keep_only(store.moments())
    with store.locked():
        store.pool.drop_stray_cards()
