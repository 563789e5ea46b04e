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
from friendpack.agents.profile import Profile, Variables
from friendpack.agents.profiles import profiles_to_restore, profiles_to_save, with_profiles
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
        """Split the path into its parts, if it is on its agent's allow-list."""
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
        parsed = self.allowed(path)
        if not parsed:
            return os.path.join(self.place, f"{TEMPORARY}nowhere", "nothing")
        layout = self.layouts[parsed.profile]
        if self.user_wide:
            return openable(os.path.join(layout.user_folder, parsed.inner.removeprefix(USER)))
        return openable(os.path.normpath(layout.disk(parsed.sub, parsed.inner)))

    def path_of(self, real: Path) -> str | None:
        return None

    def walk(self, exclude: Exclude) -> Iterator[Entry | Skip]:
        items = sorted(self._files(), key=lambda item: tree_order(item.path))
        real_folder = os.path.join(self.place, self.name)
        if os.path.lexists(real_folder):
            # This makes the top folder appear, which the real folder's copy will lie in.
            items.insert(0, Entry(f"{COPY}/", mtime_ns=os.lstat(real_folder).st_mtime_ns))
        why_excluded: dict[str, Reason | None] = {COPY: Reason.OWN_FILE}
        for item in items:
            for folder in reversed(list(ancestors(item.path))):
                if folder not in why_excluded:
                    why_excluded[folder] = exclude(folder, True)
                    yield _unless_excluded(_folder_for(item, folder), why_excluded[folder])
                if why_excluded[folder]:
                    break
            else:
                yield _unless_excluded(item, exclude(item.path, False))

    def _files(self) -> Iterator[Entry | Skip]:
        for profile, layout in self.layouts.items():
            files = _found_by(layout, user_wide=self.user_wide)
            for sub, inner, why, reason, detail in dict.fromkeys(layout.left_out):
                yield Skip(str(AgentPath(profile, sub, inner)).rstrip("/"), why, reason, detail)
            places = {str(AgentPath(profile, sub, inner)): disk for sub, inner, disk in files}
            allowed = {path: disk for path, disk in places.items() if self.allowed(path)}
            for item in Listing(Path(), allowed):
                if isinstance(item, Skip):
                    yield item
                elif item.kind is Kind.FILE:
                    yield replace(item, twin=None)
                else:
                    yield Skip(item.path, Why.EXCLUDED, Reason.HOME_LINK)

    @property
    def shared(self) -> dict[str, str]:
        """The other folder that each profile shares its memory with. A walk finds them."""
        return {
            name: layout.shared_with for name, layout in self.layouts.items() if layout.shared_with
        }

    @property
    def profiles(self) -> dict[str, Profile]:
        return {name: layout.profile for name, layout in self.layouts.items()}

    def remembering(
        self, remembered: Mapping[str, Variables], paths: Iterable[str]
    ) -> dict[str, Variables]:
        """Add the profiles in which any of these paths lie to the remembered ones."""
        names = {path.split("/")[1] for path in paths if is_in_home(path)}
        used = {name: profile for name, profile in self.profiles.items() if name in names}
        return with_profiles(remembered, used)


def _folder_for(item: Entry | Skip, path: str) -> Entry:
    """Make up a folder that holds the item, with the item's time."""
    mtime_ns = item.mtime_ns if isinstance(item, Entry) else time.time_ns()
    return Entry(path, Kind.DIR, mode=0o700, mtime_ns=mtime_ns)


def _unless_excluded(item: Entry | Skip, reason: Reason | None) -> Entry | Skip:
    return Skip(item.path, Why.EXCLUDED, reason) if reason else item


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
    """Return the root of the project's files in the home folder.

    With `saved`, each path stands for the place that this moment took it from. `at` is a former
    root of the project, for what was left behind there.
    """
    place = _place_of(project, saved, at)
    remembered = project.store.record().profiles
    if saved:
        profiles = profiles_to_restore(saved.profiles, remembered)
    else:
        profiles = profiles_to_save(remembered)
    layouts = {name: layout_of(place, profile) for name, profile in profiles.items()}
    return HomeRoot(AGENTS_FOLDER, str(project.root), layouts, project.is_global)


def _place_of(project: Project, saved: Manifest | None, at: str | None) -> Place:
    """Describe the project as the agents' layouts need it."""
    root = Path(at) if at else project.root
    repository = next(filter(is_git_root, upwards(project.root)), None)
    if repository:
        repository = main_tree(repository) or repository
    if at and repository == project.root:
        repository = root
    owners = cache(Owners)

    @cache
    def owns(subfolder: str) -> bool:
        if not subfolder:
            return True
        folders = [project.root / folder for folder in (subfolder, *ancestors(subfolder))]
        if any(map(owners().is_root, folders)):
            return False
        return has_marker(project.root) or not any(map(is_git_root, folders))

    def is_project(folder: str) -> bool:
        if Path.home().resolve().is_relative_to(folder):
            return False
        return owners().is_root(folder) or is_git_root(Path(folder))

    saved_roots = saved.roots if saved else ()
    former = tuple(dict.fromkeys([*former_roots(project), *saved_roots]))
    return Place(str(root), former, str(repository) if repository else None, owns, is_project)


def former_roots(project: Project) -> tuple[str, ...]:
    record = project.store.record()
    return (*record.former_roots, *record.agent_roots)


def id_here(conversation: str, project: Project) -> str:
    """Make a new id for a conversation, when its copy for another folder has taken its own."""
    digest = hashlib.sha256(os.fsencode(f"{conversation} {project.root}")).hexdigest()
    return conversation[:-12] + digest[:12]


def left_behind(project: Project, root: str, present: Collection[str]) -> list[str]:
    """List what agents still keep under a former root and is not among the `present` paths."""

    def has_come(path: str) -> bool:
        parsed = agent_path(path)
        old = parsed.conversation if parsed else path
        return path in present or path.replace(old, id_here(old, project)) in present

    items = home_root(project, at=root).walk(lambda path, is_dir: None)
    files = (item.path for item in items if isinstance(item, Entry) and item.kind is Kind.FILE)
    return [path for path in files if not has_come(path.removesuffix(".zst"))]
