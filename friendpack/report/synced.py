"""Say that a project or its store lies in a synced folder."""

from collections.abc import Iterator, Mapping

from friendpack.policy.synced import Synced
from friendpack.report import style
from friendpack.text import printable


def synced_lines(places: Mapping[str, Synced]) -> Iterator[str]:
    """`places` is by what is synced: `project` or `store`."""
    for what, place in places.items():
        follows = "its context syncs" if what == "project" else "the snapshots in it sync"
        lies = "lies" if place.certain else "probably lies"
        words = f"The {what} {lies} in {place.provider} ({place.evidence}), so {follows} too."
        yield f"{style.warning('note:')} {printable(words)}"
        if what == "project" and place.exclusion:
            yield f"    {style.dim(place.exclusion)}"
