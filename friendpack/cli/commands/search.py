"""`friendpack search`."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.every import run_for
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.context.agent_paths import agent_path, is_conversation
from friendpack.keep.search.find import Match, SearchResult, search
from friendpack.keep.search.holders import count_moments
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.text import printable

_MOST_NAMED = 6


def command(
    wanted: Annotated[str, Argument(metavar="TEXT", help="Letter case and width do not matter.")],
    all_files: Annotated[bool, Option("--all-files", help="Not just the context.")] = False,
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
    matched = False

    def job(project: Project) -> Exit:
        nonlocal matched
        keys = keys_from(project.settings, identity, passphrase_file)
        with terminal.progress("Searching") as progress:
            found = search(
                project, wanted, all_files=all_files, reveal=reveal, keys=keys, progress=progress
            )
        matched |= bool(found.matches)
        terminal.note(
            f"{style.warning('warning:')} not searched: {printable(why)}" for why in found.unread
        )
        if as_json:
            terminal.emit({"matches": _documents(found), "unread": found.unread})
        else:
            terminal.say(_lines(found))
        return Exit.DONE

    code = run_for(job, every=every, user_wide=user_wide, quiet=True, as_json=as_json)
    if not (matched or as_json):
        terminal.note("No match." if all_files else "No match in the context; try --all-files.")
    return code or (Exit.DONE if matched else Exit.NO)


def _documents(found: SearchResult) -> list[dict[str, object]]:
    fields = ("archive", "number", "label", "created")
    moments = {
        moment.name: {name: getattr(moment, name) for name in fields} for moment in found.moments
    }
    held: dict[int, list[object]] = {}
    documents: list[dict[str, object]] = []
    for match in found.matches:
        if match.held_by not in held:
            held[match.held_by] = [moments[moment.name] for moment in found.holding(match)]
        parsed = agent_path(match.path) if is_conversation(match.path) else None
        documents.append(
            {
                "path": match.path,
                "line": match.line,
                "text": match.text,
                "exact": match.exact,
                "current": match.is_current,
                "agent": parsed and parsed.agent,
                "conversation": parsed and parsed.conversation,
                "snapshots": held[match.held_by],
            }
        )
    return documents


def _lines(found: SearchResult) -> Iterator[str]:
    exact = True
    for match in found.matches:
        if exact and not match.exact:
            yield style.dim("With all the words:")
        exact, place = match.exact, f"{style.bold(printable(match.path))}:{match.line}"
        if (parsed := agent_path(match.path)) and parsed.is_conversation:
            place = style.bold(f"{parsed.agent} {printable(parsed.conversation)}")
        yield f"{place}: {printable(match.text)}"
        yield style.dim(f"    in {printable(', '.join(_holders(found, match)))}")


def _holders(found: SearchResult, match: Match) -> list[str]:
    """The newest few, and the oldest."""
    total, moments = (
        count_moments(match.held_by),
        list(islice(found.holding(match), _MOST_NAMED)),
    )
    if total > _MOST_NAMED:
        moments[-2:] = [found.oldest_holding(match)]
    names = [" ".join(filter(None, (moment.shown_ref, moment.label))) for moment in moments]
    if total > _MOST_NAMED:
        names.insert(-1, f"{total - len(moments)} more")
    return ["today's files"] * match.is_current + names
