"""Why a project is not fully saved or copied, in words, and what a hook tells the user of it."""

from datetime import datetime
from pathlib import Path

from friendpack.agents.problems import Problem, ProblemKind
from friendpack.agents.registry import title_of
from friendpack.keep.checkpoint.look import MOST_FILES
from friendpack.language import N_, _, all_of, from_english
from friendpack.report import style
from friendpack.settings.read import user_folder
from friendpack.system import shell
from friendpack.text import printable

_CAUSES = {
    ProblemKind.FAILED: N_("no checkpoint could be taken: {first}"),
    ProblemKind.LATE: N_("a checkpoint was not done in time, and the agent did not wait for it"),
    ProblemKind.TOO_LARGE: N_(
        "the project is past the limit for checkpoints, which leave out {paths}"
    ),
    ProblemKind.UNREAD: N_("the last checkpoint could not read {paths}"),
    ProblemKind.MANY_FILES: N_(
        "the project has over {most:,} files, so the agent waits for a checkpoint only at a "
        "turn's first write and before a command that is known to destroy"
    ),
    ProblemKind.NO_TURNS: N_("the files are saved, but the last turn could not be recorded"),
    ProblemKind.OLD_HOOK: N_("the hook in {agent} is out of date, and does not see every write"),
    ProblemKind.COPY_REFUSED: N_("the last sync was refused: {first}"),
    ProblemKind.COPY_FAILED: N_("the last sync failed: {first}"),
    ProblemKind.COPY_BEHIND: N_("the copy at {first} is more than three days behind"),
    ProblemKind.COPY_UNSCRUBBED: N_("the copy at {first} still holds what was scrubbed"),
    ProblemKind.SCRUB_UNFINISHED: N_("a scrub was interrupted"),
    ProblemKind.AUTO_REFUSED: N_("the last sync to {last} was refused: {first}"),
    ProblemKind.AUTO_FAILED: N_("the last sync to {last} failed: {first}"),
    ProblemKind.AUTO_PARTIAL: N_("the automatic copy lacks {paths}"),
}
_HINTS = {
    ProblemKind.LATE: N_("Run `friendpack checkpoint` to see what holds it up."),
    ProblemKind.TOO_LARGE: N_(
        "Name them in .friendpackignore, or raise checkpoint_limit_mb in ~/.friend/friendpack.toml."
    ),
    ProblemKind.UNREAD: N_("`friendpack checkpoint` says why."),
    ProblemKind.MANY_FILES: N_("Name the folders that need no saving in .friendpackignore."),
    ProblemKind.NO_TURNS: N_("`friendpack verify --all` checks the store."),
    ProblemKind.OLD_HOOK: N_("Run `friendpack hooks install --agent {first}`."),
    ProblemKind.COPY_REFUSED: N_("Run `friendpack sync` at a terminal to see what stops it."),
    ProblemKind.COPY_BEHIND: N_("`friendpack sync` brings the copy up to date."),
    ProblemKind.AUTO_REFUSED: N_(
        "Run `friendpack sync {last}` at a terminal to see what stops it."
    ),
    ProblemKind.COPY_UNSCRUBBED: N_("`friendpack sync {last} --delete` replaces it."),
    ProblemKind.SCRUB_UNFINISHED: N_("Run `friendpack scrub` again to finish it."),
    ProblemKind.AUTO_PARTIAL: N_("`friendpack sync` says why."),
}


def problem_text(problem: Problem) -> str:
    first, paths = next(iter(problem.details), ""), list(problem.details)
    if problem.more:
        paths.append(_("{count:,} more").format(count=problem.more))
    return _(_CAUSES[problem.kind]).format(
        first=from_english(first),
        last=_last_detail(problem),
        paths=all_of(paths),
        most=MOST_FILES,
        agent=title_of(first),
    )


def problem_hint(problem: Problem) -> str:
    if problem.kind in (ProblemKind.FAILED, ProblemKind.COPY_FAILED, ProblemKind.AUTO_FAILED):
        return from_english(problem.details[1])
    if problem.kind is ProblemKind.AUTO_REFUSED and problem.details[1]:
        return from_english(problem.details[1])
    first, last = next(iter(problem.details), ""), shell.argument(_last_detail(problem))
    return _(_HINTS[problem.kind]).format(first=first, last=last)


def _last_detail(problem: Problem) -> str:
    return problem.details[-1] if problem.details else ""


def stale_text(problem: Problem, moment: str) -> str:
    sentence = _("{moment} may be stale or lack files: since {time}, {cause}")
    since = f"{datetime.fromtimestamp(problem.since):%Y-%m-%d %H:%M}"
    return sentence.format(moment=moment, time=since, cause=problem_text(problem))


def problem_notice(problem: Problem, folder: str) -> str:
    notice = _("friendpack: {folder} is not fully protected: {cause}. {hint}").format(
        folder=style.place(folder), cause=problem_text(problem), hint=problem_hint(problem)
    )
    if Path(folder) == user_folder().resolve():
        notice += " " + _("For this folder, give friendpack's commands --global.")
    return printable(notice)


def failure_notice(message: str, folder: str) -> str:
    notice = _("friendpack: no checkpoint of {folder} could be taken: {cause}.")
    return printable(notice.format(folder=style.place(folder), cause=message))


def plain_folder_notice(folder: str) -> str:
    return _(
        "friendpack now keeps checkpoints of {folder}, so that what an agent does there can be "
        "undone. `friendpack status` shows them."
    ).format(folder=style.place(folder))


def left_alone_notice(folder: str) -> str:
    return _(
        "friendpack keeps no checkpoints of {folder}, which is the home folder's or the system's. "
        "Start the agent in a project's own folder to have its work saved."
    ).format(folder=style.place(folder))


def bug_words(error: Exception) -> tuple[str, str]:
    """Give the message and the hint for an error that should never happen."""
    message = _("friendpack has a bug ({name})").format(name=type(error).__name__)
    return message, _("`friendpack checkpoint` shows it.")
