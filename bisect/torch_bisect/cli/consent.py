"""The question to a user whose machine cannot guard their files."""

import sys
from pathlib import Path

import typer

from torch_bisect.errors import UnconfinedError
from torch_bisect.reports.plain import printable
from torch_bisect.repros.consent import remember_consent


def ask_for_consent(error: UnconfinedError) -> bool:
    """With no terminal there is no one to ask, and the answer is no."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    typer.echo(error.RISK, err=True)
    question = printable(f"Run repros from {error.project} all the same, now and later?")
    try:
        if not typer.confirm(question, default=False, err=True):
            return False
    except typer.Abort:
        return False
    mark = remember_consent(Path(error.project))
    typer.echo(printable(f"To take that back, delete {mark}."), err=True)
    return True
