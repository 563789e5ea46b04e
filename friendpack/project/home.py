"""The root of a project's files that lies in the home folder: what agents keep about it."""

import hashlib
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from friendpack.agents.claude import Claude
from friendpack.agents.codex import Codex
from friendpack.agents.copilot import Copilot
from friendpack.agents.cursor import Cursor
from friendpack.agents.gemini import Gemini
from friendpack.agents.layout import Layout, Place
from friendpack.agents.opencode import Opencode
from friendpack.archive.read.safe_paths import is_safe
from friendpack.atomic import TEMPORARY
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import COPY, USER, AgentPath, agent_path
from friendpack.entry import Entry, Kind, Skip, Why, ancestors, tree_order
from friendpack.errors import cause
from friendpack.project.model import Project
from friendpack.project.owner import Owners, has_marker, is_git_root, main_tree, upwards
from friendpack.project.roots import Root
from friendpack.reason import Reason
from friendpack.sources.tree import Exclude, Listing
from friendpack.system.disks import openable

_LAYOUTS = (Claude, Codex, Gemini, Copilot, Cursor, Opencode)
_CREDENTIALS = re.compile(
    r"(?:^|/)[^/]*(?:credentials|oauth[-_](?:creds|tokens)|auth|accounts)\.json$"
)


@dataclass(frozen=True)
class HomeRoot(Root):
    """Its folders exist only in archives. A file's place is worked out afresh for this machine."""

    layouts: dict[str, Layout] = field(default_factory=dict)
    user_wide: bool = False

    def allowed(self, path: str) -> AgentPath | None:
        """The path in parts, if it is on its agent's allow-list."""
        parsed = agent_path(path)
        if not parsed or parsed.agent not in self.layouts or _CREDENTIALS.search(parsed.inner):
            return None
        layout = self.layouts[parsed.agent]
        pattern = f"{USER}(?:{layout.user_wide})" if self.user_wide else layout.kept
        is_plain = is_safe(parsed.inner) and is_safe(parsed.sub or "_")
        return parsed if is_plain and re.fullmatch(pattern, parsed.inner, re.DOTALL) else None

    def disk(self, path: str) -> str:
        if path == self.name:
            return self.place
        if not (parsed := self.allowed(path)):
            return os.path.join(self.place, f"{TEMPORARY}nowhere", "nothing")
        layout = self.layouts[parsed.agent]
        if self.user_wide:
            return openable(os.path.join(layout.folder, parsed.inner.removeprefix(USER)))
        return openable(os.path.normpath(layout.disk(parsed.sub, parsed.inner)))

    def path_of(self, real: Path) -> str | None:
        return None

    def walk(self, exclude: Exclude) -> Iterator[Entry | Skip]:
        items = sorted(self._files(), key=lambda item: tree_order(item.path))
        if os.path.lexists(own := os.path.join(self.place, self.name)):
            items.insert(0, Entry(f"{COPY}/", mtime_ns=os.lstat(own).st_mtime_ns))
        folders: dict[str, str | None] = {COPY: Reason.OWN_FILE}
        for item in items:
            for folder in reversed([*ancestors(item.path)]):
                if folder not in folders:
                    folders[folder] = reason = exclude(folder, True)
                    mtime = item.mtime_ns if isinstance(item, Entry) else time.time_ns()
                    made = Entry(folder, Kind.DIR, mode=0o700, mtime_ns=mtime)
                    yield Skip(folder, Why.EXCLUDED, reason) if reason else made
                if folders[folder]:
                    break
            else:
                reason = exclude(item.path, False)
                yield Skip(item.path, Why.EXCLUDED, reason) if reason else item

    def _files(self) -> Iterator[Entry | Skip]:
        for agent, layout in self.layouts.items():
            try:
                found = list(layout.user_files() if self.user_wide else layout.files())
            except OSError as error:
                yield Skip(f"{self.name}/{agent}", Why.UNREAD, cause(error))
                continue
            if layout.ambiguous:
                reason = f"they cannot be told from those of {layout.ambiguous}"
                yield Skip(f"{self.name}/{agent}", Why.EXCLUDED, reason)
            paths = {str(AgentPath(agent, sub, inner)): disk for sub, inner, disk in found}
            for item in Listing(
                Path(), {path: disk for path, disk in paths.items() if self.allowed(path)}
            ):
                if isinstance(item, Entry) and item.kind is not Kind.FILE:
                    yield Skip(
                        item.path, Why.EXCLUDED, "a link in the home folder, which is not followed"
                    )
                else:
                    yield replace(item, twin=None) if isinstance(item, Entry) else item

    @property
    def shared(self) -> dict[str, str]:
        """After a walk: each agent whose memory is also another folder's, with that folder."""
        return {name: own.shared_with for name, own in self.layouts.items() if own.shared_with}


def home_root(project: Project, known_as: Iterable[str] = (), at: str | None = None) -> HomeRoot:
    """`known_as` adds former roots. `at` is a former root, for what was left behind there."""
    root = Path(at) if at else project.root
    top = next(filter(is_git_root, upwards(project.root)), None)
    repository = top and (main_tree(top) or top)
    if at and repository == project.root:
        repository = root
    owners = cache(Owners)

    @cache
    def owns(sub: str) -> bool:
        if not sub:
            return True
        folders = [project.root / folder for folder in (sub, *ancestors(sub))]
        return not any(map(owners().is_root, folders)) and (
            has_marker(project.root) or not any(map(is_git_root, folders))
        )

    former = tuple(dict.fromkeys([*former_roots(project), *known_as]))
    place = Place(str(root), former, str(repository) if repository else None, owns)
    layouts: dict[str, Layout] = {layout.name: layout(place) for layout in _LAYOUTS}
    return HomeRoot(AGENTS_FOLDER, str(project.root), layouts, project.is_global)


def former_roots(project: Project) -> tuple[str, ...]:
    record = project.store.record()
    return (*record.former_roots, *record.agent_roots)


def id_here(conversation: str, project: Project) -> str:
    """The id that a conversation gets where its own is taken by its copy for another folder."""
    digest = hashlib.sha256(os.fsencode(f"{conversation} {project.root}")).hexdigest()
    return conversation[:-12] + digest[:12]


def left_behind(project: Project, root: str, present: Collection[str]) -> list[str]:
    """What agents still keep under a former root, and not among the `present` paths."""

    def has_come(path: str) -> bool:
        parsed = agent_path(path)
        old = parsed.conversation if parsed else path
        return path in present or path.replace(old, id_here(old, project)) in present

    items = home_root(project, at=root).walk(lambda path, is_dir: None)
    files = (i.path for i in items if isinstance(i, Entry) and i.kind is Kind.FILE)
    return [path for path in files if not has_come(path.removesuffix(".zst"))]
