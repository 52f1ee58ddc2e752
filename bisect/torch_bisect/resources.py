"""Folders that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

INCELL = _PACKAGE / "incell"
TEMPLATES = _PACKAGE / "reports" / "templates"
LAUNCHER = INCELL / "launch.py"


def shipped(name: str) -> Path:
    """A folder that is inside the package in a wheel, and at the top of a checkout."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parents[1] / name
