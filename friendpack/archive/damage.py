"""What is wrong with an archive that still opens."""

from typing import NamedTuple


class Damage(NamedTuple):
    reason: str
    """The message that a DamagedError would have, without the archive's name."""
    paths: tuple[str, ...] = ()
    """The files known to be affected."""
