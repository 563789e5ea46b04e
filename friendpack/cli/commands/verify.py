"""`friendpack verify`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.entry import Progress
from friendpack.errors import FriendpackError
from friendpack.keep.verify import Verified, verify_moments
from friendpack.language import _
from friendpack.report import verify as report
from friendpack.store.moment import Moment


def command(
    ref: options.Ref = None,
    everything: Annotated[bool, Option("--all", help=_("Every snapshot and checkpoint."))] = False,
    signers: Annotated[
        Path | None,
        Option("--signers", metavar="FILE", help=_("Check the signature against allowed signers.")),
    ] = None,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Check every byte of a snapshot.

    Names the damaged files, and exits 1 if there are any.

    \b
    Example:
      friendpack verify --all
    """
    if everything and ref:
        raise FriendpackError(_("--all takes no REF"), _("Drop one of the two."))
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)

    def track(moment: Moment | Path) -> AbstractContextManager[Progress]:
        return terminal.progress(report.progress_title(moment), quiet=quiet)

    def show(moment: Moment | Path, result: Verified) -> None:
        if not as_json and not (quiet and result.is_ok):
            terminal.say(report.result_lines(moment, result))

    verification = verify_moments(
        project, ref, everything=everything, keys=keys, signers=signers, track=track, show=show
    )
    if as_json:
        terminal.emit(report.verification_document(verification))
    else:
        terminal.say(report.checkpoint_lines(verification.checkpoints, quiet=quiet))
    if verification.is_damaged:
        return Exit.NO
    return Exit.DONE if verification.is_ok else Exit.ERROR
