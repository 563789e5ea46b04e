"""What a command would send, as far as its command line says."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Passage
from friendpack.routes.causes import Doubt, Unknown
from friendpack.settings.read import Audience, Route

UNSEEN = "\ufffc"
"""In a word of a command line, a part that only the running shell would know."""
_SUBSTITUTED = re.compile(f"{UNSEEN}\ufff9([*?]?)([^\ufffb]*)\ufffb")


class Text(NamedTuple):
    """A text on the command line that is sent."""

    word: str
    name: str | None
    """What to call it in a question about an UNSEEN part. With none, the typed part is enough."""


class Sent(NamedTuple):
    """A file or folder that a command is given."""

    path: Path
    excludes: Sequence[str] = ()
    """What the command leaves out of a folder, in .gitignore's syntax."""
    only: Sequence[str] | None = None
    """The files in the folder that the program itself says it would send."""


class Package(NamedTuple):
    """A folder from which a packager chooses the files."""

    folder: Path
    route: Route
    tool: str | None = None
    dockerfile: Path | None = None
    runs_scripts: bool = True
    ignore_file: Path | None = None
    only_copied: bool = False
    """Of a build context, only what the Dockerfile copies into the image counts."""


class Push(NamedTuple):
    folder: Path
    remote: str
    urls: Sequence[str]
    revisions: Sequence[str]
    audience: Audience | None = None


@dataclass(frozen=True)
class Transfer:
    command: str
    """The program and its verb, such as `npm publish`. No argument, which might be a password."""
    audience: Audience = Audience.SHARE
    files: Sequence[Sent] = ()
    packages: Sequence[Package] = ()
    pushes: Sequence[Push] = ()
    unknown: Unknown | None = None
    follow_links: bool = False
    destination: str | None = None
    passage: Passage = Passage.COPY
    wider: Doubt | None = None
    """What was not understood, for which this holds all that the command could send."""
    whole: Sequence[Path] = ()
    """Folders of which anything could be sent, history included."""
    piped: bool = False
    """It sends its standard input."""
    texts: Sequence[Text] = ()
    histories: Sequence[Path] = ()
    """Repositories of which every commit becomes public."""
    builds_image: bool = False
    is_rough: bool = False
    """It may send less than is listed."""
    is_to_git_host: bool = False

    def run_in(self, folder: Path) -> "Transfer":
        """Return the same transfer, with its relative paths starting from this folder."""
        destination = self.destination
        if destination and remote_name(destination) is None:
            destination = os.path.join(folder, destination)
        return replace(
            self,
            files=[sent._replace(path=folder / sent.path) for sent in self.files],
            packages=[
                package._replace(folder=folder / package.folder) for package in self.packages
            ],
            destination=destination,
        )


def matching(pattern: str, folder: Path = Path()) -> list[Path]:
    """Find the file of that name or else, as no shell may have expanded it, the matches.

    With none, give the name as it stands: an earlier step may still make the file.
    """
    if os.path.lexists(folder / pattern) or UNSEEN in pattern:
        return [folder / pattern]
    matches = glob.glob(pattern, root_dir=folder, recursive=True)
    return [folder / name for name in sorted(matches) or [pattern]]


def require_present(transfer: Transfer) -> None:
    paths = [sent.path for sent in transfer.files] + [each.folder for each in transfer.packages]
    if not all(map(os.path.lexists, paths)):
        # The word is not repeated: it could be the value of an unknown option, such as a password.
        raise FriendpackError(
            _("a file that the command would send does not exist"),
            _("Check the spelling, or build it first. Write an unusual option as --option=value."),
        )


def substitution(path: Path | None, is_whole: bool = True) -> str:
    """Stand, in a word, for a file's text or a part of it. With no path, for nothing private."""
    kind = "*" if is_whole else "?"
    return f"{UNSEEN}\ufff9{kind}{path}\ufffb" if path else f"{UNSEEN}\ufff9\ufffb"


def substituted_files(word: str) -> tuple[str, list[tuple[Path, bool]]]:
    """Take each `substitution` out of a word, and give its file and whether that goes whole."""
    files = [(Path(path), kind == "*") for kind, path in _SUBSTITUTED.findall(word) if path]
    return _SUBSTITUTED.sub(" ", word), files


def widened(transfer: Transfer, doubt: Doubt | None, *folders: Path) -> Transfer:
    """If there is a doubt, take it that anything in these folders could be sent."""
    if doubt is None:
        return transfer
    return replace(transfer, wider=doubt, whole=[*transfer.whole, *folders])
