"""What an agent is told about a command that it is about to run."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.errors import FriendpackError, explain
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding
from friendpack.policy.levels import Action
from friendpack.report import wording
from friendpack.review.gate import BlockedError, Warnings, admit
from friendpack.review.judge import Review
from friendpack.scan.mask import mask
from friendpack.share.guard.script import judge_script
from friendpack.text import printable, series

_SHOWN = 8
_NOT_YOURS = "Do not work around this: what may leave is the user's decision. Tell them."


def answer(agent: Agent, script: str, folder: Path) -> dict[str, object] | None:
    """None lets it run. The words never suggest an exception, or another way past the gate."""

    @cache
    def on_publish() -> None:
        sys.stdout.buffer.write(b"\n")
        sys.stdout.buffer.flush()

    try:
        judged = judge_script(script, folder, on_publish)
    except (FriendpackError, OSError) as error:
        cause = mask((explain(error) if isinstance(error, OSError) else error).message)
        return {
            "reason": f"friendpack could not check this command: {cause}. {_NOT_YOURS}",
            "ask": False,
        }
    warned: list[Warnings] = []
    for name, found in sorted(judged.reviews, key=lambda pair: -pair[1].verdict.action.severity):
        if found.verdict.action is Action.BLOCK:
            with suppress(BlockedError):
                admit(found, f"{name}, by {agent.title}", lambda warnings: False)
            lines = _lines(
                f"friendpack blocked `{name}`", found, found.verdict.findings(Action.BLOCK)
            )
            return {"reason": "\n".join([*lines, _NOT_YOURS]), "ask": False}
        warned += filter(None, [admit(found, name, lambda warnings: False, dry_run=True).unasked])
    lines = (
        [f"friendpack: this command would {series(dict.fromkeys(judged.lifts))}."]
        if judged.lifts
        else []
    )
    for warnings in warned:
        lines += _lines("friendpack has a warning", warnings.review, warnings.findings)
    if not lines:
        return None
    asks = agent.can_ask
    last = (
        "It needs the user's consent." if asks else "Only the user can consent. Ask them to run it."
    )
    return {"reason": "\n".join([*lines, last]), "ask": asks}


def _lines(lead: str, found: Review, findings: list[Finding]) -> list[str]:
    lines = [f"{lead}: {wording.reason(findings)}."]
    if found.wider:
        lines.append(f"All that it could send was audited, because {mask(found.wider)}.")
    own = [finding for finding in findings if finding.category is not Category.BOUNDARY]
    for finding in own[:_SHOWN]:
        place = finding.path + (f":{finding.line}" if finding.line else "")
        details = [
            f"{place} (in {finding.inner})" if finding.inner else place,
            finding.title,
            finding.preview,
        ]
        lines.append("  " + ": ".join(filter(None, details)))
    lines += [f"  and {len(own) - _SHOWN:,} more"] if own[_SHOWN:] else []
    categories = {finding.category for finding in own}
    if any(finding.committed for finding in own):
        lines.append(
            "A later commit does not take it back: the commits that hold it must be rewritten."
        )
    if Category.SECRET in categories:
        lines.append("Take the secrets out of the files.")
    if categories.intersection(CONTEXT_CATEGORIES):
        lines.append("Keep the context out: `friendpack protect` shows the ignore lines for that.")
    if Category.UNSCANNED in categories:
        lines.append(
            "Build or save what would be sent first, and send that file, so that it can be read."
        )
    return list(map(printable, lines))
