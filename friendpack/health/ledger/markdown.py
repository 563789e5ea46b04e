"""A note's prose, block by block, with its headings and links and without its code."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from friendpack.health.notes import MAX_NOTE

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n(?:.*\n){0,200}?---[ \t]*(?:\r?\n|\Z)")

# What a Japanese input method makes of Markdown's marks, and the marks typed with no space.
_HEADING = re.compile(r"^([#＃]{1,6})(?:\u3000+|(?=[^\x00-\x7f＃])|(?<=＃) +)", re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)(?:[・●•－＊][ \u3000]*|[-*]\u3000+)", re.MULTILINE)
# A table's rows are read as the items of a list.
_TABLE_HEAD = re.compile(r"^\|.*\n\|[-:| \t\r]+$", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\|(.*)\|[ \t\r]*$", re.MULTILINE)
_LABEL = re.compile(r"\*\*(.{1,40}?)\*\*[:：]?|【(.{1,40})】|■ ?(.{1,40})|([^:：]{1,30})[:：]")
_LABEL_LEVEL = 7


class Block(NamedTuple):
    """A heading, a list item or a line of a paragraph."""

    line: int
    text: str
    prose: str
    """The text without its code spans."""
    headings: tuple[str, ...]
    """Those above it, the nearest last."""
    is_heading: bool
    depth: int
    """How many lists it is in."""
    links: tuple[str, ...]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")


def blocks(note: str) -> Iterator[Block]:
    note = FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), note[:MAX_NOTE])
    note = _TABLE_HEAD.sub("\n", note.replace("\xa0", " "))
    note = _TABLE_ROW.sub(lambda row: "- " + " — ".join(map(str.strip, row[1].split("|"))), note)
    note = _BULLET.sub(r"\1- ", _HEADING.sub(lambda match: "#" * len(match[1]) + " ", note))
    headings: list[tuple[int, str]] = []
    depth, level = 0, 0
    for token in _parser().parse(note):
        if token.type.startswith("list_item"):
            depth += token.nesting
        elif token.tag[:1] == "h" and token.tag[1:].isdecimal():
            level = int(token.tag[1:]) if token.nesting > 0 else 0
        elif token.type == "inline" and token.map:
            sources = token.content.split("\n")
            for offset, (words, prose, links) in enumerate(_lines(token, joined=depth > 0)):
                label = (
                    None
                    if depth
                    else _LABEL.fullmatch(sources[min(offset, len(sources) - 1)].strip())
                )
                rank = level or (_LABEL_LEVEL if label else 0)
                if rank:
                    headings = [*(outer for outer in headings if outer[0] < rank), (rank, words)]
                above = tuple(title for _, title in headings)
                line = token.map[0] + offset + 1
                yield Block(line, words, prose, above, bool(rank), depth, links)


def _lines(inline: "Token", *, joined: bool) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    words: list[str] = []
    prose: list[str] = []
    links: list[str] = []
    for child in inline.children or ():
        if child.type.endswith("break") and not joined:
            yield "".join(words).strip(), "".join(prose), tuple(links)
            words, prose, links = [], [], []
        elif target := child.attrs.get("href") or child.attrs.get("src"):
            links.append(str(target))
        elif child.type != "html_inline":
            words.append(" " if child.type.endswith("break") else child.content)
            prose.append(" " if child.type == "code_inline" else words[-1])
    yield "".join(words).strip(), "".join(prose), tuple(links)
