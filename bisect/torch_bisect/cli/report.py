"""torch-bisect report"""

from enum import Enum
from typing import Annotated

import typer
from typer import Argument, Option

from torch_bisect.reports.as_json import as_json
from torch_bisect.reports.as_text import as_text
from torch_bisect.runs.folders import find_run


class Format(str, Enum):
    TEXT = "text"
    JSON = "json"


def report(
    run: Annotated[str | None, Argument(help="A run's id or folder. Default: the latest.")] = None,
    format: Annotated[Format, Option()] = Format.TEXT,
) -> None:
    """Show a run again, finished or not.

    Example: torch-bisect report --format json
    """
    journal = find_run(run)
    typer.echo(as_json(journal) if format is Format.JSON else as_text(journal))
