"""Which recorded exception, if any, covers a finding."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache

from friendpack.entry import within
from friendpack.finding import Category, Finding
from friendpack.patterns import Patterns
from friendpack.settings import Allow, Audience
from friendpack.text import fold, nfc

_INSIDE_A_FILE = (Category.SECRET, Category.PERSONAL)
_PACKAGE = re.compile(r"\.(tgz|whl|crate)$|(^|/)dist/[^/]+\.tar\.gz$")


def widest(audiences: Iterable[Audience]) -> Audience:
    return max(audiences, key=list(Audience).index)


def in_force(exceptions: Iterable[Allow], audience: Audience, today: date) -> list[Allow]:
    """An exception lasts through its last day, and holds for narrower audiences than its own."""
    return [
        exception
        for exception in exceptions
        if (exception.until is None or today <= exception.until)
        and (
            exception.audience is None
            or widest([exception.audience, audience]) is exception.audience
        )
    ]


def exception_for(finding: Finding, exceptions: Sequence[Allow], prefix: str = "") -> Allow | None:
    return next((one for one in exceptions if _covers(one, finding, prefix)), None)


def _covers(exception: Allow, finding: Finding, prefix: str) -> bool:
    if exception.rule and fold(exception.rule) != fold(finding.rule):
        return False
    if exception.path and not any(_names(exception.path, one) for one in _paths(finding, prefix)):
        return False
    if exception.fingerprint:
        return fold(exception.fingerprint).strip() == finding.fingerprint
    return bool(exception.path) and (bool(exception.rule) or finding.category not in _INSIDE_A_FILE)


def _paths(finding: Finding, prefix: str) -> list[str]:
    """Its path from the root and, in a built package, the path that it was packed from."""
    path = posixpath.normpath(prefix + finding.path)
    if finding.inner and _PACKAGE.search(path):
        return [path, finding.inner if path.endswith(".whl") else finding.inner.partition("/")[2]]
    return [path]


def _names(written: str, path: str) -> bool:
    """Whether a file, a folder or a pattern with `*`, written from the root, takes in `path`."""
    name = posixpath.normpath(nfc(written).replace("\\", "/")).lstrip("/")
    if name == "." or within(nfc(path), name) or path == written:
        return True
    return "*" in name and _pattern(name).ignores(path)


@cache
def _pattern(name: str) -> Patterns:
    return Patterns(["/" + name])
