"""The formats that friendpack writes."""

from enum import StrEnum

ENCRYPTED_SUFFIX = ".age"


class Format(StrEnum):
    TAR_ZST = "tar.zst"
    TAR_GZ = "tar.gz"
    TAR = "tar"
    ZIP = "zip"


_SUFFIXES = {f".{kind}": kind for kind in Format} | {".tgz": Format.TAR_GZ, ".tzst": Format.TAR_ZST}


def format_of(name: str) -> Format | None:
    """Return the format that a file's suffix stands for, if any."""
    name = name.lower().removesuffix(ENCRYPTED_SUFFIX)
    if not name.endswith(tuple(_SUFFIXES)):
        return None
    return next((kind for suffix, kind in _SUFFIXES.items() if name.endswith(suffix)), None)
