"""Find the key that opens this user's copies, or make one."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from friendpack.crypto.identities import IdentityReader
from friendpack.crypto.keys import default_identity
from friendpack.settings.read import Settings, expand
from friendpack.share.keygen import keygen


class OwnKey(NamedTuple):
    path: Path
    recipient: str
    """Its public key, or the file that holds that."""


def key_file(settings: Settings) -> Path:
    return expand(settings.identity) if settings.identity else default_identity()


def own_key(settings: Settings, ask_passphrase: Callable[[Path], str]) -> OwnKey:
    """The public key is worked out from the secret one, so that the two are sure to match."""
    path = key_file(settings)
    if not (settings.identity or os.path.lexists(path)):
        return OwnKey(*keygen(None))
    identity = IdentityReader(ask_passphrase, None).read([path]).usable[0]
    is_age_key = hasattr(identity, "to_public")
    return OwnKey(path, str(identity.to_public()) if is_age_key else f"{path}.pub")
