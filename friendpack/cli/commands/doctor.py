"""`friendpack doctor`."""

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.health.doctor.examine import examine
from friendpack.keep.adopt import adoption_hint
from friendpack.report import style
from friendpack.report.health import note_document, note_lines
from friendpack.text import printable


def command(
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Check the context for damage.

    It changes nothing. Each warning names the last good snapshot and the command that brings it
    back. Exits 3 on a warning, and 0 on mere advice.

    \b
    Example:
      friendpack doctor
    """
    project = current_project(user_wide)
    notes = examine(project, keys_from(project.settings, identity, passphrase_file, ask=False))
    if hint := adoption_hint(project, sure=project.store.has_moments()):
        terminal.note(f"{style.dim('note:')} {printable(hint)}")
    damaged = any(note.is_damage for note in notes)
    if as_json:
        terminal.emit({"notes": [note_document(note, project) for note in notes]})
    else:
        shown = [note for note in notes if note.is_damage or not quiet]
        terminal.say(line for note in shown for line in note_lines(note, project))
        if not (damaged or quiet):
            terminal.say("No damage found.")
    return Exit.WARNINGS if damaged else Exit.DONE
