"""Match paths against the lines of an ignore file, as git does."""

import re
from collections.abc import Iterable

from friendpack.entry import ancestors
from friendpack.text import nfc


class Patterns:
    """Lines in .gitignore's syntax. Paths are relative to the folder that the lines are for."""

    def __init__(self, lines: Iterable[str], *, ignore_case: bool = False) -> None:
        self.malformed: list[str] = []
        """The lines that match nothing because they make no sense. Git passes over them."""
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in lines:
            try:
                self._add(nfc(line), re.DOTALL | (re.IGNORECASE if ignore_case else 0))
            except (ValueError, re.error):
                self.malformed.append(line)
        self._rules.reverse()

    def _add(self, line: str, flags: int) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        if not line.endswith("\\ "):
            line = line.rstrip(" ")
        folders_only = line.endswith("/")
        if folders_only:
            line = line[:-1]
        regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
        if isinstance(regex, str) and ignores is not None:
            # pathspec's expressions also match what lies below a match. Git decides entry by entry.
            exact = regex.replace("(?:(?P<ps_d>/)|$)", "").removesuffix("$")
            if not regex.endswith("$)") and not regex.endswith("$"):
                exact += ".*" if regex == "." else ".+"
            self._rules.append((re.compile(exact, flags), ignores, folders_only))

    def __bool__(self) -> bool:
        return bool(self._rules)

    def decide(self, path: str, is_dir: bool) -> bool | None:
        """What the last line matching this very entry says, or None if no line does."""
        path = nfc(path)
        for regex, ignores, folders_only in self._rules:
            if (is_dir or not folders_only) and regex.fullmatch(path):
                return ignores
        return None

    def ignores(self, path: str, is_dir: bool = False) -> bool:
        """Whether the entry, or a folder above it, is ignored."""
        return bool(self._rules) and (
            any(self.decide(folder, True) for folder in ancestors(path))
            or bool(self.decide(path, is_dir))
        )
