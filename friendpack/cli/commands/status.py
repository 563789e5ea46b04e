"""`friendpack status`."""

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.keep.status import read_status
from friendpack.report.status import status_document, status_lines


def command(
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Show where the project stands.

    Its root, level and context, its last snapshot and what changed since, and the decisions,
    open questions and next steps in its notes.

    \b
    Example:
      friendpack status
    """
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file, ask=False)
    status = read_status(project, keys, reveal=reveal)
    if as_json:
        terminal.emit(status_document(status))
    else:
        terminal.say(status_lines(status))
    return Exit.DONE
