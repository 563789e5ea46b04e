"""Change JSON with comments as text, so that every other byte stays as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from friendpack.text import line_end

_TOKEN = re.compile(
    r'\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[][{}:,]|[^][{}:,\s"/]+|.)', re.DOTALL
)

_Keys = Sequence[str | int]


@dataclass
class _Node:
    start: int
    """Of its key, if it has one."""
    end: int = 0
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    opening: int = 0
    comma: int | None = None
    """The one after it."""


def parse(content: str) -> Any:
    """Raises ValueError unless it is JSON, apart from comments."""

    def blank(token: re.Match[str]) -> str:
        return token[1] or re.sub(r"[^\n]", " ", token[0])

    try:
        return json.loads(_TOKEN.sub(blank, content))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def appended(content: str, keys: _Keys, key: str | None, value: object) -> str:
    """With a last item in the list, or with `key` a last member in the object, that
    `keys` lead to.
    """
    holder = _find(content, keys)
    unit = indent[1] if (indent := re.search(r'^([ \t]+)"', content, re.MULTILINE)) else "  "
    end, margin = line_end(content), unit * (len(keys) + 1)
    written = (f"{json.dumps(key)}: " if key else "") + json.dumps(
        value, indent=unit, ensure_ascii=False
    )
    written = end + margin + written.replace("\n", end + margin)
    if holder.children:
        at = max(child.end for child in holder.children.values())
        return f"{content[:at]},{written}{content[at:]}"
    inside = content[holder.opening + 1 : holder.end - 1]
    rest = inside if "\n" in inside else end + unit * len(keys) + inside.strip()
    return content[: holder.opening + 1] + written + rest + content[holder.end - 1 :]


def without(content: str, keys: _Keys) -> str:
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


def _find(content: str, keys: _Keys) -> _Node:
    """`content` has been parsed once."""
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
            next(tokens)
            child = node.children[json.loads(token[0])] = _read(next(tokens), tokens)
            child.start = token.start()
    node.end = token.end()
    return node
