"""What a command would send, as far as its command line says."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from friendpack.errors import FriendpackError
from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Passage
from friendpack.settings.read import Audience, Route


class Sent(NamedTuple):
    """A file or folder that a command is given."""

    path: Path
    excludes: Sequence[str] = ()
    """What the command leaves out of a folder, in .gitignore's syntax."""


class Package(NamedTuple):
    """A folder from which a packager chooses the files."""

    folder: Path
    route: Route
    tool: str | None = None
    dockerfile: Path | None = None
    runs_scripts: bool = True


class Push(NamedTuple):
    folder: Path
    remote: str
    urls: Sequence[str]
    revisions: Sequence[str]


class Unknown(NamedTuple):
    """Something that would leave, and cannot be seen beforehand."""

    reason: str
    remedy: str


WHICH_PACKAGES = Unknown(
    "the packages that it would publish are not known",
    "Guard the command in each package's own folder.",
)


@dataclass(frozen=True)
class Transfer:
    command: str
    """The program and its verb, such as `npm publish`. No argument, which might be a password."""
    audience: Audience = Audience.SHARE
    files: Sequence[Sent] = ()
    packages: Sequence[Package] = ()
    push: Push | None = None
    unknown: Unknown | None = None
    follow_links: bool = False
    destination: str | None = None
    passage: Passage = Passage.COPY

    def run_in(self, folder: Path) -> "Transfer":
        """The same, with its relative paths starting from this folder."""
        destination = self.destination
        if destination and remote_name(destination) is None:
            destination = os.path.join(folder, destination)
        return replace(
            self,
            files=[one._replace(path=folder / one.path) for one in self.files],
            packages=[one._replace(folder=folder / one.folder) for one in self.packages],
            destination=destination,
        )


def matching(pattern: str, folder: Path = Path()) -> list[Path]:
    """The file of that name or else, as no shell may have expanded it, the pattern's matches."""
    if os.path.lexists(folder / pattern):
        return [folder / pattern]
    if found := glob.glob(pattern, root_dir=folder, recursive=True):
        return [folder / name for name in sorted(found)]
    # The word is not repeated: it could be the value of an unknown option, such as a password.
    raise FriendpackError(
        "a file that the command would send does not exist",
        "Check the spelling, or build it first. Write an unusual option as --option=value.",
    )
