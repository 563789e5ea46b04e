"""The root of a project's files that lies in the home folder: what agents keep about it."""

import hashlib
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from friendpack.agents.layout import Found, Layout, Place, layout_of
from friendpack.agents.profiles import (
    Profile,
    Variables,
    profiles_to_restore,
    profiles_to_save,
    with_profiles,
)
from friendpack.archive.manifest import Manifest
from friendpack.archive.read.safe_paths import is_safe
from friendpack.atomic import TEMPORARY
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import COPY, USER, AgentPath, agent_path, is_in_home
from friendpack.entry import Entry, Kind, Skip, Why, ancestors, tree_order
from friendpack.project.model import Project
from friendpack.project.owner import Owners, has_marker, is_git_root, main_tree, upwards
from friendpack.project.roots import Root
from friendpack.reason import Reason
from friendpack.sources.tree import Exclude, Listing
from friendpack.system.disks import openable

_CREDENTIALS = re.compile(
    r"(?:^|/)[^/]*(?:credentials|oauth[-_](?:creds|tokens)|auth|accounts)\.json$"
)


@dataclass(frozen=True)
class HomeRoot(Root):
    """Its folders exist only in archives. A file's place is worked out afresh for this machine."""

    layouts: dict[str, Layout] = field(default_factory=dict)
    """By the profile's name in an archive."""
    user_wide: bool = False

    def allowed(self, path: str) -> AgentPath | None:
        """The path in parts, if it is on its agent's allow-list."""
        parsed = agent_path(path)
        if not parsed or parsed.profile not in self.layouts or _CREDENTIALS.search(parsed.inner):
            return None
        layout = self.layouts[parsed.profile]
        pattern = f"{USER}(?:{layout.user_wide})" if self.user_wide else layout.kept
        is_plain = is_safe(parsed.inner) and is_safe(parsed.sub or "_")
        return parsed if is_plain and re.fullmatch(pattern, parsed.inner, re.DOTALL) else None

    def disk(self, path: str) -> str:
        if path == self.name:
            return self.place
        if not (parsed := self.allowed(path)):
            return os.path.join(self.place, f"{TEMPORARY}nowhere", "nothing")
        layout = self.layouts[parsed.profile]
        if self.user_wide:
            return openable(os.path.join(layout.user_folder, parsed.inner.removeprefix(USER)))
        return openable(os.path.normpath(layout.disk(parsed.sub, parsed.inner)))

    def path_of(self, real: Path) -> str | None:
        return None

    def walk(self, exclude: Exclude) -> Iterator[Entry | Skip]:
        items = sorted(self._files(), key=lambda item: tree_order(item.path))
        if os.path.lexists(own := os.path.join(self.place, self.name)):
            items.insert(0, Entry(f"{COPY}/", mtime_ns=os.lstat(own).st_mtime_ns))
        folders: dict[str, Reason | None] = {COPY: Reason.OWN_FILE}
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
        for profile, layout in self.layouts.items():
            found = _found_by(layout, user_wide=self.user_wide)
            for sub, inner, why, reason, detail in dict.fromkeys(layout.left_out):
                yield Skip(str(AgentPath(profile, sub, inner)).rstrip("/"), why, reason, detail)
            paths = {str(AgentPath(profile, sub, inner)): disk for sub, inner, disk in found}
            for item in Listing(
                Path(), {path: disk for path, disk in paths.items() if self.allowed(path)}
            ):
                if isinstance(item, Entry) and item.kind is not Kind.FILE:
                    yield Skip(item.path, Why.EXCLUDED, Reason.HOME_LINK)
                else:
                    yield replace(item, twin=None) if isinstance(item, Entry) else item

    @property
    def shared(self) -> dict[str, str]:
        """After a walk: each profile whose memory is also another folder's, with that folder."""
        return {name: own.shared_with for name, own in self.layouts.items() if own.shared_with}

    @property
    def profiles(self) -> dict[str, Profile]:
        return {name: layout.profile for name, layout in self.layouts.items()}

    def remembering(
        self, remembered: Mapping[str, Variables], paths: Iterable[str]
    ) -> dict[str, Variables]:
        """The remembered profiles, with those in which any of these paths lie."""
        names = {path.split("/")[1] for path in paths if is_in_home(path)}
        used = {name: profile for name, profile in self.profiles.items() if name in names}
        return with_profiles(remembered, used)


def _found_by(layout: Layout, *, user_wide: bool) -> list[Found]:
    """Whatever goes wrong with one agent's files costs no other's."""
    layout.left_out.clear()
    try:
        return list(layout.user_files() if user_wide else layout.files())
    except OSError as error:
        layout.left_out.clear()
        layout.leave_unread("", "", error)
    except (ValueError, TypeError, LookupError, AttributeError):
        layout.left_out.clear()
        layout.leave_unknown("", "")
    return []


def home_root(project: Project, saved: Manifest | None = None, at: str | None = None) -> HomeRoot:
    """The project's files in the home folder.

    With `saved`, each path stands for the place that this moment took it from. `at` is a former
    root of the project, for what was left behind there.
    """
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

    def is_project(folder: str) -> bool:
        is_own_home = Path.home().resolve().is_relative_to(folder)
        return not is_own_home and (owners().is_root(folder) or is_git_root(Path(folder)))

    former = tuple(dict.fromkeys([*former_roots(project), *(saved.roots if saved else ())]))
    place = Place(str(root), former, str(repository) if repository else None, owns, is_project)
    remembered = project.store.record().profiles
    if saved:
        profiles = profiles_to_restore(saved.profiles, remembered)
    else:
        profiles = profiles_to_save(remembered)
    layouts = {name: layout_of(place, profile) for name, profile in profiles.items()}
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
