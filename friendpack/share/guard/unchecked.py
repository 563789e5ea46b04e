"""Findings for what would leave, and cannot be seen before the command runs."""

import hashlib

from friendpack.finding import Category, Finding
from friendpack.language import N_
from friendpack.routes.causes import EXACT_WAYS, Unknown
from friendpack.routes.route import Unbuilt

# A finding's words are data, like a rule's. The fingerprint is made from the reason, and users'
# exceptions name fingerprints, so a reason here must never be reworded.
_REASONS_AND_REMEDIES = {
    Unknown.PIPED_DATA: (
        N_("it comes from standard input"),
        N_("Save it to a file, and give the file."),
    ),
    Unknown.PIPED_DOCKERFILE: (
        N_("the Dockerfile comes from standard input"),
        N_("Give -f a file."),
    ),
    Unknown.PIPED_CONTEXT: (
        N_("the context comes from standard input"),
        N_("Give a folder as the context."),
    ),
    Unknown.OTHER_REPOSITORY: (
        N_("it names its repository by an option"),
        N_("Use `git -C FOLDER push` instead."),
    ),
}
_BUILD_REASON = N_("the build runs code of the project's choosing, which may add files")
_SCRIPTS_REASON = "{scripts} would run after the audit, and may build files"


def unknown_finding(unknown: Unknown) -> Finding:
    reason, remedy = _REASONS_AND_REMEDIES[unknown]
    return _finding(".", reason, remedy)


def operand_finding(operand: str) -> Finding:
    return _finding(
        operand, "", N_("Make it in a command of its own first, so that it can be read.")
    )


def unbuilt_finding(unbuilt: Unbuilt) -> Finding:
    remedy = EXACT_WAYS[unbuilt.route].format(tool=unbuilt.tool)
    return _finding(unbuilt.path, _reason_of(unbuilt), remedy)


def _reason_of(unbuilt: Unbuilt) -> str:
    if not unbuilt.scripts:
        return _BUILD_REASON
    *others, last = (f"`{script}`" for script in unbuilt.scripts)
    return _SCRIPTS_REASON.format(scripts=f"{', '.join(others)} and {last}" if others else last)


def _finding(path: str, reason: str, remedy: str) -> Finding:
    return Finding(
        path=path,
        category=Category.UNSCANNED,
        rule="not-yet-known",
        title=N_("cannot be checked before the command runs"),
        preview=reason,
        remedy=remedy,
        fingerprint=hashlib.sha256(ascii((path, reason)).encode()).hexdigest()[:16],
    )
