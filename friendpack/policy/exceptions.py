"""Which recorded exception, if any, covers a finding."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache

from friendpack.entry import within
from friendpack.finding import Category, Finding
from friendpack.patterns import Patterns
from friendpack.settings.read import Allow, Audience
from friendpack.text import fold, nfc

_INSIDE_A_FILE = (Category.SECRET, Category.PERSONAL)
_PACKAGE = re.compile(r"\.(tgz|whl|crate)$|(^|/)dist/[^/]+\.tar\.gz$")


def widest(audiences: Iterable[Audience]) -> Audience:
    return max(audiences, key=list(Audience).index)


def in_force(exceptions: Iterable[Allow], audience: Audience, today: date) -> list[Allow]:
    """Keep the exceptions that hold today for this audience."""
    return [exception for exception in exceptions if _is_in_force(exception, audience, today)]


def _is_in_force(exception: Allow, audience: Audience, today: date) -> bool:
    """An exception lasts through its last day, and holds for narrower audiences than its own."""
    if exception.until is not None and today > exception.until:
        return False
    if exception.audience is None:
        return True
    return widest([exception.audience, audience]) is exception.audience


def exception_for(finding: Finding, exceptions: Sequence[Allow], prefix: str = "") -> Allow | None:
    for exception in exceptions:
        if _covers(exception, finding, prefix):
            return exception
    return None


def _covers(exception: Allow, finding: Finding, prefix: str) -> bool:
    if exception.rule and fold(exception.rule) != fold(finding.rule):
        return False
    if exception.fingerprint and fold(exception.fingerprint).strip() != finding.fingerprint:
        return False
    if not exception.path:
        return True
    is_specific = bool(exception.fingerprint or exception.rule)
    if finding.category in _INSIDE_A_FILE and not is_specific:
        return False
    # Whoever allows a folder of notes has not vouched for an encrypted zip that turns up in it.
    below = is_specific or finding.category is not Category.UNSCANNED
    return any(_names(exception.path, path, below) for path in _paths(finding, prefix))


def _paths(finding: Finding, prefix: str) -> list[str]:
    """Give its path from the root and, in a built package, the path that it was packed from."""
    path = posixpath.normpath(prefix + finding.path)
    if not finding.inner or not _PACKAGE.search(path):
        return [path]
    if path.endswith(".whl"):
        return [path, finding.inner]
    _top_folder, _slash, packed_from = finding.inner.partition("/")
    return [path, packed_from]


def _names(written: str, path: str, below: bool) -> bool:
    """Whether a path or a pattern with `*` names this file or, with `below`, a folder above it."""
    name = posixpath.normpath(nfc(written).replace("\\", "/")).lstrip("/")
    if path == written or nfc(path) == name:
        return True
    if below and (name == "." or within(nfc(path), name)):
        return True
    if "*" not in name:
        return False
    return _pattern(name).ignores(path) if below else bool(_pattern(name).decide(path, False))


@cache
def _pattern(name: str) -> Patterns:
    return Patterns(["/" + name])
