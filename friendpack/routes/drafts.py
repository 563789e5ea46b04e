"""Draft additions to ignore files and manifests, leaving every other byte as it was."""

import codecs
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from friendpack import text
from friendpack.context import CONTEXT_FOLDER

ANY_DEPTH = f"**/{CONTEXT_FOLDER}"

_BLANKS = re.compile(r"[\s,:]*")


class CannotEditError(Exception):
    """The argument says why, and what to do by hand."""


@dataclass
class Edit:
    path: Path
    before: bytes | None
    """None for a new file."""
    after: bytes
    added: list[str] = field(default_factory=list)
    """What is added, as it is shown."""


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
        holding: set[str] = set()
        for line in map(str.strip, content.removeprefix("\ufeff").split("\n")):
            holding = set() if re.match(reopens, line) else holding | ({line} & set(lines))
        if new := [line for line in dict.fromkeys(lines) if line not in holding]:
            end = text.line_end(content)
            start = end if content.removeprefix("\ufeff") and not content.endswith("\n") else ""
            self._write(path, content + start + "".join(line + end for line in new), new)

    def add_to_toml(self, path: Path, table: str, key: str, items: Sequence[str]) -> None:
        from friendpack.settings.edit import with_items

        try:
            after, new = with_items(self._read(path), table, key, items)
        except ValueError as error:
            wanted = text.series(map(_quoted, items))
            raise CannotEditError(
                f"add {wanted} to `{table}.{key}` in {path.name} by hand"
            ) from error
        if new:
            self._write(path, after, [f"{_quoted(item)} in `{key}` of [{table}]" for item in new])

    def add_to_json(self, path: Path, key: str, items: Sequence[str]) -> None:
        """Put the items last in the list that the top object has under `key`."""
        content = self._read(path)
        present, start, end = _json_member(content, key)
        if not isinstance(present, list) or not present:
            raise CannotEditError(f"`{key}` in {path.name} is not a list of paths")
        last_taken = max((at for at, one in enumerate(present) if str(one)[:1] != "!"), default=0)
        if new := [item for item in dict.fromkeys(items) if item not in present[last_taken:]]:
            inside = content[start + 1 : end - 1]
            gap = inside[: len(inside) - len(inside.lstrip())] or " "
            cut = start + 1 + len(inside.rstrip())
            after = content[:cut] + "".join(f",{gap}{_quoted(one)}" for one in new) + content[cut:]
            self._write(path, after, [f"{_quoted(item)} in `{key}`" for item in new])

    def _read(self, path: Path) -> str:
        data = self.edits[path].after if path in self.edits else current_bytes(path) or b""
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
            raise CannotEditError(
                f"{path.name} is UTF-16, which the tool cannot read; save it as UTF-8"
            )
        return data.decode("utf-8", "surrogateescape")

    def _write(self, path: Path, content: str, added: Sequence[str]) -> None:
        edit = self.edits.setdefault(path, Edit(path, current_bytes(path), b""))
        edit.after = content.encode("utf-8", "surrogateescape")
        edit.added += added


def current_bytes(path: Path) -> bytes | None:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        # Git does not read a linked .gitignore, and other projects may share the link's target.
        raise CannotEditError(f"{path.name} is not a plain file; add the exclusion by hand")
    return path.read_bytes() if path.exists() else None


def _quoted(item: str) -> str:
    return json.dumps(item, ensure_ascii=False)


def _json_member(content: str, key: str) -> tuple[object, int, int]:
    """The value of the top object's `key`, and where it starts and ends."""

    def read(after: int) -> tuple[object, int, int]:
        blanks = _BLANKS.match(content, after)
        start = blanks.end() if blanks else after
        value, end = json.JSONDecoder().raw_decode(content, start)
        return value, start, end

    found: tuple[object, int, int] = (None, 0, 0)
    position = content.find("{") + 1
    try:
        while True:
            name, _, position = read(position)
            member = read(position)
            found, position = member if name == key else found, member[2]
    except ValueError:
        return found


def is_friend(holder: str) -> bool:
    """One line for any depth also covers the nested projects of the future."""
    return holder.rpartition("/")[2] == CONTEXT_FOLDER


def literal(path: str) -> str:
    """A pattern for one path. Each dialect quotes in its own way, but all have `?`."""
    return re.sub(r"[\0-\x1f\\{}\[\]*?\udc80-\udcff]| $", "?", path)


def ignore_lines(holders: Sequence[str]) -> list[str]:
    """No slash at the end: with one, git misses a link and pnpm a nested folder."""
    return [CONTEXT_FOLDER if is_friend(one) else "/" + literal(one) for one in holders]


def globs(holders: Sequence[str]) -> list[str]:
    return [ANY_DEPTH if is_friend(one) else literal(one) for one in holders]
