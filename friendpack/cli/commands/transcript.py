"""`friendpack transcript`."""

import os
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, Annotated

from typer import Argument

from friendpack import text
from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.scratch import Scratch
from friendpack.entry import open_file
from friendpack.project.conversations import Conversation, choose, conversations
from friendpack.project.find import find_project
from friendpack.report import style
from friendpack.report.agents import conversation_lines
from friendpack.review.subject import locate_from
from friendpack.share.transcript import render


def command(
    wanted: Annotated[
        str | None,
        Argument(metavar="[ID|FILE]", help="The start of an id will do. Default: list them."),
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
    if wanted and os.path.isfile(wanted):
        project, level = locate_from(Path.cwd(), Path(wanted)).project, find_project().level
        opener: Callable[[], IO[bytes]] = partial(open_file, os.path.realpath(wanted))
    else:
        project = current_project()
        found, unread = conversations(
            project, keys_from(project.settings, identity, passphrase_file, ask=False)
        )
        if unread:
            moments = text.count(len(unread), "moment")
            terminal.note(
                f"{style.dim('note:')} passed over {moments}: {text.printable(unread[0])}"
            )
        if wanted is None:
            return _list(found, as_json)
        chosen = choose(found, wanted)
        opener, level = chosen.open, (chosen.moment and chosen.moment.level) or project.level
    with closing(Scratch()) as scratch:
        done = render(
            project, opener, scratch, level=level, reveal=reveal, own_eyes=terminal.is_users_own()
        )
        if as_json:
            document = {
                "text": done.open().read().decode(),
                "redacted": done.redacted,
                "unknown": done.unknown,
            }
            terminal.emit(document)
        else:
            terminal.copy_out(done.open())
    if done.unknown:
        records = text.count(done.unknown, "record")
        terminal.note(f"{style.dim('note:')} left out {records} of an unknown kind")
    if done.redacted and not quiet:
        terminal.note(f"{style.dim('note:')} redacted {text.count(done.redacted, 'value')}")
    return Exit.DONE


def _list(found: list[Conversation], as_json: bool) -> Exit:
    found.sort(key=lambda conversation: conversation.heading[0], reverse=True)
    if as_json:
        documents = [
            {
                "id": conversation.id,
                "agent": conversation.agent,
                "started": conversation.heading[0],
                "title": conversation.heading[1],
                "live": conversation.moment is None,
                "path": conversation.entry.path,
            }
            for conversation in found
        ]
        terminal.emit({"conversations": documents})
    elif found:
        terminal.say(conversation_lines(found))
    else:
        terminal.note("This project has no conversations.")
    return Exit.DONE
