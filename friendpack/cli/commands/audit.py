"""`friendpack audit`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from friendpack import jsonio
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.project.find import find_project
from friendpack.settings.read import Audience, Route

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys


class FailOn(StrEnum):
    WARN = "warn"
    BLOCK = "block"


def command(
    path: Annotated[
        str | None,
        Argument(metavar="[PATH]", help="A folder, file or archive; - is standard input."),
    ] = None,
    audience: Annotated[
        Audience, Option("--for", case_sensitive=False, help="Where it is going.")
    ] = Audience.SHARE,
    via: Annotated[
        Route | None,
        Option("--via", case_sensitive=False, help="Audit just what this route would carry."),
    ] = None,
    fail_on: Annotated[
        FailOn, Option("--fail-on", case_sensitive=False, help="With `block`, a warning exits 0.")
    ] = FailOn.WARN,
    everything: options.Everything = False,
    with_agents: options.WithAgents = False,
    whole: Annotated[bool, Option("--all", help="Print every finding, however many.")] = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
    as_sarif: Annotated[bool, Option("--sarif", help="Print SARIF 2.1.0.")] = False,
    quiet: options.Quiet = False,
) -> Exit:
    """Say what would leave, and whether it may.

    Looks for AI context, secrets and personal data, in the whole project unless PATH is given.
    Exits 0 when clear, 3 on a warning and 1 on a block.

    \b
    Example:
      friendpack audit --for publish --via npm
    """
    from friendpack.cli.terminal import mention_interruption
    from friendpack.policy.levels import Action
    from friendpack.report.audit import audit_document, audit_lines, quiet_lines
    from friendpack.review.judge import review_path, review_stream, starting_point
    from friendpack.review.surroundings import Surroundings, surroundings

    if as_json and as_sarif:
        raise FriendpackError("--json and --sarif exclude each other", "Choose one.")
    if path == "":
        raise FriendpackError("PATH is empty", "Leave it out to audit the whole project.")
    if user_wide and path:
        raise FriendpackError("--global takes no PATH", "Drop one of the two.")
    if path == "-" and (via or with_agents):
        what, flag = ("route", "--via") if via else ("agents", "--with-agents")
        raise FriendpackError(f"standard input has no {what}", f"Drop {flag}.")
    target = Path.home() if user_wide else Path(path) if path else None
    keys = _keys(target, identity, passphrase_file)
    with terminal.progress("Reading", quiet=quiet) as progress:
        if path == "-":
            review = review_stream(
                find_project(), sys.stdin.buffer, audience, keys=keys, progress=progress
            )
        else:
            place = target or starting_point(find_project(), via)
            review = review_path(
                place,
                audience,
                via,
                everything=everything,
                with_agents=with_agents,
                keys=keys,
                progress=progress,
            )
    mention_interruption(review.project)

    if as_sarif:
        from friendpack.report.sarif import sarif

        terminal.write_bytes(jsonio.dumps(sarif(review), indent=2) + b"\n")
    elif quiet and not as_json:
        terminal.say(quiet_lines(review, whole=whole))
    else:
        around = Surroundings()
        if path != "-" and (target is None or target.is_dir()):
            at_root = review.base == review.project.root
            around = surroundings(review, all_routes=at_root and via in (None, Route.FOLDER))
        if as_json:
            terminal.emit(audit_document(review, around))
        else:
            terminal.say(audit_lines(review, around, whole=whole, each_secret=with_agents))
    warned = Exit.DONE if fail_on is FailOn.BLOCK else Exit.WARNINGS
    return {Action.BLOCK: Exit.NO, Action.WARN: warned}.get(review.verdict.action, Exit.DONE)


def _keys(
    target: Path | None, identity: list[Path] | None, passphrase_file: Path | None
) -> "Keys | None":
    """An encrypted file met on the way through a folder is no reason to ask for a key."""
    from friendpack.crypto.age import is_encrypted_file
    from friendpack.review.subject import locate

    if not (identity or passphrase_file or (target and is_encrypted_file(target))):
        return None
    from friendpack.cli.keys import keys_from

    project = locate(target).project if target and target.exists() else find_project()
    return keys_from(project.settings, identity, passphrase_file)
