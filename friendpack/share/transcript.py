"""The `transcript` verb: one conversation as Markdown, redacted and then audited again."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from friendpack.agents.transcript import Transcript
from friendpack.crypto.scratch import Scratch
from friendpack.errors import RefusedError
from friendpack.history.conversations import FRIEND
from friendpack.language import _
from friendpack.project.find import is_declared, project_at
from friendpack.project.known import rules_of
from friendpack.project.model import Project
from friendpack.review.reading import admit_reading
from friendpack.scan.redact import Opener, Redactor
from friendpack.settings.read import Level
from friendpack.share.markdown import draft_text, finished_text
from friendpack.share.redact import cleaned, learn_private_files, learn_user, leftovers
from friendpack.streams.compression import CHUNK

_WORKING_FOLDER = re.compile(rb'"(?:cwd|directory)": ?("(?:[^"\\]|\\.)*")')
HEAD_SIZE = 1 << 20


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
    """Write a conversation into `scratch` as Markdown, which is redacted unless `reveal` is set.

    The strictest of three levels decides who may read it: the project's, `level`, and that of the
    folder that the log names.
    """
    with opener() as file:
        head = file.read(HEAD_SIZE)
    other_levels = [other for other in (level, level_of_folder(head)) if other]
    admit_reading(project, other_levels, "transcript", own_eyes=own_eyes)
    transcript = Transcript(opener)
    draft = _stored(draft_text(transcript), scratch)
    # Any text passes for friend's log, so a binary file has to be told apart here.
    is_binary = transcript.agent == FRIEND and b"\0\0\0" in head[:64]
    if transcript.agent is None or is_binary:
        raise RefusedError(
            _("it holds no conversation that friendpack knows"),
            _("For any other text, there is `friendpack redact`."),
        )
    redactor = Redactor(rules_of(project), unread_too=True)
    if reveal:
        markdown = _stored(finished_text(draft()), scratch)
    else:
        _learn_values(redactor, project, draft, head)
        markdown = _redacted_markdown(redactor, draft, scratch)
    return Rendered(markdown, len(redactor.markers), transcript.unknown)


def level_of_folder(head: bytes) -> Level | None:
    """The level of the folder that the agent worked in, if the log's first records name it."""
    match = _WORKING_FOLDER.search(head)
    if not match:
        return None
    with suppress(ValueError, OSError):
        folder = json.loads(match[1])
        if os.path.isabs(folder):
            return project_at(Path(folder)).level
    return None


def _learn_values(redactor: Redactor, project: Project, draft: Opener, head: bytes) -> None:
    """Teach the redactor what the conversation, the user's names and the project reveal."""
    redactor.learn(draft, "", personal=True)
    redactor.learn(partial(io.BytesIO, head), "", personal=True)
    learn_user(redactor, project)
    if is_declared(project):
        learn_private_files(redactor, project)


def _redacted_markdown(redactor: Redactor, draft: Opener, scratch: Scratch) -> Opener:
    """Redact and finish the draft. Finishing changes the text, so the result is audited again."""
    name = _("the conversation")
    redacted_draft = cleaned(redactor, draft, name, scratch)
    markdown = _stored(finished_text(redacted_draft()), scratch)
    if leftovers(redactor, markdown, name):
        return cleaned(redactor, markdown, name, scratch)
    return markdown


def _stored(pieces: Iterable[str], scratch: Scratch) -> Opener:
    return partial(scratch.open, scratch.add(_in_chunks(pieces)))


def _in_chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    batch = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece)
        if size > CHUNK:
            yield "".join(batch).encode(errors="replace")
            batch, size = [], 0
    yield "".join(batch).encode(errors="replace")
