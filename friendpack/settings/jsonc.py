"""Change JSON with comments as text, so that every other byte stays as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from friendpack.language import _
from friendpack.text import line_end

_TOKEN = re.compile(
    r'\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[][{}:,]|[^][{}:,\s"/]+|.)', re.DOTALL
)

_Keys = Sequence[str | int]


@dataclass
class _Node:
    start: int
    """Where its key starts or, if it has none, its value."""
    end: int = 0
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    opening: int = 0
    """Where its value starts."""
    comma: int | None = None
    """Where the comma after it is."""


def parse(content: str) -> Any:
    """Read JSON that may have comments. Raise ValueError if it is anything else."""

    def blank(token: re.Match[str]) -> str:
        return token[1] or re.sub(r"[^\n]", " ", token[0])

    try:
        return json.loads(_TOKEN.sub(blank, content))
    except RecursionError as error:
        raise ValueError(_("it is nested too deeply")) from error


def appended(content: str, keys: _Keys, key: str | None, value: object) -> str:
    """Add `value`, on lines of its own, at the end of the list or object that `keys` lead to.

    `key` is its name in an object, and None in a list.
    """
    holder = _find(content, keys)
    newline, indent = line_end(content), _indent_of(content)
    written = json.dumps(value, indent=indent, ensure_ascii=False)
    if key:
        written = f"{json.dumps(key)}: {written}"
    line_start = newline + indent * (len(keys) + 1)
    written = line_start + written.replace("\n", line_start)
    if holder.children:
        at = _end_of_last_child(holder)
        return f"{content[:at]},{written}{content[at:]}"
    inside = content[holder.opening + 1 : holder.end - 1]
    if "\n" not in inside:
        inside = newline + indent * len(keys) + inside.strip()
    return content[: holder.opening + 1] + written + inside + content[holder.end - 1 :]


def extended(content: str, keys: _Keys, items: Sequence[str]) -> str:
    """Add `items` to the list that `keys` lead to, spaced like the first item that it has."""
    holder = _find(content, keys)
    inside = content[holder.opening + 1 : holder.end - 1]
    gap = inside.removesuffix(inside.lstrip()) or " "
    written = "".join(f",{gap}{json.dumps(item, ensure_ascii=False)}" for item in items)
    at = _end_of_last_child(holder)
    return content[:at] + written + content[at:]


def without(content: str, keys: _Keys) -> str:
    """Take out the item or member that `keys` lead to, with its comma."""
    holder = _find(content, keys[:-1])
    node = holder.children[keys[-1]]
    start = len(content[: node.start].rstrip())
    if "//" in content[content.rfind("\n", 0, start) + 1 : start]:
        start = node.start  # The line break may end a comment.
    if node.comma is not None:
        return content[:start] + content[node.end : node.comma] + content[node.comma + 1 :]
    commas = [child.comma for child in holder.children.values() if child.comma is not None]
    if commas:
        return content[: max(commas)] + content[max(commas) + 1 : start] + content[node.end :]
    rest = content[node.end : holder.end - 1]
    return content[:start] + (rest if rest.strip() else "") + content[holder.end - 1 :]


def _indent_of(content: str) -> str:
    first_member = re.search(r'^([ \t]+)"', content, re.MULTILINE)
    return first_member[1] if first_member else "  "


def _end_of_last_child(holder: _Node) -> int:
    return max(child.end for child in holder.children.values())


def _find(content: str, keys: _Keys) -> _Node:
    """Locate the value that `keys` lead to, in content that `parse` has accepted."""
    tokens = (token for token in _TOKEN.finditer(content) if token[1])
    node = _read(next(tokens), tokens)
    for key in keys:
        node = node.children[key]
    return node


def _read(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    node = _Node(first.start(), first.end(), opening=first.start())
    if first[0] not in ("{", "["):
        return node
    child = node
    while (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            child.comma = token.start()
        elif first[0] == "[":
            child = node.children[len(node.children)] = _read(token, tokens)
        else:
            next(tokens)  # The colon.
            child = node.children[json.loads(token[0])] = _read(next(tokens), tokens)
            child.start = token.start()
    node.end = token.end()
    return node
