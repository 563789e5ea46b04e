"""Read the command line of scp."""

from collections.abc import Sequence
from pathlib import Path

from friendpack.routes.arguments import names, split
from friendpack.routes.transfer import Sent, Transfer, matching
from friendpack.share.guard.copiers.arguments import local_sources

_VALUED = names("-c -D -F -i -J -l -o -P -S -X")
_SWITCHES = names("-3 -4 -6 -A -B -C -O -p -q -R -r -s -T -v")


def read(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, _VALUED)
    if len(arguments.operands) < 2:
        return None
    *sources, destination = arguments.operands
    files = [Sent(path) for word in local_sources(sources) for path in matching(word, folder)]
    doubt = arguments.unknown_option(_VALUED, _SWITCHES)
    return Transfer("scp", files=files, follow_links=True, destination=destination, wider=doubt)
