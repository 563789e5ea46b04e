"""The `setup` verb: hook the agents that are here, and save the projects that they worked in."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from friendpack.agents.install import SettingsEdit, agents_here, apply_edits, plan_install
from friendpack.archive.manifest import Cause, Occasion
from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.entry import Progress
from friendpack.errors import FriendpackError, explain
from friendpack.keep.checkpoint.plan import plan_checkpoint
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.project.agents_projects import agents_projects
from friendpack.project.find import declared_project, find_project, project_at
from friendpack.project.user_wide import has_user_wide_files, user_wide_project
from friendpack.review.gate import Warnings
from friendpack.settings.read import user_folder
from friendpack.store.places import store_home


@dataclass
class ProjectSetup:
    root: Path
    is_new: bool = False
    """It had no checkpoint."""
    size: int = 0
    """The bytes of its files before compression, if it is new."""
    checkpoint: int | None = None
    """The number of the checkpoint that holds it, once there is one."""
    unread: int = 0
    """How many files that checkpoint lacks."""
    error: FriendpackError | None = None


@dataclass
class Setup:
    """The plan, which carrying it out fills in."""

    store: Path
    edits: list[SettingsEdit] = field(default_factory=list)
    hook_errors: dict[str, FriendpackError] = field(default_factory=dict)
    """Why an agent's settings cannot take the hook, by the agent's name."""
    projects: list[ProjectSetup] = field(default_factory=list)
    git_hooks: list[Path] = field(default_factory=list)
    """The repositories that had git's hooks, and need them written again."""
    git_errors: dict[Path, FriendpackError] = field(default_factory=dict)

    @property
    def new_projects(self) -> list[ProjectSetup]:
        return [project for project in self.projects if project.is_new]

    @property
    def size(self) -> int:
        return sum(project.size for project in self.projects)

    @property
    def has_changes(self) -> bool:
        return bool(self.new_projects or self.git_hooks) or any(edit.changed for edit in self.edits)

    @property
    def is_whole(self) -> bool:
        has_gaps = any(project.error or project.unread for project in self.projects)
        return not (self.hook_errors or self.git_errors or has_gaps)


class GitHooks(NamedTuple):
    """The part of `share` that this verb needs, and may not import."""

    broken_among: Callable[[Iterable[Path]], list[Path]]
    install: Callable[[Path], object]


def set_up(
    start: Path,
    git_hooks: GitHooks,
    ask: Ask[Setup],
    ask_warnings: Ask[Warnings],
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> Setup:
    """One agent or project that fails costs no other.

    Projects that have checkpoints get another if they changed while no hook was watching.
    """
    setup = _plan(start, track)
    setup.git_hooks = git_hooks.broken_among(project.root for project in setup.projects)
    if dry_run:
        return setup
    if setup.has_changes:
        require_yes(ask, setup)
    for edit in list(setup.edits):
        try:
            apply_edits([edit], remove=False)
        except (FriendpackError, OSError) as error:
            setup.edits.remove(edit)
            setup.hook_errors[edit.agent.name] = _explained(error)
    for repository in list(setup.git_hooks):
        try:
            git_hooks.install(repository)
        except (FriendpackError, OSError) as error:
            setup.git_hooks.remove(repository)
            setup.git_errors[repository] = _explained(error)
    with track(Step.SAVING, setup.size or None) as advance:
        for project in setup.projects:
            if not project.error:
                _save(project, ask_warnings, advance)
    return setup


def _plan(start: Path, track: Track) -> Setup:
    setup = Setup(store_home(user_wide_project().settings))
    for agent in agents_here():
        try:
            setup.edits += plan_install(agent)
        except (FriendpackError, OSError) as error:
            setup.hook_errors[agent.name] = _explained(error)
    with track(Step.READING, None) as advance:
        for root in _roots(start):
            setup.projects.append(project := _plan_project(root))
            advance(project.size)
    return setup


def _roots(start: Path) -> list[Path]:
    roots = set(agents_projects())
    try:
        if current := declared_project(start):
            roots.add(current.root)
    except FriendpackError:
        roots.add(start.resolve())  # Planning it says what is wrong.
    user_wide = user_wide_project()
    return sorted(roots) + ([user_wide.root] if has_user_wide_files(user_wide) else [])


def _plan_project(root: Path) -> ProjectSetup:
    try:
        # Finding a project also gives it the moments that it had before a move.
        project = user_wide_project() if root == user_folder().resolve() else find_project(root)
        if project.store.own_checkpoints():
            return ProjectSetup(project.root)
        size = sum(entry.size for entry in plan_checkpoint(project).entries)
    except (FriendpackError, OSError) as error:
        return ProjectSetup(root, error=_explained(error))
    return ProjectSetup(project.root, is_new=True, size=size)


def _save(project: ProjectSetup, ask: Ask[Warnings], advance: Progress) -> None:
    """Move the one bar by the project's planned size, however much is really read."""
    remaining = project.size

    def advance_within(byte_count: int) -> None:
        nonlocal remaining
        advance(min(byte_count, remaining))
        remaining = max(remaining - byte_count, 0)

    def track(step: Step, total: int | None) -> AbstractContextManager[Progress]:
        return nullcontext(advance_within)

    try:
        result = take_checkpoint(project_at(project.root), ask, Occasion(Cause.SETUP), track=track)
        project.checkpoint = result.checkpoint.number if result.checkpoint else None
        project.unread = len(result.unread)
    except (FriendpackError, OSError) as error:
        project.error = _explained(error)
    advance(remaining)


def _explained(error: FriendpackError | OSError) -> FriendpackError:
    return explain(error) if isinstance(error, OSError) else error
