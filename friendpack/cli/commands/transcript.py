"""`friendpack transcript`."""

import os
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, Annotated

from typer import Argument

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.scratch import Scratch
from friendpack.entry import open_file
from friendpack.history.conversations import Conversation, choose, conversations
from friendpack.language import _
from friendpack.project.find import find_project
from friendpack.report.agents import conversation_lines
from friendpack.report.notices import redacted_note
from friendpack.report.transcript import (
    conversations_document,
    no_conversations_line,
    transcript_document,
    unknown_records_note,
    unread_moments_note,
)
from friendpack.review.reading import admit_reading
from friendpack.review.subject import locate_from
from friendpack.settings.read import Level
from friendpack.share.transcript import render


def command(
    wanted: Annotated[
        str | None,
        Argument(metavar="[ID|FILE]", help=_("The start of an id will do. Default: list them.")),
    ] = None,
    reveal: options.Reveal = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """List the conversations, or print one as Markdown.

    Those that an agent has deleted are read from the store. Secrets and personal data are redacted.
    A confidential or isolated project's conversation goes only to your own terminal.

    \b
    Example:
      friendpack transcript 5f0c > conversation.md
    """
    opener: Callable[[], IO[bytes]]
    level: Level | None
    if wanted and os.path.isfile(wanted):
        project = locate_from(Path.cwd(), Path(wanted)).project
        level = find_project().level
        opener = partial(open_file, os.path.realpath(wanted))
    else:
        project = current_project()
        keys = keys_from(project.settings, identity, passphrase_file, ask=False)
        available, unread = conversations(project, keys)
        if unread:
            terminal.note(unread_moments_note(unread))
        if wanted is None:
            levels = [each.moment.level for each in available if each.moment]
            admit_reading(project, levels, "transcript", own_eyes=terminal.is_users_own())
            _list(available, as_json=as_json)
            return Exit.DONE
        conversation = choose(available, wanted)
        level = conversation.moment.level if conversation.moment else None
        opener = conversation.open
    with closing(Scratch()) as scratch:
        transcript = render(
            project, opener, scratch, level=level, reveal=reveal, own_eyes=terminal.is_users_own()
        )
        if as_json:
            terminal.emit(transcript_document(transcript))
        else:
            terminal.copy_out(transcript.open())
    if transcript.unknown:
        terminal.note(unknown_records_note(transcript.unknown))
    if transcript.redacted and not quiet:
        terminal.note(redacted_note(transcript.redacted))
    return Exit.DONE


def _list(available: list[Conversation], *, as_json: bool) -> None:
    newest_first = sorted(available, key=lambda conversation: conversation.heading[0], reverse=True)
    if as_json:
        terminal.emit(conversations_document(newest_first))
    elif newest_first:
        terminal.say(conversation_lines(newest_first))
    else:
        terminal.note(no_conversations_line())
