"""`friendpack browse`."""

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.project.model import Project


def command(
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
) -> Exit:
    """Look through the turns, snapshots and checkpoints, and go back with one key.

    It opens on the turns, if there are any. Typing filters, Ctrl+Z undoes the chosen turn, and Tab
    leads to the snapshots and checkpoints. There, Tab turns from the ledger to the files, the
    changes and the conversations, and Enter reads one. Ctrl+R restores everything, Ctrl+T the
    context and Ctrl+O the chosen file. Each shows its plan and asks. Outside a project it starts
    from all projects in the store.

    \b
    Example:
      friendpack browse
    """
    if not terminal.can_ask():
        raise FriendpackError(_("browse needs a terminal"), _("Use `friendpack list` and `show`."))
    from friendpack.cli.browser.app import Browser
    from friendpack.keep.browse import starting_point

    def keys_for(project: Project) -> Keys:
        return keys_from(project.settings, identity, passphrase_file, ask=False)

    browser = Browser(starting_point(current_project(user_wide), user_wide=user_wide), keys_for)
    browser.run()
    return Exit.ERROR if browser.return_code else Exit.DONE
