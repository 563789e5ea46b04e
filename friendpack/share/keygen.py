"""The `keygen` verb: make an age identity, and save it where only its owner can read it."""

import os
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from friendpack import atomic
from friendpack.crypto.keys import default_identity, new_identity
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.system.disks import make_private


class NewKey(NamedTuple):
    path: Path
    """The file that holds the secret key."""
    recipient: str
    """The public key."""


def keygen(output: Path | None) -> NewKey:
    """Write a new key to `output`, or else to where friendpack looks for one."""
    path = Path(os.path.abspath(output or default_identity()))
    if os.path.lexists(path):
        raise FriendpackError(
            _("{path} already exists, and a key is never replaced").format(path=path),
            _("Its public key is in its second line. For another key, give -o FILE."),
        )
    secret, public = new_identity()
    if not output:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    created = datetime.now().astimezone().isoformat(timespec="seconds")
    with atomic.writing(path) as file:
        make_private(file.name)
        # This is `age-keygen`'s format, and so is the same in every language.
        file.write(f"# created: {created}\n# public key: {public}\n{secret}\n".encode())
    return NewKey(path, public)
