"""`friendpack doctor`."""

from friendpack.cli import options, terminal
from friendpack.cli.every import run_for
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.health.doctor.checkup import check_up
from friendpack.project.model import Project
from friendpack.report.doctor import adoption_note, checkup_document, checkup_lines
from friendpack.share.hooks.install import git_hooks_state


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
        keys = keys_from(project.settings, identity, passphrase_file, ask=False)
        checkup = check_up(project, keys, git_hooks_state(project.root))
        if checkup.former:
            terminal.note(adoption_note(checkup.former))
        if as_json:
            terminal.emit(checkup_document(checkup))
        else:
            terminal.say(checkup_lines(checkup, quiet=quiet))
        return Exit.WARNINGS if checkup.has_damage else Exit.DONE

    return run_for(
        job, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json, needs_files=True
    )
