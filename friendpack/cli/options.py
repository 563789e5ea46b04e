"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.errors import FriendpackError
from friendpack.language import _

Json = Annotated[bool, Option("--json", help=_("Print one JSON document."))]
DryRun = Annotated[bool, Option("--dry-run", "-n", help=_("Show the plan and change nothing."))]
Yes = Annotated[bool, Option("--yes", "-y", help=_("Answer yes. It never lifts a block."))]
Quiet = Annotated[bool, Option("--quiet", "-q", help=_("Print only warnings and errors."))]
Global = Annotated[bool, Option("--global", help=_("Work on the user-wide context, ~/.friend/."))]
Everything = Annotated[
    bool, Option("--everything", help=_("Read regenerable folders too, such as node_modules."))
]
WithAgents = Annotated[
    bool, Option("--with-agents", help=_("Include what agents keep in the home folder."))
]
Every = Annotated[bool, Option("--all", help=_("Do it for every project in the store."))]
Reveal = Annotated[bool, Option("--reveal", help=_("Show secrets instead of masking them."))]


def complete_label(incomplete: str) -> list[str]:
    """Give the shell the labels that begin with what has been typed."""
    from friendpack.project.find import find_project

    try:
        labels = [snapshot.label for snapshot in find_project().store.snapshots() if snapshot.label]
    except (FriendpackError, OSError):
        return []
    return [word for word in dict.fromkeys(["latest", *labels]) if word.startswith(incomplete)]


Ref = Annotated[
    str | None,
    Argument(
        metavar="[REF]",
        help=_("A label, a number, '@-1' for one step back, a time, an archive, or latest."),
        autocompletion=complete_label,
    ),
]
Only = Annotated[
    list[str] | None,
    Option("--only", metavar="PATH", help=_("Just this file or folder. Repeatable.")),
]
Identity = Annotated[
    list[Path] | None,
    Option("--identity", "-i", metavar="FILE", help=_("An age or SSH key for encrypted archives.")),
]
PassphraseFile = Annotated[
    Path | None,
    Option("--passphrase-file", metavar="FILE", help=_("Read the passphrase from this file.")),
]
