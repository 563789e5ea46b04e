"""The word that a command substitution would make, where that can be told without running it."""

import os
from collections.abc import Sequence
from pathlib import Path

from friendpack.routes.arguments import names
from friendpack.routes.transfer import UNSEEN, matching, substitution

_SAYS_NOTHING_PRIVATE = names("date uname hostname whoami wc")
# Commit messages are audited when they are pushed.
_GIT_SAYS_NOTHING_PRIVATE = names("branch describe log rev-list rev-parse shortlog tag")
_PASS_ALL_ON = names("cat base64 Get-Content")
_FILTERS = names("awk cut grep head jq sed sort tail tr uniq")


def output_word(lines: Sequence[Sequence[str]], text: str | None, folder: Path) -> str:
    """`lines` holds the words of each command in it, and `text` is its here-document."""
    if lines and list(lines[-1]) == ["pwd"]:
        return os.path.normpath(folder)
    if len(lines) == 1 and lines[0][0] == "dirname":
        return os.path.dirname(lines[0][-1]) or "."
    if len(lines) == 1 and lines[0][0] == "echo":
        return " ".join(lines[0][1:])
    if text is not None and lines and list(lines[0]) == ["cat"]:
        return text.removesuffix("\n")
    is_whole = all(words[0] in _PASS_ALL_ON for words in lines)
    parts = [_output(words, folder, is_whole=is_whole) for words in lines]
    return "".join(parts) or UNSEEN


def _output(words: Sequence[str], folder: Path, *, is_whole: bool) -> str:
    program, *rest = words
    shows_changes = not {"-p", "--patch"}.isdisjoint(rest)
    is_plain_git = program == "git" and rest[:1] and rest[0] in _GIT_SAYS_NOTHING_PRIVATE
    if program in _SAYS_NOTHING_PRIVATE or (is_plain_git and not shows_changes):
        return substitution(None)
    operands = [word for word in rest if not word.startswith("-") and not word.isdigit()]
    if program not in _PASS_ALL_ON | _FILTERS or UNSEEN in "".join(operands):
        return UNSEEN
    paths = [path for word in operands for path in matching(word, folder)]
    if program in _FILTERS:
        paths = list(filter(os.path.exists, paths))  # The others are patterns.
    return "".join(substitution(path, is_whole) for path in paths)
