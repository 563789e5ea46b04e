"""What the copiers' command lines have in common."""

import os
import re
from collections.abc import Collection, Iterable

from friendpack.language import _
from friendpack.policy.destination import remote_name
from friendpack.routes.arguments import Arguments, option_words, positive
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import UNSEEN


def local_sources(operands: Iterable[str]) -> list[str]:
    """Keep the operands that are on this machine, since a download sends nothing from it."""
    return [word for word in operands if remote_name(word) is None or os.path.lexists(word)]


def choosing_options(
    arguments: Arguments, valued: Collection[str], switches: Collection[str]
) -> list[str]:
    """Return the user's options that choose files, in their order."""
    options = []
    for name, value in arguments.options:
        if name in valued and not _is_known_now(name, value or ""):
            message = _("the value of {option} is known only when the command runs")
            raise CannotCheckError(message.format(option=name))
        if name in valued or name in switches or positive(name) in switches:
            options += option_words(name, value)
    return options


def _is_known_now(name: str, value: str) -> bool:
    names_a_list = name.endswith(("-from", "-from-raw"))
    if names_a_list and not os.path.isfile(value):
        return False
    reads_a_stream = re.search(r"(^|\s)(-$|/dev/|/proc/)", value)
    return not reads_a_stream and UNSEEN not in value
