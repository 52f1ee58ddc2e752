"""A run in each of its formats."""

from importlib import import_module
from typing import Literal

from torch_bisect.runs.journal import Journal

Format = Literal["text", "markdown", "html", "json"]


def render(journal: Journal, format: Format) -> str:
    # Each is the function of the same name in the module of the same name.
    module = import_module(f"torch_bisect.reports.as_{format}")
    return str(getattr(module, f"as_{format}")(journal))
