"""Draft additions to ignore files and manifests, leaving every other byte as it was."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from friendpack import text
from friendpack.context import CONTEXT_FOLDER
from friendpack.settings import jsonc

ANY_DEPTH = f"**/{CONTEXT_FOLDER}"


class Hindrance(StrEnum):
    TOML_LAYOUT = "toml-layout"
    NOT_A_LIST = "not-a-list"
    UTF_16 = "utf-16"
    NOT_PLAIN = "not-plain"


class Obstacle(NamedTuple):
    """Why an exclusion cannot be written to a file."""

    hindrance: Hindrance
    path: Path
    key: str = ""
    items: Sequence[str] = ()
    """What would have been added under `key`."""


class CannotEditError(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle


class Addition(NamedTuple):
    """A line of an ignore file or, with `key`, an item of a manifest's list."""

    item: str
    key: str | None = None
    table: str | None = None


@dataclass
class Edit:
    path: Path
    before: bytes | None
    """None for a new file."""
    after: bytes
    added: list[Addition] = field(default_factory=list)


class Drafts:
    """Edits that are not written yet. Two routes may add to one file."""

    def __init__(self) -> None:
        self.edits: dict[Path, Edit] = {}

    def add_lines(self, path: Path, lines: Sequence[str], reopens: str = "!") -> None:
        """Append each line unless it is there, with no line after it that matches `reopens`."""
        content = self._read(path)
        if re.search("[\udc80-\udcff]", content):
            # The tool wants UTF-8, which would spoil a Shift_JIS file. Wildcards suit both.
            lines = [re.sub(r"\*?[^\0-\x7f]+\*?", "*", line) for line in lines]
        body = text.without_bom(content)
        in_force: set[str] = set()
        for line in map(str.strip, body.split("\n")):
            if re.match(reopens, line):
                in_force.clear()
            else:
                in_force.add(line)
        new = [line for line in dict.fromkeys(lines) if line not in in_force]
        if not new:
            return
        newline = text.line_end(content)
        if body and not body.endswith("\n"):
            content += newline
        content += "".join(line + newline for line in new)
        self._write(path, content, [Addition(line) for line in new])

    def add_to_toml(self, path: Path, table: str, key: str, items: Sequence[str]) -> None:
        from friendpack.settings.edit import with_items

        try:
            after, new = with_items(self._read(path), table, key, items)
        except ValueError as error:
            obstacle = Obstacle(Hindrance.TOML_LAYOUT, path, f"{table}.{key}", items)
            raise CannotEditError(obstacle) from error
        if new:
            self._write(path, after, [Addition(item, key, table) for item in new])

    def add_to_json(self, path: Path, key: str, items: Sequence[str]) -> None:
        """Put the items last in the list that the top object has under `key`."""
        content = self._read(path)
        body = text.without_bom(content)
        try:
            present = jsonc.parse(body).get(key)
        except ValueError:
            present = None
        if not isinstance(present, list) or not present:
            raise CannotEditError(Obstacle(Hindrance.NOT_A_LIST, path, key))
        # A `!` item counts only if no item after it takes files again.
        taking = (at for at, item in enumerate(present) if not str(item).startswith("!"))
        in_force = present[max(taking, default=0) :]
        new = [item for item in dict.fromkeys(items) if item not in in_force]
        if new:
            after = content.removesuffix(body) + jsonc.extended(body, [key], new)
            self._write(path, after, [Addition(item, key) for item in new])

    def _read(self, path: Path) -> str:
        data = self.edits[path].after if path in self.edits else current_bytes(path) or b""
        if text.has_utf16_bom(data) or b"\0" in data:
            raise CannotEditError(Obstacle(Hindrance.UTF_16, path))
        return data.decode("utf-8", "surrogateescape")

    def _write(self, path: Path, content: str, added: Sequence[Addition]) -> None:
        edit = self.edits.setdefault(path, Edit(path, current_bytes(path), b""))
        edit.after = content.encode("utf-8", "surrogateescape")
        edit.added += added


def current_bytes(path: Path) -> bytes | None:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        # Git does not read a linked .gitignore, and other projects may share the link's target.
        raise CannotEditError(Obstacle(Hindrance.NOT_PLAIN, path))
    return path.read_bytes() if path.exists() else None


def is_friend(holder: str) -> bool:
    """Tell a `.friend` folder, whose one line for any depth also covers future nested projects."""
    return holder.rpartition("/")[2] == CONTEXT_FOLDER


def literal(path: str) -> str:
    """Write a pattern for one path. Each dialect quotes in its own way, but all have `?`."""
    return re.sub(r"[\0-\x1f\\{}\[\]*?\udc80-\udcff]| $", "?", path)


def ignore_lines(holders: Sequence[str]) -> list[str]:
    """Write lines in .gitignore's syntax.

    None ends in a slash: with one, git misses a link and pnpm a nested folder.
    """
    return [CONTEXT_FOLDER if is_friend(holder) else "/" + literal(holder) for holder in holders]


def globs(holders: Sequence[str]) -> list[str]:
    return [ANY_DEPTH if is_friend(holder) else literal(holder) for holder in holders]
