"""`friendpack browse`."""

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.project.model import Project
from friendpack.project.owner import has_marker
from friendpack.project.stored import NoMomentsError, stored_projects


def command(
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
) -> Exit:
    """Look through the snapshots and checkpoints, and restore with one key.

    Typing filters. Tab turns from the ledger to the files, the changes and the conversations, and
    Enter reads one. Ctrl+R restores everything, Ctrl+T the context and Ctrl+O the chosen file, each
    after its plan and question. Outside a project it starts from all projects in the store.

    \b
    Example:
      friendpack browse
    """
    if not terminal.can_ask():
        raise FriendpackError("browse needs a terminal", "Use `friendpack list` and `show`.")
    from friendpack.cli.browser.app import Browser

    def keys_for(project: Project) -> Keys:
        return keys_from(project.settings, identity, passphrase_file, ask=False)

    project = current_project(user_wide)
    inside = user_wide or (not project.is_global and has_marker(project.root))
    if project.store.has_moments() and (user_wide or not project.is_global):
        browser = Browser(project, keys_for)
    elif not inside and (stored := stored_projects()):
        browser = Browser(stored, keys_for)
    else:
        raise NoMomentsError(project)
    browser.run()
    return Exit.ERROR if browser.return_code else Exit.DONE
