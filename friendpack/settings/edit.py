"""Change a TOML file, keeping its comments, its encoding and its line ends."""

import codecs
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from friendpack import atomic, text
from friendpack.errors import FriendpackError
from friendpack.settings.read import read_text

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@contextmanager
def editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """The file is replaced only by text that reads back as what was meant."""
    before = read_text(path) or ""
    document = _parse(before)
    original = document.unwrap()
    yield document
    if document.unwrap() == original:
        return
    try:
        after = _checked(tomlkit.dumps(document), document.unwrap(), before)
    except ValueError as error:
        message = f"{path} has a layout that cannot be changed safely"
        raise FriendpackError(message, "Edit it by hand.") from error
    atomic.write(path, encoded_like(path, after), mode=0o644)


def with_items(before: str, table: str, key: str, items: Sequence[str]) -> tuple[str, list[str]]:
    """The text with these items in a list, and those that were new. Raises ValueError if unsafe."""
    document = _parse(before)
    holder: Any = document
    missing = table.split(".")
    while missing and missing[0] in holder:
        holder = holder[missing.pop(0)]
    present = [] if missing else holder.get(key, [])
    if not isinstance(present, list):
        raise ValueError(f"`{key}` is not a list")
    if not (new := [item for item in dict.fromkeys(items) if item not in present]):
        return before, new
    if key in holder and not missing:
        holder[key].extend(new)
    elif not missing:
        _add_key(holder, key, new)
    else:
        # A table of its own at the end moves no comment away from what it describes.
        after = f"{tomlkit.dumps(document).rstrip()}\n\n[{table}]\n{tomlkit.dumps({key: new})}"
        return _checked(after, tomllib.loads(after), before), new
    return _checked(tomlkit.dumps(document), document.unwrap(), before), new


def _parse(content: str) -> tomlkit.TOMLDocument:
    lines = content.removeprefix("\ufeff").replace("\r\n", "\n")
    # tomlkit would add a table straight onto a last line that has no line end.
    return tomlkit.parse(lines + "\n" if lines[-1:] not in ("", "\n") else lines)


def _checked(after: str, meant: object, before: str) -> str:
    """`after` with the BOM and line ends of `before`, if it reads back as what was meant."""
    if tomllib.loads(after) != meant:
        raise ValueError("dotted keys or inline tables leave no place for the change")
    return "\ufeff" * before.startswith("\ufeff") + after.replace("\n", text.line_end(before))


def _add_key(table: Any, key: str, items: list[str]) -> None:
    """tomlkit counts the comments above the next table as this one's, so step in front of them."""
    body = table.value.body if isinstance(table, Table) else []
    trailing = []
    while body and body[-1][0] is None:
        trailing.append(body.pop())
    table[key] = items
    body.extend(reversed(trailing))


def encoded_like(path: Path, content: str) -> bytes:
    saved = path.read_bytes() if path.exists() else b""
    bom = next((bom for bom in _BOMS if saved.startswith(bom)), b"")
    codec = "utf-8" if saved.isascii() else _BOMS.get(bom) or text.encoding_of(saved) or "utf-8"
    # What Shift_JIS lacks can only be in a new string, where TOML has an escape for it.
    return bom + "".join(
        char if char.encode(codec, "ignore").decode(codec) == char else f"\\U{ord(char):08X}"
        for char in content
    ).encode(codec)
