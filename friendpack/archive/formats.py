"""The formats that friendpack writes."""

from enum import StrEnum

ENCRYPTED_SUFFIX = ".age"


class Format(StrEnum):
    TAR_ZST = "tar.zst"
    TAR_GZ = "tar.gz"
    TAR = "tar"
    ZIP = "zip"


_SUFFIXES = {f".{one}": one for one in Format} | {".tgz": Format.TAR_GZ, ".tzst": Format.TAR_ZST}
_ANY_SUFFIX = tuple(_SUFFIXES)


def format_of(name: str) -> Format | None:
    """The format that a file's name promises, if it promises one."""
    name = name.lower().removesuffix(ENCRYPTED_SUFFIX)
    if not name.endswith(_ANY_SUFFIX):
        return None
    return next(one for suffix, one in _SUFFIXES.items() if name.endswith(suffix))
