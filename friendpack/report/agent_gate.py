"""What an agent is told about a command that it may not simply run.

A model reads this, so it is English in every language and nothing here goes through gettext. The
words never suggest an exception, or another way past the gate.
"""

from collections.abc import Iterator, Sequence

from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding
from friendpack.policy.levels import Action
from friendpack.project.masker import Masker
from friendpack.report import wording
from friendpack.report.routes import doubt_text
from friendpack.review.judge import Review
from friendpack.settings.read import FILE_NAME
from friendpack.share.agent_gate.gate import Blocked, NeedsConsent, Objection, Unchecked
from friendpack.share.agent_gate.lifts import Lift
from friendpack.text import printable

_MOST_FINDINGS = 8
_NOT_YOURS = "Do not work around this: what may leave is the user's decision. Tell them."
_LIFTS = {
    Lift.ANSWER_YES: "answer yes to a warning",
    Lift.CHANGE_SETTINGS: f"change {FILE_NAME}, which holds the level and the exceptions",
    Lift.RESTORE_SETTINGS: f"bring back an older {FILE_NAME}, which holds the level",
    Lift.LOWER_LEVEL: "lower the project's level",
    Lift.RECORD_EXCEPTION: "record an exception",
    Lift.DELETE_MOMENTS: "delete saved moments",
    Lift.SCRUB_HISTORY: "rewrite conversations and saved moments for good",
    Lift.REMOVE_HOOK: "remove a hook",
    Lift.DISABLE_GIT_HOOKS: "turn git's hooks off",
}


def document(objection: Objection, *, can_ask: bool) -> dict[str, object]:
    """Make the hook's answer. `can_ask` is whether the agent can put a question to its user."""
    if isinstance(objection, Unchecked):
        cause = Masker(None).message(objection.error.message)
        reason = f"friendpack could not check this command: {cause}. {_NOT_YOURS}"
        return {"reason": reason, "ask": False}
    if isinstance(objection, Blocked):
        return {"reason": "\n".join(_blocked_lines(objection)), "ask": False}
    return {"reason": "\n".join(_consent_lines(objection, can_ask)), "ask": can_ask}


def _blocked_lines(blocked: Blocked) -> Iterator[str]:
    findings = blocked.review.verdict.findings(Action.BLOCK)
    yield printable(f"friendpack blocked `{blocked.command}`: {wording.reason(findings)}.")
    yield from map(printable, _detail_lines(blocked.review, findings))
    yield _NOT_YOURS


def _consent_lines(needed: NeedsConsent, can_ask: bool) -> Iterator[str]:
    if needed.lifts:
        yield f"friendpack: this command would {_english_list(needed.lifts)}."
    said: set[Finding] = set()
    for warnings in needed.warnings:
        if findings := [finding for finding in warnings.findings if finding not in said]:
            said.update(findings)
            yield printable(f"friendpack has a warning: {wording.reason(findings)}.")
            yield from map(printable, _detail_lines(warnings.review, findings))
    if can_ask:
        yield "It needs the user's consent."
    else:
        yield "Only the user can consent. Ask them to run it."


def _english_list(lifts: Sequence[Lift]) -> str:
    """Join like `language.all_of`, whose `and` would be translated."""
    *others, last = (_LIFTS[lift] for lift in lifts)
    return f"{', '.join(others)} and {last}" if others else last


def _detail_lines(review: Review, findings: Sequence[Finding]) -> Iterator[str]:
    if review.wider:
        doubt = Masker(review.project).message(doubt_text(review.wider))
        yield f"All that it could send was audited, because {doubt}."
    in_files = [finding for finding in findings if finding.category is not Category.BOUNDARY]
    yield from map(_finding_line, in_files[:_MOST_FINDINGS])
    if len(in_files) > _MOST_FINDINGS:
        yield f"  and {len(in_files) - _MOST_FINDINGS:,} more"
    categories = {finding.category for finding in in_files}
    if any(finding.committed for finding in in_files):
        yield "A later commit does not take it back: the commits that hold it must be rewritten."
    if Category.SECRET in categories:
        yield "Take the secrets out of the files, or leave those files out."
    if categories.intersection(CONTEXT_CATEGORIES):
        yield "Keep the context out: `friendpack protect` shows the ignore lines for that."
    if Category.UNSCANNED in categories:
        yield "Build or save what would be sent first, and send that file, so that it can be read."


def _finding_line(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    if finding.inner:
        place = f"{place} (in {finding.inner})"
    return "  " + ": ".join(filter(None, (place, finding.title, wording.preview(finding))))
