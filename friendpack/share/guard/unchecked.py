"""Findings for what would leave, and cannot be seen before the command runs."""

import hashlib

from friendpack.finding import Category, Finding
from friendpack.language import _
from friendpack.routes.causes import Unknown
from friendpack.routes.route import Unbuilt
from friendpack.routes.words import unknown_texts

# Fingerprints are made from these, and users' exceptions name the fingerprints. They are never
# shown, and must stay as they are whatever becomes of the wording.
_UNKNOWN_SEEDS = {
    Unknown.PIPED_DATA: "it comes from standard input",
    Unknown.PIPED_DOCKERFILE: "the Dockerfile comes from standard input",
    Unknown.PIPED_CONTEXT: "the context comes from standard input",
    Unknown.OTHER_REPOSITORY: "it names its repository by an option",
}
_BUILD_SEED = "the build runs code of the project's choosing, which may add files"
_SCRIPTS_SEED = "{scripts} would run after the audit, and may build files"


def unknown_finding(unknown: Unknown) -> Finding:
    reason, remedy = unknown_texts(unknown)
    return _finding(".", reason, remedy, _UNKNOWN_SEEDS[unknown])


def unbuilt_finding(unbuilt: Unbuilt) -> Finding:
    return _finding(unbuilt.path, unbuilt.reason, unbuilt.remedy, _seed_of(unbuilt))


def _seed_of(unbuilt: Unbuilt) -> str:
    if not unbuilt.scripts:
        return _BUILD_SEED
    *others, last = (f"`{script}`" for script in unbuilt.scripts)
    return _SCRIPTS_SEED.format(scripts=f"{', '.join(others)} and {last}" if others else last)


def _finding(path: str, reason: str, remedy: str, seed: str) -> Finding:
    return Finding(
        path=path,
        category=Category.UNSCANNED,
        rule="not-yet-known",
        title=_("cannot be checked before the command runs"),
        preview=reason,
        remedy=remedy,
        fingerprint=hashlib.sha256(ascii((path, seed)).encode()).hexdigest()[:16],
    )
