"""`friendpack brief`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import keys, options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import RefusedError
from friendpack.keep.refs import open_ref, resolve
from friendpack.report import style
from friendpack.report.snapshots import skip_documents, skip_lines
from friendpack.share.brief import gather, sources_of
from friendpack.text import count


def command(
    ref: Annotated[
        str | None, Argument(metavar="[REF]", help="A snapshot. Default: today's files.")
    ] = None,
    with_parent: Annotated[
        bool, Option("--with-parent", help="Add the notes of the projects around this one.")
    ] = False,
    with_global: Annotated[
        bool, Option("--with-global", help="Begin with ~/.friend/foundation.md.")
    ] = False,
    with_agents: options.WithAgents = False,
    check: Annotated[
        bool, Option("--check", help="Ask the reader to point out requests that go against it.")
    ] = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Print the context as one text, for a colleague or another assistant.

    It holds the memory, then the summary, with secrets and personal data redacted, and never the
    log. A confidential or isolated project's goes only to your own terminal.

    \b
    Example:
      friendpack brief --with-global --check > brief.md
    """
    project, archive = current_project(), None
    projects = sources_of(project, with_parent=with_parent, with_global=with_global)
    if ref is not None:
        unlocking = keys.keys_from(project.settings, identity, passphrase_file)
        archive = open_ref(resolve(project, ref, unlocking), unlocking)
    brief = gather(projects, archive, with_agents=with_agents, own_eyes=terminal.is_users_own())
    terminal.note(skip_lines(brief.skipped, f"{style.warning('warning:')} left out"))
    if not brief.layers:
        hint = "A brief is made of the notes in .friend/; `friendpack status` shows what is there."
        raise RefusedError(f"{project.name} has no memory or summary", hint)
    markdown = brief.markdown(check=check)
    if as_json:
        layers = [layer._asdict() for layer in brief.layers]
        skipped = skip_documents(brief.skipped)
        terminal.emit(
            {"text": markdown, "layers": layers, "redacted": brief.redacted, "skipped": skipped}
        )
    else:
        terminal.write_bytes(markdown.encode() + b"\n")
    if brief.redacted and not quiet:
        terminal.note(f"{style.dim('note:')} redacted {count(brief.redacted, 'value')}")
    return Exit.WARNINGS if brief.skipped else Exit.DONE
