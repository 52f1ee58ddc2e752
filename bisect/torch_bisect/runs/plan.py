"""Options become cells and a search problem. Nothing is installed here."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch_bisect.environments.index import list_builds
from torch_bisect.environments.requirements import read_requirement, read_requirements_file
from torch_bisect.errors import BadInputError, nearest
from torch_bisect.matrix.cells import Cell
from torch_bisect.matrix.ends import find_end
from torch_bisect.matrix.expand import expand, releases_entry
from torch_bisect.matrix.parse import Entry, parse_matrix
from torch_bisect.resources import shipped
from torch_bisect.runs.options import Options
from torch_bisect.search.evidence import Problem

_MATRIX_BYTES = 1_000_000


@dataclass(frozen=True)
class Plan:
    cells: tuple[Cell, ...]
    notes: tuple[str, ...]
    asked: str  # Stays the same when the index gains a release, so that a run still resumes.


def make_plan(options: Options) -> Plan:
    packages, notes = _packages(options)
    entries = _read_matrix(options.matrix) if options.matrix is not None else []
    builds = list_builds() if not entries or any(entry.torch for entry in entries) else []
    entries = entries or [releases_entry(options.good, options.bad, builds)]
    python = (options.python,) if options.python else ()
    if (packages or python) and not all(entry.torch for entry in entries):
        notes.append(
            "Interpreters and images are used as they are, without --with, -r or --python."
        )
    entries = [
        replace(entry, packages=(*entry.packages, *packages), python=python or entry.python)
        if entry.torch
        else entry
        for entry in entries
    ]
    cells, missing = expand(entries, builds, "{}.{}".format(*sys.version_info))
    installed = [_installed_in(cell.interpreter) for cell in cells if cell.interpreter]
    return Plan(tuple(cells), (*notes, *missing), repr((entries, installed)))


def make_problem(options: Options, cells: Sequence[Cell]) -> tuple[tuple[Cell, ...], Problem]:
    """A run between two ends needs only the cells between them."""
    good, bad = (
        None if end is None else find_end(end, cells) for end in (options.good, options.bad)
    )
    if good is not None and bad is not None:
        if good == bad:
            raise BadInputError(f"--good and --bad both name {cells[good].id}. They must differ.")
        if not options.sweep:
            first = min(good, bad)
            cells, good, bad = cells[first : max(good, bad) + 1], good - first, bad - first
    needs_bad = bad is not None and options.match is None
    problem = Problem(len(cells), good, bad, needs_bad, options.sweep, options.deterministic)
    return tuple(cells), problem


def _packages(options: Options) -> tuple[list[str], list[str]]:
    packages, notes = [], []
    for path in options.requirement_files:
        kept, set_aside = read_requirements_file(Path(os.path.expanduser(path)))
        packages += kept
        notes += set_aside
    return packages + [read_requirement(text, Path()) for text in options.packages], notes


def _read_matrix(name: str) -> list[Entry]:
    ready = {path.stem: path for path in sorted(shipped("matrices").glob("*.yaml"))}
    given = Path(os.path.expanduser(name))
    path = given if given.is_file() else ready.get(name, given)
    try:
        with path.open("rb") as file:
            data = file.read(_MATRIX_BYTES + 1)
    except FileNotFoundError:
        choices = [*ready, *map(str, given.parent.glob("*.y*ml"))]
        raise BadInputError(f"There is no matrix '{name}'. {nearest(name, choices)}") from None
    except OSError as error:
        raise BadInputError(f"Cannot read the matrix {name}: {error.strerror}.") from None
    try:
        if len(data) > _MATRIX_BYTES:
            raise BadInputError("a matrix may be 1 MB at most.")
        return [_with_paths(entry, path.parent) for entry in parse_matrix(data)]
    except BadInputError as error:
        raise BadInputError(f"{name}: {error}") from None


def _with_paths(entry: Entry, folder: Path) -> Entry:
    """Paths in a matrix are relative to its own folder."""
    if entry.interpreter is None:
        return replace(entry, packages=tuple(read_requirement(p, folder) for p in entry.packages))
    # Not resolved: a venv's python is a link, and its target has other packages.
    path = os.path.abspath(folder / os.path.expanduser(entry.interpreter))
    found = shutil.which(path) or (
        os.sep not in entry.interpreter and shutil.which(entry.interpreter)
    )
    if not found:
        inside = Path(path, "bin", "python")
        hint = f" Did you mean '{inside}'?" if os.path.exists(inside) else ""
        problem = "is not a program" if os.path.exists(path) else "does not exist"
        raise BadInputError(f"the interpreter {path} {problem}.{hint}")
    return replace(entry, id=entry.id or entry.interpreter, interpreter=found)


def _installed_in(interpreter: str) -> list[str]:
    """If this changes, earlier trials were of another cell."""
    prefix = Path(interpreter).parent.parent
    return sorted(path.name for path in prefix.glob("lib/python*/site-packages/*.dist-info"))
