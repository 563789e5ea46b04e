"""The `transcript` verb: one conversation as Markdown, redacted and then audited again."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from friendpack import text
from friendpack.agents.records import Speaker
from friendpack.agents.registry import title_of
from friendpack.agents.transcript import Transcript
from friendpack.crypto.scratch import Scratch
from friendpack.errors import RefusedError
from friendpack.project.conversations import FRIEND
from friendpack.project.find import is_declared, project_at
from friendpack.project.model import Project
from friendpack.scan.match.rules import load_rules
from friendpack.scan.redact import Opener, Redactor
from friendpack.settings.read import Level
from friendpack.share.redact import admit_reading, cleaned, learn_private_files, leftovers
from friendpack.streams.compression import CHUNK

_OWN = "\f"
"""Marks the lines of the layout, so that no line of the conversation passes for one.
"""
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")
_CODE_OR_TAG = re.compile(r"(`+)[^`]*\1|<(?=[A-Za-z/!?])|!(?=\[[^\]]*\]\()")
_FOLDER = re.compile(rb'"(?:cwd|directory)": ?("(?:[^"\\]|\\.)*")')
_HEAD = 1 << 20
_NAME = "the conversation"


class Rendered(NamedTuple):
    open: Opener
    redacted: int
    """How many different values were replaced."""
    unknown: int
    """How many records were not understood."""


def render(
    project: Project,
    opener: Opener,
    scratch: Scratch,
    *,
    level: Level | None = None,
    reveal: bool = False,
    own_eyes: bool = False,
) -> Rendered:
    """`level` holds beside the project's, and so does that of the folder that the log names."""
    with opener() as file:
        head = file.read(_HEAD)
    admit_reading(
        project, filter(None, (level, _level_of_folder(head))), "transcript", own_eyes=own_eyes
    )
    transcript = Transcript(opener)
    draft: Opener = partial(scratch.open, scratch.add(_batched(_draft(transcript))))
    if transcript.agent is None or (transcript.agent == FRIEND and b"\0\0\0" in head[:64]):
        hint = "For any other text, there is `friendpack redact`."
        raise RefusedError("it holds no conversation that friendpack knows", hint)
    redactor = Redactor(load_rules(project.settings), unread_too=True)
    if not reveal:
        for known in (draft, partial(io.BytesIO, head + b"\n" + os.fsencode(Path.home()))):
            redactor.learn(known, "", personal=True)
        if is_declared(project):
            learn_private_files(redactor, project)
        draft = cleaned(redactor, draft, _NAME, scratch)
    final: Opener = partial(scratch.open, scratch.add(_batched(_finished(draft()))))
    if not reveal:
        final = (
            cleaned(redactor, final, _NAME, scratch) if leftovers(redactor, final, _NAME) else final
        )
    return Rendered(final, len(redactor.markers), transcript.unknown)


def _level_of_folder(head: bytes) -> Level | None:
    with suppress(ValueError, OSError):
        if (found := _FOLDER.search(head)) and os.path.isabs(folder := json.loads(found[1])):
            return project_at(Path(folder)).level
    return None


def _draft(transcript: Transcript) -> Iterator[str]:
    heading = None
    for turn in transcript:
        agent = title_of(transcript.agent or FRIEND)
        if heading is None:
            started = f", {transcript.started:%Y-%m-%d %H:%M}" if transcript.started else ""
            yield f"{_OWN}# A conversation with {agent}{started}\n"
        speaker = {Speaker.USER: "User", Speaker.SUMMARY: "Summary of earlier turns"}.get(
            turn.speaker, agent
        )
        if speaker != heading:
            heading = speaker
            yield f"{_OWN}\n{_OWN}## {heading}\n"
        words = turn.text.replace(_OWN, "\\f").replace("\0", "\\0").strip("\r\n")
        if turn.speaker in (Speaker.CALL, Speaker.RESULT):
            fence = "`" * max([2, *map(len, re.findall("`+", words))]) + "`"
            title = re.sub(r"[^\w.-]", " ", turn.tool) or "result"
            yield f"{_OWN}\n{_OWN}<details><summary>{title}</summary>\n{_OWN}\n{_OWN}{fence}\n"
            yield f"{words}\n{_OWN}{fence}\n{_OWN}\n{_OWN}</details>\n"
        else:
            yield f"{_OWN}\n{words}\n"


def _finished(draft: IO[bytes]) -> Iterator[str]:
    """What was said stays text: it steers no terminal, opens no tag and leaves no fence open."""
    fence = ""
    for line in io.TextIOWrapper(draft, "utf-8", "replace", newline="\n"):
        is_own, line = line.startswith(_OWN), line.removeprefix(_OWN).rstrip("\r\n")
        found = _FENCE.match(line)
        if is_own and fence and line != fence:
            yield f"{fence}\n"
            fence = ""
        if not fence and found and "`" not in found[2]:
            fence = found[1]
        elif fence:
            fence = "" if found and found[1].startswith(fence) and not found[2].strip() else fence
        elif not is_own:
            if "<" in line or "![" in line:
                line = _CODE_OR_TAG.sub(lambda hit: hit[0] if hit[1] else f"\\{hit[0]}", line)
            if line.startswith(("# ", "## ")):
                line = "###" + line.lstrip("#")
        yield (
            line if line.isprintable() else "\t".join(map(text.printable, line.split("\t")))
        ) + "\n"
    yield f"{fence}\n" if fence else ""


def _batched(pieces: Iterable[str]) -> Iterator[bytes]:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) > CHUNK:
            yield "".join(held).encode(errors="replace")
            held, size = [], 0
    yield "".join(held).encode(errors="replace")
