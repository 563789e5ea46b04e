"""Change a settings file, keeping its comments, its encoding and its line ends."""

import codecs
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import tomlkit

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
    lines = before.replace("\r\n", "\n")
    # tomlkit would add a table straight onto a last line that has no line end.
    document = tomlkit.parse(lines + "\n" if lines[-1:] not in ("", "\n") else lines)
    original = document.unwrap()
    yield document
    if document.unwrap() == original:
        return
    after = tomlkit.dumps(document)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(after) == document.unwrap():
            after = after.replace("\n", "\r\n") if "\r\n" in before else after
            atomic.write(path, _encoded_like(path, after), mode=0o644)
            return
    raise FriendpackError(f"{path} has a layout that cannot be changed safely", "Edit it by hand.")


def _encoded_like(path: Path, content: str) -> bytes:
    saved = path.read_bytes() if path.exists() else b""
    bom = next((bom for bom in _BOMS if saved.startswith(bom)), b"")
    codec = "utf-8" if saved.isascii() else _BOMS.get(bom) or text.encoding_of(saved) or "utf-8"
    # What Shift_JIS lacks can only be in a new string, where TOML has an escape for it.
    return bom + "".join(
        char if char.encode(codec, "ignore").decode(codec) == char else f"\\U{ord(char):08X}"
        for char in content
    ).encode(codec)
