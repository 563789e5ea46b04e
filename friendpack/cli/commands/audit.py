"""`friendpack audit`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from friendpack import jsonio
from friendpack.ask import Step
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.project.find import find_project
from friendpack.settings.read import Audience, Route

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys
    from friendpack.review.judge import Review


class FailOn(StrEnum):
    WARN = "warn"
    BLOCK = "block"


def command(
    path: Annotated[
        str | None,
        Argument(metavar="[PATH]", help=_("A folder, file or archive; - is standard input.")),
    ] = None,
    audience: Annotated[
        Audience, Option("--for", case_sensitive=False, help=_("Where it is going."))
    ] = Audience.SHARE,
    via: Annotated[
        Route | None,
        Option("--via", case_sensitive=False, help=_("Audit just what this route would carry.")),
    ] = None,
    fail_on: Annotated[
        FailOn,
        Option("--fail-on", case_sensitive=False, help=_("With `block`, a warning exits 0.")),
    ] = FailOn.WARN,
    everything: options.Everything = False,
    with_agents: options.WithAgents = False,
    whole: Annotated[bool, Option("--all", help=_("Print every finding, however many."))] = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
    as_sarif: Annotated[bool, Option("--sarif", help=_("Print SARIF 2.1.0."))] = False,
    quiet: options.Quiet = False,
) -> Exit:
    """Say what would leave, and whether it may.

    Looks for AI context, secrets and personal data, in the whole project unless PATH is given.
    Exits 0 when clear, 3 on a warning and 1 on a block.

    \b
    Example:
      friendpack audit --for publish --via npm
    """
    from friendpack.report.audit import audit_document, audit_lines, quiet_lines
    from friendpack.review.judge import review_path, review_stream, starting_point
    from friendpack.review.surroundings import Surroundings, surroundings

    if as_json and as_sarif:
        raise FriendpackError(_("--json and --sarif exclude each other"), _("Choose one."))
    target = _target(path, user_wide=user_wide, via=via, with_agents=with_agents)
    keys = _keys(target, identity, passphrase_file)
    track = terminal.tracker(quiet=quiet)
    with track(Step.READING, None) as progress:
        if path == "-":
            review = review_stream(
                find_project(), sys.stdin.buffer, audience, keys=keys, progress=progress
            )
        else:
            review = review_path(
                target or starting_point(find_project(), via),
                audience,
                via,
                everything=everything,
                with_agents=with_agents,
                keys=keys,
                progress=progress,
            )
    terminal.mention_interruption(review.project)

    if as_sarif:
        from friendpack.report.sarif import sarif

        terminal.write_bytes(jsonio.dumps(sarif(review), indent=2) + b"\n")
    elif quiet and not as_json:
        terminal.say(quiet_lines(review, whole=whole))
    else:
        is_folder = path != "-" and (target is None or target.is_dir())
        around = surroundings(review, via) if is_folder else Surroundings()
        if as_json:
            terminal.emit(audit_document(review, around), is_masked=True)
        else:
            terminal.say(audit_lines(review, around, whole=whole, each_secret=with_agents))
    return _exit_code(review, fail_on)


def _target(
    path: str | None, *, user_wide: bool, via: Route | None, with_agents: bool
) -> Path | None:
    """Check PATH against the flags, and give what they name. None means the whole project."""
    if path == "":
        raise FriendpackError(_("PATH is empty"), _("Leave it out to audit the whole project."))
    if user_wide and path:
        raise FriendpackError(_("--global takes no PATH"), _("Drop one of the two."))
    if path == "-" and via:
        raise FriendpackError(_("standard input has no route"), _("Drop --via."))
    if path == "-" and with_agents:
        raise FriendpackError(_("standard input has no agents"), _("Drop --with-agents."))
    if user_wide:
        return Path.home()
    return Path(path) if path else None


def _keys(
    target: Path | None, identity: list[Path] | None, passphrase_file: Path | None
) -> "Keys | None":
    """Give the keys, if a flag names any or the target itself is encrypted.

    An encrypted file met on the way through a folder is no reason to ask for a key.
    """
    from friendpack.crypto.header import is_encrypted_file
    from friendpack.review.subject import locate

    if not (identity or passphrase_file or (target and is_encrypted_file(target))):
        return None
    from friendpack.cli.keys import keys_from

    project = locate(target).project if target and target.exists() else find_project()
    return keys_from(project.settings, identity, passphrase_file)


def _exit_code(review: "Review", fail_on: FailOn) -> Exit:
    from friendpack.policy.levels import Action

    action = review.verdict.action
    if action is Action.BLOCK:
        return Exit.NO
    if action is Action.WARN and fail_on is FailOn.WARN:
        return Exit.WARNINGS
    return Exit.DONE
