"""Work out what a scrub will change, and what will still hold a value."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from friendpack.context.agent_paths import agent_path
from friendpack.entry import Entry
from friendpack.history.secrets.search import Search, Secret
from friendpack.history.secrets.versions import Version, Versions
from friendpack.keep.scrub.editor import Editor
from friendpack.keep.scrub.moments import MomentScrubber
from friendpack.keep.scrub.on_disk import look_at
from friendpack.keep.scrub.own_files import in_git, in_own_files
from friendpack.keep.scrub.remaining import Left, Remaining
from friendpack.keep.scrub.side_copies import side_files
from friendpack.project.home import home_root
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.scrubs import read_scrubs
from friendpack.store.snapshot import Snapshot
from friendpack.streams.blocks import blocks_of


@dataclass
class ProjectPlan:
    scrubber: MomentScrubber
    files: list[Entry] = field(default_factory=list)
    """Its context on disk."""
    moments: list[Moment] = field(default_factory=list)
    remaining: set[Remaining] = field(default_factory=set)

    @property
    def project(self) -> Project:
        return self.scrubber.versions.project

    @property
    def signed(self) -> list[Snapshot]:
        snapshots = (moment for moment in self.moments if isinstance(moment, Snapshot))
        return [snapshot for snapshot in snapshots if snapshot.signature.exists()]


@dataclass
class ScrubPlan:
    secrets: list[Secret] = field(default_factory=list)
    fingerprints: Collection[str] = ()
    """Those that were asked for."""
    projects: list[ProjectPlan] = field(default_factory=list)
    side_copies: list[Entry] = field(default_factory=list)
    elsewhere: set[Remaining] = field(default_factory=set)
    """What remains, and belongs to no one project."""
    signatures: list[str] = field(default_factory=list)
    """The files of those that will no longer hold."""

    @property
    def files(self) -> list[str]:
        own = (entry for part in self.projects for entry in part.files)
        return [entry.disk or "" for entry in (*own, *self.side_copies)]

    @property
    def moments(self) -> list[Moment]:
        return [moment for part in self.projects for moment in part.moments]

    @property
    def remaining(self) -> list[Remaining]:
        return sorted(self.elsewhere.union(*(part.remaining for part in self.projects)))


def plan_scrub(searches: Sequence[Search], secrets: list[Secret]) -> ScrubPlan:
    editor = Editor(secrets)
    plan = ScrubPlan(secrets)
    plan.projects = [_plan_project(search.versions, editor) for search in searches]
    _plan_side_copies(plan, editor)
    plan.signatures = [str(each.signature) for part in plan.projects for each in part.signed]
    return plan


def _plan_project(versions: Versions, editor: Editor) -> ProjectPlan:
    store = versions.project.store
    plan = ProjectPlan(MomentScrubber(versions, editor))
    plan.moments, plan.remaining = plan.scrubber.survey(store.moments())
    for path in filter(versions.is_context, versions.unlisted):
        plan.remaining.add(Remaining(path, Left.UNREADABLE))
    for entry in versions.files_on_disk():
        if versions.is_context(entry.path):
            changes, left = look_at(entry, editor, versions)
            plan.files += [entry] if changes else []
            if left:
                plan.remaining.add(Remaining(entry.path, left))
    plan.remaining.update(in_own_files(versions, editor), in_git(versions, editor))
    today = {each.path for each in plan.remaining if each.reason is Left.OWN_FILE}
    plan.remaining -= {Remaining(path, Left.OWN_FILE_IN_MOMENTS) for path in today}
    plan.remaining.update(_in_store(versions.project, editor))
    stale = read_scrubs(store).stale_copies
    for copy in store.record().copies:
        if plan.moments or plan.files or copy.destination in stale:
            plan.remaining.add(Remaining(copy.destination, Left.COPY))
    return plan


def _in_store(project: Project, editor: Editor) -> Iterator[Remaining]:
    """Look at the packs, and name the damaged snapshots that were set aside."""
    store = project.store
    for path in store.folder.glob("*.damaged*"):
        yield Remaining(str(path), Left.UNREADABLE)
    for path in filter(os.path.isfile, store.packs.glob("*")):
        if path.suffix == ".age":
            yield Remaining(str(path), Left.NO_KEY)
            continue
        with path.open("rb") as file:
            pack = Version(Entry(path.name, size=path.stat().st_size), blocks_of(file))
            if left := editor.left_in_container(pack):
                yield Remaining(str(path), Left.PACK if left is Left.CONTAINER else left)


def _plan_side_copies(plan: ScrubPlan, editor: Editor) -> None:
    every = [part.scrubber.versions for part in plan.projects]
    entries = [entry for versions in every for entry in versions.files_on_disk()]
    seen = {os.path.realpath(entry.disk or "") for entry in entries}
    paths = [entry.path for entry in entries]
    paths += [each.finding.path for secret in plan.secrets for each in secret.sightings.values()]
    parsed = filter(None, map(agent_path, paths))
    conversations = {path.conversation for path in parsed if path.is_conversation}
    profiles = {
        profile.place: profile
        for versions in every
        for profile in home_root(versions.project).profiles.values()
    }
    for profile in profiles.values():
        for disk, protected in side_files(profile, conversations):
            if os.path.realpath(disk) in seen:
                continue
            seen.add(os.path.realpath(disk))
            entry = Entry(os.path.basename(disk), disk=disk)
            changes, left = look_at(entry, editor, every[0])
            if protected and (changes or left):
                left = protected
            elif changes:
                plan.side_copies.append(entry)
            if left:
                plan.elsewhere.add(Remaining(disk, left))
