"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
DryRun = Annotated[bool, Option("--dry-run", "-n", help="Show the plan and change nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Answer yes. It never lifts a block.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]
Global = Annotated[bool, Option("--global", help="Work on the user-wide context, ~/.friend/.")]
Reveal = Annotated[bool, Option("--reveal", help="Show secrets instead of masking them.")]
Identity = Annotated[
    list[Path] | None,
    Option("--identity", "-i", metavar="FILE", help="An age or SSH key for encrypted archives."),
]
PassphraseFile = Annotated[
    Path | None,
    Option("--passphrase-file", metavar="FILE", help="Read the passphrase from this file."),
]
