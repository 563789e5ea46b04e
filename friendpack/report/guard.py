"""Say what `guard` would do."""

from friendpack.language import _
from friendpack.share.guard.check import Guarded
from friendpack.text import printable


def dry_run_line(guarded: Guarded, *, yes: bool) -> str:
    if guarded.has_warnings and not yes:
        return _("Would ask, then run {command}.").format(command=printable(guarded.name))
    return _("Would run {command}.").format(command=printable(guarded.name))
