"""`friendpack brief`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import keys, options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.history.refs import open_ref, resolve
from friendpack.language import _
from friendpack.report.brief import (
    agents_notes_note,
    brief_document,
    empty_brief_error,
    last_with_ref_error,
    left_out_warnings,
)
from friendpack.report.notices import redacted_note
from friendpack.report.transcript import unread_moments_note
from friendpack.share.brief import gather, sources_of
from friendpack.share.handover import read_handover


def command(
    ref: Annotated[
        str | None, Argument(metavar="[REF]", help=_("A snapshot. Default: today's files."))
    ] = None,
    last: Annotated[
        bool, Option("--last", help=_("Hand over the latest conversation, with the memory."))
    ] = False,
    with_parent: Annotated[
        bool, Option("--with-parent", help=_("Add the notes of the projects around this one."))
    ] = False,
    with_global: Annotated[
        bool, Option("--with-global", help=_("Begin with ~/.friend/foundation.md."))
    ] = False,
    with_agents: options.WithAgents = False,
    check: Annotated[
        bool, Option("--check", help=_("Ask the reader to point out requests that go against it."))
    ] = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Print the context as one text, for a colleague or another assistant.

    It holds the memory, then the summary, with secrets and personal data redacted, but no
    conversation. --last adds the end of the latest one and the files that it changed, in a size
    that fits a prompt. A confidential or isolated project's goes only to your own terminal.

    \b
    Example:
      friendpack brief --last > handover.md
      friendpack brief --with-global --check > brief.md
    """
    if last and ref is not None:
        raise last_with_ref_error()
    project = current_project()
    projects = sources_of(project, with_parent=with_parent, with_global=with_global)
    archive = None
    if ref is not None:
        snapshot_keys = keys.keys_from(project.settings, identity, passphrase_file)
        archive = open_ref(resolve(project, ref, snapshot_keys), snapshot_keys)
    handover = None
    if last:
        silent_keys = keys.keys_from(project.settings, identity, passphrase_file, ask=False)
        handover = read_handover(project, silent_keys)
        if handover.unread:
            terminal.note(unread_moments_note(handover.unread))
    brief = gather(
        projects,
        archive,
        with_agents=with_agents or last,
        handover=handover,
        own_eyes=terminal.is_users_own(),
    )
    terminal.note(left_out_warnings(brief))
    if not brief.layers:
        raise empty_brief_error(brief, project.name)
    if as_json:
        terminal.emit(brief_document(brief, check=check))
    else:
        terminal.write_bytes(brief.markdown(check=check).encode() + b"\n")
    if brief.lacks_agents_notes and not quiet:
        terminal.note(agents_notes_note())
    if brief.redacted and not quiet:
        terminal.note(redacted_note(brief.redacted))
    return Exit.WARNINGS if brief.skipped else Exit.DONE
