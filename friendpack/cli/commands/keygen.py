"""`friendpack keygen`."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack import atomic
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.crypto.keys import default_identity, new_identity
from friendpack.errors import FriendpackError
from friendpack.report import style
from friendpack.system.disks import make_private


def command(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Default: where friendpack looks for it."),
    ] = None,
    as_json: options.Json = False,
) -> Exit:
    """Make a key for encrypted snapshots and packs.

    The key is an age identity. Its public half is printed, and is what --encrypt-to takes.

    \b
    Example:
      friendpack keygen
    """
    path = Path(os.path.abspath(output or default_identity()))
    if os.path.lexists(path):
        hint = "Its public key is in its second line. For another key, give -o FILE."
        raise FriendpackError(f"{path} already exists, and a key is never replaced", hint)
    secret, public = new_identity()
    if not output:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    created = datetime.now().astimezone().isoformat(timespec="seconds")
    with atomic.writing(path) as file:
        make_private(file.name)
        file.write(f"# created: {created}\n# public key: {public}\n{secret}\n".encode())
    if as_json:
        terminal.emit({"identity": path, "recipient": public})
    else:
        terminal.say(f"Public key: {public}")
    terminal.note(
        [
            f"The secret key is in {style.place(path)}.",
            style.warning("Keep a copy elsewhere: without it, what you encrypt is lost."),
            f'To encrypt by default, add to ~/.friend/friendpack.toml: recipients = ["{public}"]',
        ]
    )
    return Exit.DONE
