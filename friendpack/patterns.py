"""Match paths against the lines of an ignore file, as git does."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from friendpack.entry import ancestors
from friendpack.text import nfc


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    """False for a line that starts with `!`."""
    folders_only: bool


class Patterns:
    """Lines in .gitignore's syntax. Paths are relative to the folder that the lines are for."""

    def __init__(self, lines: Iterable[str], *, ignore_case: bool = False) -> None:
        self.malformed: list[str] = []
        """The lines that match nothing because they make no sense. Git passes over them."""
        self._rules: list[_Rule] = []
        """The last line's rule comes first, since it overrides the others."""
        flags = re.DOTALL | re.IGNORECASE if ignore_case else re.DOTALL
        for line in lines:
            try:
                if rule := _parse(nfc(line), flags):
                    self._rules.append(rule)
            except (ValueError, re.error):
                self.malformed.append(line)
        self._rules.reverse()

    def __bool__(self) -> bool:
        return bool(self._rules)

    def decide(self, path: str, is_dir: bool) -> bool | None:
        """Tell whether the last line that matches this very entry ignores it. None if none does."""
        path = nfc(path)
        for regex, ignores, folders_only in self._rules:
            if (is_dir or not folders_only) and regex.fullmatch(path):
                return ignores
        return None

    def ignores(self, path: str, is_dir: bool = False) -> bool:
        """Tell whether the entry, or a folder above it, is ignored."""
        if not self._rules:
            return False
        if any(self.decide(folder, is_dir=True) for folder in ancestors(path)):
            return True
        return bool(self.decide(path, is_dir))


def _parse(line: str, flags: int) -> _Rule | None:
    """Make a rule of one line. A comment or a blank line makes none."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if not line.endswith("\\ "):
        line = line.rstrip(" ")
    regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(line.removesuffix("/"))
    if not isinstance(regex, str) or ignores is None:
        return None
    # pathspec's expressions also match what lies below a match. Git decides entry by entry.
    exact = regex.replace("(?:(?P<ps_d>/)|$)", "").removesuffix("$")
    if not regex.endswith(("$)", "$")):
        exact += ".*" if regex == "." else ".+"
    return _Rule(re.compile(exact, flags), ignores, folders_only=line.endswith("/"))
