"""The line that tells the user of a secret in a prompt."""

from collections.abc import Sequence

from friendpack.language import ngettext
from friendpack.text import printable

_MOST_NAMED = 5


def pasted_notice(titles: Sequence[str], fingerprints: Sequence[str | None]) -> str:
    """Each secret has a title, and a fingerprint if that is known. A bare `scrub` offers all."""
    command = "friendpack scrub"
    if all(fingerprints) and len(fingerprints) <= _MOST_NAMED:
        command = " ".join([command, *filter(None, fingerprints)])
    kinds = list(dict.fromkeys(titles))
    if len(kinds) > _MOST_NAMED:
        kinds[_MOST_NAMED:] = ["..."]
    template = ngettext(
        "friendpack: your prompt held a secret ({kinds}). It has reached the model's provider, "
        "so revoke it. To take it out of the saved conversations, run `{command}`.",
        "friendpack: your prompt held {count:,} secrets ({kinds}). They have reached the model's "
        "provider, so revoke them. To take them out of the saved conversations, run `{command}`.",
        len(titles),
    )
    return template.format(count=len(titles), kinds=printable(", ".join(kinds)), command=command)
