"""Read a .dockerignore, and the patterns of COPY and ADD, as a builder does."""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

from friendpack.entry import ancestors
from friendpack.language import _
from friendpack.routes.route import CannotCheckError
from friendpack.text import without_bom

_TOKEN = re.compile(r"\*\*/?|\[\^?(?:\\.|[^\]\\])+\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**": ".*", "**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


class DockerIgnore:
    """The lines of a .dockerignore, which look like git's and mean something else."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules: list[tuple[re.Pattern[str], bool]] = []
        """Each pattern in the file's order, and whether it drops what it matches."""
        self._exceptions: list[str] = []
        """Each `!` pattern, up to its first wildcard."""
        self._matched_by_folder: dict[str, list[bool]] = {}
        for written in lines:
            line = without_bom(written)
            if line.startswith("#") or not line.strip():
                continue
            line = line.strip()
            pattern = cleaned(line.removeprefix("!").strip())
            self._rules.append((compiled(pattern), not line.startswith("!")))
            if line.startswith("!"):
                self._exceptions.append(re.split(r"[*?\[\\]", pattern)[0])

    def ignores(self, path: str) -> bool:
        if not self._last_match_drops(path):
            return False
        return not self._exceptions or self._while_walking(path)[0]

    def prunes(self, folder: str) -> bool:
        """Tell whether nothing below a folder can be sent. An exception can bring files back."""
        below = folder + "/"
        for start in self._exceptions:
            if below.startswith(start) or start.startswith(below):
                return False
        return self.ignores(folder)

    def _last_match_drops(self, path: str) -> bool:
        paths = [path, *ancestors(path)]
        for pattern, drops in reversed(self._rules):
            if any(map(pattern.fullmatch, paths)):
                return drops
        return False

    def _while_walking(self, path: str) -> tuple[bool, list[bool]]:
        """Return whether a builder drops the path on its way down, and which lines matched.

        It does not try a line that would change nothing for a folder, so that line does not count
        for the files in it either.
        """
        folder = path.rpartition("/")[0]
        if folder and folder not in self._matched_by_folder:
            self._matched_by_folder[folder] = self._while_walking(folder)[1]
        is_dropped, matched = False, []
        for number, (pattern, drops) in enumerate(self._rules):
            if folder and self._matched_by_folder[folder][number]:
                matches = True
            else:
                matches = drops != is_dropped and bool(pattern.fullmatch(path))
            matched.append(matches)
            if matches:
                is_dropped = drops
        return is_dropped, matched


def cleaned(pattern: str) -> str:
    return posixpath.normpath(pattern.replace(os.sep, "/")).lstrip("/") or "."


def compiled(pattern: str) -> re.Pattern[str]:
    tokens = _TOKEN.findall(pattern)
    pieces = []
    for number, token in enumerate(tokens, 1):
        is_last = number == len(tokens)
        starts_plain_suffix = number == 1 and "*" not in pattern[2:]
        if token == "**" and not is_last and not starts_plain_suffix:
            pieces.append(_WILDCARDS["**/"])
        elif token in _WILDCARDS:
            pieces.append(_WILDCARDS[token])
        elif token.startswith("["):
            pieces.append(token)
        else:
            pieces.append(re.escape(token[-1]))
    # Alone, either is a class or an escape that was never finished.
    if "[" not in tokens and "\\" not in tokens:
        with suppress(re.error):
            return re.compile("".join(pieces), re.DOTALL)
    raise CannotCheckError(_("Docker would refuse the pattern `{pattern}`").format(pattern=pattern))
