"""Locate friendpack's own files: the policies that ship with it, and its cache."""

import os
import sys
from pathlib import Path


def policies() -> Path:
    """Find the policies' folder: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent
    inside = package / "policies"
    return inside if inside.is_dir() else package.parent / "policies"


def cache_folder() -> Path:
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        return Path(local, "friendpack", "Cache")
    from platformdirs import user_cache_path

    return user_cache_path("friendpack", appauthor=False)
