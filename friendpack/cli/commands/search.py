"""`friendpack search`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.every import run_for
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.keep.search.find import search
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.report import search as report
from friendpack.review.reading import may_read


def command(
    wanted: Annotated[
        str, Argument(metavar="TEXT", help=_("Letter case and width do not matter."))
    ],
    all_files: Annotated[bool, Option("--all-files", help=_("Not just the context."))] = False,
    reveal: options.Reveal = False,
    every: options.Every = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Find a text in the context, today's and every moment's.

    Lines with the exact text come first, then those with all its words. Each is shown once, with
    the moments that have it. Exits 1 if there is none.

    \b
    Example:
      friendpack search "ログ JSON"
    """
    has_matched = False
    own_eyes = terminal.is_users_own()

    def job(project: Project) -> Exit:
        nonlocal has_matched
        if every and not may_read(project.level, own_eyes=own_eyes):
            terminal.mention_withholding(project)
            return Exit.DONE
        keys = keys_from(project.settings, identity, passphrase_file)
        with terminal.progress(report.progress_title()) as progress:
            result = search(
                project,
                wanted,
                all_files=all_files,
                reveal=reveal,
                keys=keys,
                progress=progress,
                own_eyes=own_eyes,
            )
        if result.matches:
            has_matched = True
        terminal.note(report.unread_warnings(result))
        if as_json:
            terminal.emit(report.search_document(result))
        else:
            terminal.say(report.match_lines(result))
        return Exit.DONE

    code = run_for(job, every=every, user_wide=user_wide, quiet=True, as_json=as_json)
    if not (has_matched or as_json):
        terminal.note(report.no_match_note(all_files=all_files))
    if code is Exit.DONE and not has_matched:
        return Exit.NO
    return code
