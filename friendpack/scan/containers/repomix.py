"""Repomix's output: one text that holds copies of other files, context among them."""

import re

from friendpack.entry import Entry
from friendpack.scan.containers.content import Content, Part, PartKind, Parts
from friendpack.streams.compression import CHUNK
from friendpack.text import path_text

# How its XML, Markdown, plain and JSON styles each begin a file.
_HEADING = re.compile(rb'\s*<file path="([^"]+)">|(?:## )?File: (.+?)\r?$| {4}"([^"]+)": "')


def parts(content: Content) -> Parts:
    file = content.file()
    yield Part(PartKind.TEXT, "", content.chunks())
    file.seek(0)
    while line := file.readline(CHUNK):
        if heading := _HEADING.match(line):
            yield Entry(path_text(heading[heading.lastindex or 0]))
