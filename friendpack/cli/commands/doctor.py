"""`friendpack doctor`."""

from friendpack.cli import options, terminal
from friendpack.cli.every import run_for
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.health.doctor.examine import examine
from friendpack.project.model import Project
from friendpack.project.stored import adoption_hint, former_self
from friendpack.report import style
from friendpack.report.health import note_document, note_lines
from friendpack.share.hooks.install import git_hooks_state
from friendpack.text import printable


def command(
    every: options.Every = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Check the context for damage, and the hooks.

    It changes nothing. Each warning names the last good snapshot and the command that brings it
    back. Exits 3 on a warning, and 0 on mere advice.

    \b
    Example:
      friendpack doctor
    """

    def job(project: Project) -> Exit:
        notes = examine(
            project,
            keys_from(project.settings, identity, passphrase_file, ask=False),
            git_hooks_state(project.root),
        )
        if former := former_self(project, sure=project.store.has_moments()):
            terminal.note(f"{style.dim('note:')} {printable(adoption_hint(former))}")
        damaged = any(note.is_damage for note in notes)
        if as_json:
            terminal.emit({"notes": [note_document(note, project) for note in notes]})
        else:
            shown = [note for note in notes if note.is_damage or not quiet]
            terminal.say(line for note in shown for line in note_lines(note, project))
            if not (damaged or quiet):
                terminal.say("No damage found.")
        return Exit.WARNINGS if damaged else Exit.DONE

    return run_for(
        job, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json, needs_files=True
    )
