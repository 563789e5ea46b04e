"""A project's known values: what its own credential files hold, and who its user is."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path

from friendpack.entry import open_file
from friendpack.errors import FriendpackError
from friendpack.policy.exceptions import exception_for, in_force
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.scan.known_values import secrets_in, spelt_out
from friendpack.scan.location import Location
from friendpack.scan.match.known import Known
from friendpack.scan.match.rules import Rules, load_rules, may_name_credentials
from friendpack.scan.match.stream import Hit, is_credential_file
from friendpack.settings.read import Audience
from friendpack.sources.regenerable import is_regenerable
from friendpack.system.programs import run

MOST_NAMES = 10_000
"""The search for credential files ends after this many names, the nearest to the root first."""
MOST_NAMES_IN_A_HOOK = 1000
MOST_VALUES = 500

_MOST_IN_A_FOLDER = 1000
"""A folder with more is one of data, and must not use up the search."""
_LARGEST_FILE = 256 << 10


def rules_of(project: Project) -> Rules:
    """The bundled rules, the user's rules and terms, and the project's known values."""
    return load_rules(project.settings).knowing(known_values(project))


def known_values(project: Project, pieces: Collection[bytes] | None = None) -> list[Known]:
    """Read the secrets in the project's credential files, less those that may be published.

    With `pieces`, the search is a hook's: it is short, and judges only files that hold one of them.
    """
    by_value: dict[bytes, list[Known]] = {}
    for path, hit in islice(_secrets(project, pieces), MOST_VALUES):
        by_value.setdefault(hit.value, spelt_out(hit, path))
    return [known for spellings in by_value.values() for known in spellings]


def _secrets(project: Project, pieces: Collection[bytes] | None) -> Iterator[tuple[str, Hit]]:
    rules = load_rules()
    exceptions = in_force(project.settings.allow, Audience.PUBLISH, date.today())
    most_names = MOST_NAMES if pieces is None else MOST_NAMES_IN_A_HOOK
    for path in _credential_files(project, rules, most_names):
        data = _read(project.root / path)
        if pieces is not None and not any(piece in data for piece in pieces):
            continue
        here = Location.of(path, project.prefix, None, personal=False)
        for hit in secrets_in(data, here.name, rules):
            if not exception_for(here.found(hit, hit.line), exceptions):
                yield path, hit
    # A build in a temporary folder goes by the project that it was started from.
    if project.start and not project.is_global and not project.start.is_relative_to(project.root):
        yield from _secrets(find_project(project.start), pieces)


def git_user(project: Project) -> str | None:
    """Give the name under which git would commit here, if it has one."""
    with suppress(FriendpackError, OSError):
        said = run("git", ["config", "--get", "user.name"], folder=project.root)
        return said.stdout.decode(errors="replace").strip() or None
    return None


def _credential_files(project: Project, rules: Rules, most_names: int) -> Iterator[str]:
    """Search breadth first, whatever git or .friendpackignore say, from the user's folder too."""
    if Path.home().resolve().is_relative_to(project.root):
        return  # A folder that holds the home folder has other people's credentials.
    waiting = deque(["", *_way_to_start(project)])
    seen = set(waiting)
    names_left = most_names
    while waiting and names_left > 0:
        folder = waiting.popleft()
        disk = os.path.join(project.root, folder)
        children = _children(disk, _MOST_IN_A_FOLDER if folder else MOST_NAMES)
        if folder and is_regenerable(folder.rstrip("/"), disk.rstrip("/"), children):
            continue
        names_left -= len(children) + 1
        for child in children:
            path = folder + child.name
            if may_name_credentials(child.name) and os.path.isfile(child):
                if is_credential_file(path, rules):
                    yield path
            elif child.name != ".git" and _is_folder(child) and f"{path}/" not in seen:
                waiting.append(f"{path}/")


def _way_to_start(project: Project) -> list[str]:
    if not project.start or not project.start.is_relative_to(project.root):
        return []
    parts = project.start.relative_to(project.root).parts
    return ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts) + 1)]


def _children(disk: str, most: int) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(disk) as children:
        return sorted(islice(children, most), key=lambda child: child.name)
    return []


def _is_folder(child: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        return child.is_dir(follow_symlinks=False)
    return False


def _read(path: Path) -> bytes:
    """A `.env` is often a link to one that several work trees share."""
    with suppress(OSError), open_file(os.path.realpath(path)) as file:
        return file.read(_LARGEST_FILE)
    return b""
