"""`friendpack allow`."""

from datetime import date
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.settings.read import Audience
from friendpack.text import fold


def command(
    target: Annotated[
        str,
        Argument(metavar="FINGERPRINT|PATH", help=_("One finding, or a file, folder or pattern.")),
    ],
    reason: Annotated[str, Option("--reason", metavar="TEXT", help=_("Why this may leave."))],
    until: Annotated[
        str | None, Option("--until", metavar="DATE", help=_("Its last day, as YYYY-MM-DD."))
    ] = None,
    audience: Annotated[
        Audience | None,
        Option("--for", case_sensitive=False, help=_("The widest audience. Default: any.")),
    ] = None,
    rule: Annotated[
        str | None,
        Option("--rule", metavar="RULE", help=_("With a path: allow this rule's findings in it.")),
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
    from friendpack.report.allow import allow_document, allow_lines, unchecked_line
    from friendpack.review.allow import allow

    project = current_project(user_wide=user_wide)
    last_day = _parse_date(until) if until else None
    allowed = allow(
        project, target, reason, rule=rule, until=last_day, audience=audience, dry_run=dry_run
    )
    if as_json:
        terminal.emit(allow_document(allowed))
    elif not quiet:
        terminal.say(allow_lines(allowed))
        if allowed.may_match_nothing:
            terminal.note(unchecked_line())
    return Exit.DONE


def _parse_date(written: str) -> date:
    numbers = fold(written).replace("/", "-").split("-")
    try:
        return date(*map(int, numbers))
    except (TypeError, ValueError, OverflowError) as error:
        message = _("`{text}` is not a date").format(text=written)
        raise FriendpackError(message, _("Write it as YYYY-MM-DD.")) from error
