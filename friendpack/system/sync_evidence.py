"""The signs by which a folder is known to be synced or shared."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Sign(StrEnum):
    SETTINGS_FILE = "settings-file"
    VARIABLE = "variable"
    REGISTRY = "registry"
    LOCATION = "location"
    ICLOUD_TWIN = "icloud-twin"
    MARKER = "marker"
    FOLDER_NAME = "folder-name"
    MOUNT = "mount"
    NETWORK_DRIVE = "network-drive"


class Synced(NamedTuple):
    """A folder that is synced or shared, and how that is known."""

    provider: str
    root: Path
    """The folder that is synced or mounted."""
    sign: Sign
    name: str
    """The file, variable, folder or type of mount that shows it."""
    certain: bool
    """False where only a folder's name, or a marker that may be left over, says so."""
