"""Locate the policies that ship with friendpack."""

from pathlib import Path


def policies() -> Path:
    """Inside the package once installed; beside it in a checkout."""
    package = Path(__file__).parent
    inside = package / "policies"
    return inside if inside.is_dir() else package.parent / "policies"
