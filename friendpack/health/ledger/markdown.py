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
# A line such as `**Decisions**` or `Next:` serves as a heading, below all real ones.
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
    open_headings: list[tuple[int, str]] = []
    depth = 0
    heading_level = 0
    for token in _parser().parse(_as_commonmark(note)):
        if token.type.startswith("list_item"):
            depth += token.nesting
        elif token.type == "heading_open":
            heading_level = int(token.tag[1:])
        elif token.type == "heading_close":
            heading_level = 0
        elif token.type == "inline" and token.map:
            sources = token.content.split("\n")
            for offset, (words, prose, links) in enumerate(_lines(token, joined=depth > 0)):
                source = sources[min(offset, len(sources) - 1)]
                level = heading_level
                if not level and not depth and _LABEL.fullmatch(source.strip()):
                    level = _LABEL_LEVEL
                if level:
                    while open_headings and open_headings[-1][0] >= level:
                        open_headings.pop()
                    open_headings.append((level, words))
                titles = tuple(title for _, title in open_headings)
                line = token.map[0] + offset + 1
                yield Block(line, words, prose, titles, bool(level), depth, links)


def _as_commonmark(note: str) -> str:
    """Rewrite what the parser would not understand, and keep each line's number."""
    note = FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), note[:MAX_NOTE])
    note = note.replace("\xa0", " ")
    note = _TABLE_HEAD.sub("\n", note)
    note = _TABLE_ROW.sub(_row_as_item, note)
    note = _HEADING.sub(lambda match: "#" * len(match[1]) + " ", note)
    return _BULLET.sub(r"\1- ", note)


def _row_as_item(row: re.Match[str]) -> str:
    return "- " + " — ".join(cell.strip() for cell in row[1].split("|"))


def _lines(inline: "Token", *, joined: bool) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield the text, the prose and the links of each line, or of all together if `joined`."""
    words: list[str] = []
    prose: list[str] = []
    links: list[str] = []
    for child in inline.children or ():
        is_break = child.type.endswith("break")
        target = child.attrs.get("href") or child.attrs.get("src")
        if is_break and not joined:
            yield "".join(words).strip(), "".join(prose), tuple(links)
            words, prose, links = [], [], []
        elif target:
            links.append(str(target))
        elif child.type != "html_inline":
            content = " " if is_break else child.content
            words.append(content)
            prose.append(" " if child.type == "code_inline" else content)
    yield "".join(words).strip(), "".join(prose), tuple(links)
