"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.errors import FriendpackError

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
DryRun = Annotated[bool, Option("--dry-run", "-n", help="Show the plan and change nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Answer yes. It never lifts a block.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]
Global = Annotated[bool, Option("--global", help="Work on the user-wide context, ~/.friend/.")]
Everything = Annotated[
    bool, Option("--everything", help="Read regenerable folders too, such as node_modules.")
]
WithAgents = Annotated[
    bool, Option("--with-agents", help="Include what agents keep in the home folder.")
]
Every = Annotated[bool, Option("--all", help="Do it for every project in the store.")]
Reveal = Annotated[bool, Option("--reveal", help="Show secrets instead of masking them.")]


def complete_label(incomplete: str) -> list[str]:
    from friendpack.project.find import find_project

    try:
        labels = [one.label for one in find_project().store.snapshots() if one.label]
    except (FriendpackError, OSError):
        return []
    return [word for word in dict.fromkeys(["latest", *labels]) if word.startswith(incomplete)]


Ref = Annotated[
    str | None,
    Argument(
        metavar="[REF]",
        help="A label, a number, '@-1' for one step back, a time, an archive, or latest.",
        autocompletion=complete_label,
    ),
]
Only = Annotated[
    list[str] | None, Option("--only", metavar="PATH", help="Just this file or folder. Repeatable.")
]
Identity = Annotated[
    list[Path] | None,
    Option("--identity", "-i", metavar="FILE", help="An age or SSH key for encrypted archives."),
]
PassphraseFile = Annotated[
    Path | None,
    Option("--passphrase-file", metavar="FILE", help="Read the passphrase from this file."),
]
