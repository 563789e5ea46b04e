"""The ways in which a file can hold a piece of text, each with the line on which it then starts."""

import base64
import html
import json
import re
import textwrap
from urllib.parse import quote

LEAD = "first line\n上の続き\n"


def _record(text, **options):
    return json.dumps({"role": "user", "content": f"これを見て\n{text}\nお願い"}, **options)


def _base64(text, shift=0, encode=base64.b64encode, codec="utf-8"):
    return encode(f"{'#' * shift} {text}\n".encode(codec)).decode()


def _folded(text, gap):
    return gap.join(textwrap.wrap(_base64(text), 76, break_on_hyphens=False))


def _every_character(text, form):
    return "".join(form % ord(character) for character in text)


def _coloured_inside(text):
    middle = len(text) // 2
    return f"\x1b[01;31m\x1b[K{text[:middle]}\x1b[m\x1b[K{text[middle:]}"


# Each gives what stands on the third line of a UTF-8 file.
TEXTUAL = {
    "plain": lambda text: text,
    "brackets": lambda text: f"({text}),",
    "backticks": lambda text: f"see `{text}`.",
    "bold": lambda text: f"**{text}**",
    "japanese": lambda text: f"これは{text}です。",
    "json": lambda text: _record(text, ensure_ascii=False),
    "json-ascii": lambda text: _record(f"値は{text}です"),
    "json-slashes": lambda text: _record(text).replace("/", "\\/"),
    "json-quoted": lambda text: _record(f'echo "{text}"'),
    "json-twice": lambda text: json.dumps({"result": _record(text)}),
    "json-thrice": lambda text: json.dumps([json.dumps({"result": _record(text)})]),
    "json-every-character": lambda text: f'["{_every_character(text, chr(92) + "u%04x")}"]',
    "url": lambda text: "https://example.com/?q=" + quote(f"see {text} now", safe=""),
    "url-twice": lambda text: "next=" + quote(quote(f"see {text} now", safe="")),
    "html": lambda text: f"<p>{html.escape(f'<{text}>')}</p>",
    "html-every-character": lambda text: f"<p>{_every_character(text, '&#%d;')}</p>",
    "colour": lambda text: f"\x1b[32m{text}\x1b[0m",
    "colour-inside": _coloured_inside,
    "colour-in-json": lambda text: _record(_coloured_inside(text)),
    "base64": lambda text: f"data: {_base64(text)}",
    "base64-shifted-1": lambda text: _base64(text, 1),
    "base64-shifted-2": lambda text: _base64(text, 2),
    "base64-after-letters": lambda text: f"blob/{_base64(text)}",
    "base64-url-safe": lambda text: _base64(f"?>?>~~ {text}", encode=base64.urlsafe_b64encode),
    "base64-in-url": lambda text: "?state=" + quote(_base64(f"?>?>~~ {text}"), safe=""),
    "base64-twice": lambda text: _base64(_base64(text)),
    "base64-of-json": lambda text: _base64(_record(text)),
    "base64-of-utf-16": lambda text: "-EncodedCommand " + _base64(text, codec="utf-16-le"),
    "base64-folded": lambda text: _folded(text, "\n"),
    "base64-folded-indented": lambda text: "  " + _folded(text, "\r\n  "),
    "base64-folded-in-json": lambda text: _record(_folded(text, "\n")),
    "hex": lambda text: f"then {text} here".encode().hex(),
}


def _in_utf8(wrap):
    return lambda text: f"{LEAD}{wrap(text)}\nlast line\n".encode()


def _in_codec(codec, mark="", before="値は"):
    return lambda text: f"{mark}{LEAD}{before}{text}です\r\n".encode(codec)


WRAPPINGS = {
    **{name: _in_utf8(wrap) for name, wrap in TEXTUAL.items()},
    "utf-8-bom": _in_codec("utf-8", "\ufeff"),
    "utf-16-le-bom": _in_codec("utf-16-le", "\ufeff"),
    "utf-16-be-bom": _in_codec("utf-16-be", "\ufeff"),
    "utf-16-le": _in_codec("utf-16-le"),
    "utf-16-be": _in_codec("utf-16-be"),
    "utf-16-json": lambda text: f"{LEAD}{_record(text)}".encode("utf-16"),
    "utf-16-appended": lambda text: f"{LEAD}{'log ' * 20}".encode() + f"{text} ".encode("utf-16"),
    # The second byte of ア is the letter A, and that of 表 is a backslash.
    "shift-jis-letter": _in_codec("cp932", before="ストア"),
    "shift-jis-backslash": _in_codec("cp932", before="一覧表"),
}
"""Each makes a file's bytes from a text, which starts on line 3."""


def is_json(data):
    """Whether the third line of a wrapping is a JSON document."""
    return bool(re.match(rb'\{"|\["', data.split(b"\n")[2]))
