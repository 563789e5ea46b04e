"""`friendpack allow`."""

from datetime import date
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.report import style
from friendpack.report.wording import describe
from friendpack.settings.read import Audience, settings_file
from friendpack.text import fold, printable

_UNCHECKED = "No file was read. If this matches a finding, the next audit lists it as allowed."


def command(
    target: Annotated[
        str, Argument(metavar="FINGERPRINT|PATH", help="One finding, or a file, folder or pattern.")
    ],
    reason: Annotated[str, Option("--reason", metavar="TEXT", help="Why this may leave.")],
    until: Annotated[
        str | None, Option("--until", metavar="DATE", help="Its last day, as YYYY-MM-DD.")
    ] = None,
    audience: Annotated[
        Audience | None,
        Option("--for", case_sensitive=False, help="The widest audience. Default: any."),
    ] = None,
    rule: Annotated[
        str | None,
        Option("--rule", metavar="RULE", help="With a path: allow this rule's findings in it."),
    ] = None,
    user_wide: options.Global = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> Exit:
    """Record an exception, with its reason, in friendpack.toml.

    Allowing a path accepts what the file is, such as a log or a summary. The secrets and personal
    data in it still count, unless --rule names their rule.

    \b
    Example:
      friendpack allow .friend/ai-interaction.summary.md --for publish --reason "Our changelog"
    """
    from friendpack.review.allow import allow

    project = current_project(user_wide=user_wide)
    day = _day(until) if until else None
    exception, changed = allow(
        project, target, reason, rule=rule, until=day, audience=audience, dry_run=dry_run
    )
    file = settings_file(project.root)
    if as_json:
        terminal.emit(
            {"exception": exception, "file": file, "changed": changed, "dry_run": dry_run}
        )
    elif not quiet:
        done = "Already allowed" if not changed else "Would allow" if dry_run else "Allowed"
        terminal.say(
            [f"{done} {printable(describe(exception))}", style.dim(f"in {style.place(file)}")]
        )
        if exception.fingerprint or "*" in target:
            terminal.note(f"{style.dim('note:')} {_UNCHECKED}")
    return Exit.DONE


def _day(written: str) -> date:
    try:
        return date(*map(int, fold(written).replace("/", "-").split("-")))
    except (TypeError, ValueError, OverflowError) as error:
        raise FriendpackError(f"`{written}` is not a date", "Write it as YYYY-MM-DD.") from error
