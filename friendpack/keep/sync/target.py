"""A sync destination, and what the store remembers of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Skip
from friendpack.errors import FriendpackError
from friendpack.keep.sync.remotes import Folder, Rclone, Remote
from friendpack.language import _
from friendpack.policy.destination import destination_of, remote_name
from friendpack.project.model import Project
from friendpack.settings.read import expand, read_user
from friendpack.store.moment import Moment
from friendpack.store.places import all_stores
from friendpack.store.record import Copy
from friendpack.store.snapshot import Snapshot
from friendpack.store.store import Store


class NoDestinationError(FriendpackError):
    """None was given, set or remembered."""


@dataclass(frozen=True)
class Target:
    typed: str
    remote: Remote
    name: str


def find_target(project: Project, typed: str | None) -> Target:
    """The given destination, else the `sync_to` setting, else the one last synced to."""
    if not typed and (chosen := project.settings.sync_to):
        typed = chosen if remote_name(chosen) else str(expand(chosen))
    if not typed:
        last = project.store.record().copies[:1]
        if not last or not last[0].repeatable:
            hint = _(
                "Give a folder or an rclone remote, or set `sync_to` in ~/.friend/friendpack.toml."
            )
            raise NoDestinationError(_("sync needs a destination"), hint)
        typed = last[0].destination
    name = destination_of(typed, project.settings).name
    if remote_name(typed):
        return Target(typed, Rclone(typed, name), name)
    base = Path(name)
    if not (base.is_dir() or (base.parent.is_dir() and not base.exists())):
        raise FriendpackError(
            _("{path} is not a folder").format(path=base), _("Check that its disk is mounted.")
        )
    return Target(name, Folder(base), name)


def remembered_encryption(project: Project, target: Target) -> EncryptTo | None:
    """A destination that got encrypted copies keeps getting them, from every project.

    The project's own recipients come first. Those of other projects count only if they agree.
    """
    if own := _recipients(project.store, target):
        return EncryptTo(own)
    others = {frozenset(_recipients(store, target)) for store in all_stores(read_user())}
    others.discard(frozenset())
    return EncryptTo(tuple(sorted(others.pop()))) if len(others) == 1 else None


def note_copy(
    store: Store, target: Target, there: list[Moment], recipients: tuple[str, ...], mark: str
) -> None:
    """`there` is the moments that the destination has whole, newest first."""
    newest = next((moment for moment in there if not moment.safety), there[0]).created
    repeatable = target.typed.rstrip("/") == target.name
    with suppress(OSError), store.locked():
        recipients = recipients or _recipients(store, target)
        now = datetime.now().astimezone()
        copy = Copy(target.name, now, newest, recipients, repeatable, mark)
        others = (other for other in store.record().copies if other.destination != target.name)
        store.update(copies=(copy, *others))


def _recipients(store: Store, target: Target) -> tuple[str, ...]:
    with suppress(FriendpackError, OSError):
        for copy in store.record().copies:
            if copy.destination == target.name:
                return copy.recipients
    return ()


@dataclass
class Exchange:
    """What a sync or a pull did for one project."""

    project: Project
    target: Target
    copied: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    """Those that were damaged at one end, and were copied again from the other."""
    skipped: list[Skip] = field(default_factory=list)
    of_checkpoints: set[str] = field(default_factory=set)
    """Those of `copied` that are checkpoints."""
    turns: int = 0
    """How many turns' records were copied."""
    sent: int = 0
    """The bytes that went to the destination."""
    deleted: list[str] = field(default_factory=list)

    def add(self, card: Moment) -> None:
        """Count a moment as copied."""
        self.copied.append(card.name)
        if not isinstance(card, Snapshot) or card.checkpoint:
            self.of_checkpoints.add(card.name)
