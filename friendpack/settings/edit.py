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
from friendpack.language import _
from friendpack.settings.read import read_text

_BOM = "\ufeff"
# UTF-32 comes before UTF-16, because its little-endian BOM begins with that of UTF-16.
_CODEC_BY_BOM = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@contextmanager
def editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Give the file's document to change, and save it if it reads back as what was meant."""
    before = read_text(path) or ""
    document = _parse(before)
    original = document.unwrap()
    yield document
    if document.unwrap() == original:
        return
    try:
        after = _checked(tomlkit.dumps(document), document.unwrap(), before)
    except ValueError as error:
        message = _("{path} has a layout that cannot be changed safely").format(path=path)
        raise FriendpackError(message, _("Edit it by hand.")) from error
    atomic.write(path, encoded_like(path, after), mode=0o644)


def with_items(before: str, table: str, key: str, items: Sequence[str]) -> tuple[str, list[str]]:
    """Add items to the list `key` of a table, and give the new text and the items that were new.

    Raises ValueError if that cannot be done safely.
    """
    document = _parse(before)
    holder = _find_table(document, table)
    present = [] if holder is None else holder.get(key, [])
    if not isinstance(present, list):
        raise ValueError(_("`{key}` is not a list").format(key=key))
    new_items = [item for item in dict.fromkeys(items) if item not in present]
    if not new_items:
        return before, new_items
    if holder is None:
        # A table of its own at the end moves no comment away from what it describes.
        new_table = f"[{table}]\n{tomlkit.dumps({key: new_items})}"
        after = f"{tomlkit.dumps(document).rstrip()}\n\n{new_table}"
        return _checked(after, tomllib.loads(after), before), new_items
    if key in holder:
        holder[key].extend(new_items)
    else:
        add_key(holder, key, new_items)
    return _checked(tomlkit.dumps(document), document.unwrap(), before), new_items


def _find_table(document: tomlkit.TOMLDocument, dotted_name: str) -> Any:
    """Give the table of that name, or None if there is none."""
    table: Any = document
    for name in dotted_name.split("."):
        if name not in table:
            return None
        table = table[name]
    return table


def _parse(content: str) -> tomlkit.TOMLDocument:
    content = content.removeprefix(_BOM).replace("\r\n", "\n")
    # tomlkit would add a table straight onto a last line that has no line end.
    if content and not content.endswith("\n"):
        content += "\n"
    return tomlkit.parse(content)


def _checked(after: str, meant: object, before: str) -> str:
    """`after` with the BOM and line ends of `before`, if it reads back as what was meant."""
    if tomllib.loads(after) != meant:
        raise ValueError(_("dotted keys or inline tables leave no place for the change"))
    bom = _BOM if before.startswith(_BOM) else ""
    return bom + after.replace("\n", text.line_end(before))


def add_key(table: Any, key: str, value: object) -> None:
    """tomlkit counts the comments above the next table as this one's, so step in front of them."""
    body = table.value.body if isinstance(table, Table) else []
    trailing = []
    # The body is pairs of a key and an item. Comments and blank lines have no key.
    while body and body[-1][0] is None:
        trailing.append(body.pop())
    table[key] = value
    body.extend(reversed(trailing))


def encoded_like(path: Path, content: str) -> bytes:
    """Encode `content` as the file is encoded now, with its BOM if it has one."""
    saved = path.read_bytes() if path.exists() else b""
    bom, codec = _bom_and_codec(saved)
    return bom + "".join(_escaped_if_lacking(char, codec) for char in content).encode(codec)


def _bom_and_codec(data: bytes) -> tuple[bytes, str]:
    if text.is_ascii(data):
        return b"", "utf-8"
    for bom, codec in _CODEC_BY_BOM.items():
        if data.startswith(bom):
            return bom, codec
    return b"", text.encoding_of(data) or "utf-8"


def _escaped_if_lacking(char: str, codec: str) -> str:
    """What Shift_JIS lacks can only be in a new string, where TOML has an escape for it."""
    if char.encode(codec, "ignore").decode(codec) == char:
        return char
    return f"\\U{ord(char):08X}"
