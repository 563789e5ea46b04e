"""Lay a conversation out as Markdown, in which nothing that was said can pass for the layout.

The headings are part of a document that a model may read and that `--json` carries, so they are
the same in every language.
"""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from friendpack import text
from friendpack.agents.records import Speaker
from friendpack.agents.registry import title_of
from friendpack.agents.transcript import Transcript
from friendpack.history.conversations import FRIEND

_LAYOUT = "\f"
"""Starts each line of the layout in a draft, so that no line of the conversation passes for one."""

_HEADINGS = {Speaker.USER: "User", Speaker.SUMMARY: "Summary of earlier turns"}
_FENCE = re.compile(r" {0,3}(?P<marks>`{3,}|~{3,})(?P<rest>.*)")
_CODE_OR_TAG = re.compile(r"(?<!`)(?P<code>`++)[^`]*+(?P=code)(?!`)|<(?=[A-Za-z/!?])|!(?=\[)")


def draft_text(transcript: Transcript) -> Iterator[str]:
    """Yield the Markdown with the conversation's words still as they were, ready for redacting."""
    last_heading = None
    for turn in transcript:
        # A transcript learns its agent and its start while it is being read.
        agent = title_of(transcript.agent or FRIEND)
        if last_heading is None:
            started = f", {transcript.started:%Y-%m-%d %H:%M}" if transcript.started else ""
            yield _layout(f"# A conversation with {agent}{started}")
        heading = _HEADINGS.get(turn.speaker, agent)
        if heading != last_heading:
            last_heading = heading
            yield _layout("", f"## {heading}")
        words = turn.text.replace(_LAYOUT, "\\f").replace("\0", "\\0").strip("\r\n")
        if turn.speaker in (Speaker.CALL, Speaker.RESULT):
            yield from _folded_block(turn.tool, words)
        else:
            yield f"{_LAYOUT}\n{words}\n"


def _layout(*lines: str) -> str:
    return "".join([f"{_LAYOUT}{line}\n" for line in lines])


def _folded_block(tool: str, words: str) -> Iterator[str]:
    longest_run = max(map(len, re.findall("`+", words)), default=0)
    fence = "`" * max(3, longest_run + 1)
    title = re.sub(r"[^\w.-]", " ", tool) or "result"
    yield _layout("", f"<details><summary>{title}</summary>", "", fence)
    yield f"{words}\n" + _layout(fence, "", "</details>")


def finished_text(draft: IO[bytes]) -> Iterator[str]:
    """Make a draft safe to show: it steers no terminal, opens no tag and leaves no fence open."""
    open_fence = ""
    for marked_line in io.TextIOWrapper(draft, "utf-8", "replace", newline="\n"):
        is_layout = marked_line.startswith(_LAYOUT)
        line = marked_line.removeprefix(_LAYOUT).rstrip("\r\n")
        if is_layout and open_fence and line != open_fence:
            yield f"{open_fence}\n"
            open_fence = ""
        fence = _FENCE.match(line)
        if open_fence:
            if fence and fence["marks"].startswith(open_fence) and not fence["rest"].strip():
                open_fence = ""
        elif fence and "`" not in fence["rest"]:
            open_fence = fence["marks"]
        elif not is_layout:
            line = _defused(line)
        yield printable_line(line) + "\n"
    if open_fence:
        yield f"{open_fence}\n"


def _defused(line: str) -> str:
    """Escape the tags and images outside inline code, and put headings below the layout's own."""
    if "<" in line or "![" in line:
        line = _CODE_OR_TAG.sub(partial(_escaped, last_address=line.rfind("](")), line)
    if line.startswith(("# ", "## ")):
        line = "###" + line.lstrip("#")
    return line


def _escaped(match: re.Match[str], last_address: int) -> str:
    """Code stays as it is, and so does a `![` that no address follows."""
    is_harmless = match["code"] or (match[0] == "!" and match.start() > last_address)
    return match[0] if is_harmless else f"\\{match[0]}"


def printable_line(line: str) -> str:
    """Escape whatever could steer a terminal, but keep the tabs."""
    if line.isprintable():
        return line
    return "\t".join(map(text.printable, line.split("\t")))
