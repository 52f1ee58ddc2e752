"""Options become cells and a search problem. Nothing is installed here."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch_bisect.catalog.rules import Machine
from torch_bisect.environments.offers import all_releases, explain_absence, gather, list_builds
from torch_bisect.environments.requirements import read_requirement, read_requirements_file
from torch_bisect.errors import BadInputError
from torch_bisect.matrix.cells import Cell, RuledOut, some_ids
from torch_bisect.matrix.ends import find_end
from torch_bisect.matrix.expand import expand, releases_entry
from torch_bisect.matrix.offer import Offer
from torch_bisect.matrix.parse import Entry
from torch_bisect.matrix.variants import NoSuchVariantError
from torch_bisect.matrix.versions import parse_python
from torch_bisect.runs.matrix_files import read_matrix
from torch_bisect.runs.options import Options
from torch_bisect.search.evidence import Problem


@dataclass(frozen=True)
class Plan:
    cells: tuple[Cell, ...]
    notes: tuple[str, ...]
    asked: str  # Stays the same when the index gains a release, so that a run still resumes.
    ruled_out: tuple[RuledOut, ...]
    caveats: dict[str, list[str]]  # By a cell's id.

    def ruled_out_among(self, cells: Sequence[Cell]) -> tuple[RuledOut, ...]:
        """These cells, and the builds that they were picked in place of."""
        others, releases = set(self.cells) - set(cells), {cell.torch for cell in cells}
        return tuple(
            row for row in self.ruled_out if row.cell.torch in releases and row.cell not in others
        )

    def caveat_notes(self, cells: Sequence[Cell]) -> list[str]:
        ids_by_text: dict[str, list[str]] = {}
        for cell in cells:
            for text in self.caveats.get(cell.id, ()):
                ids_by_text.setdefault(text, []).append(cell.id)
        return [f"Caveat for {some_ids(ids)}: {text}." for text, ids in ids_by_text.items()]


def make_plan(
    options: Options, machine: Machine | None, given: Sequence[Entry] | None = None
) -> Plan:
    """`given` stands for a matrix."""
    packages, notes = _packages(options)
    entries = list(given or (read_matrix(options.matrix) if options.matrix is not None else ()))
    python = (parse_python(options.python),) if options.python is not None else ()
    on_pypi = list_builds() if not entries or any(entry.torch for entry in entries) else []
    entries = entries or [releases_entry(options.good, options.bad, all_releases(on_pypi))]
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
    offer = gather(entries, on_pypi, for_gpu=machine is not None) if on_pypi else Offer(())
    try:
        made = expand(entries, offer, "{}.{}".format(*sys.version_info), machine)
    except NoSuchVariantError as error:
        raise explain_absence(error, offer) from None
    installed = [_installed_in(cell.interpreter) for cell in made.cells if cell.interpreter]
    notes += [*offer.notes, *made.notes]
    return Plan(made.cells, tuple(notes), repr((entries, installed)), made.ruled_out, made.caveats)


def make_problem(
    options: Options, cells: Sequence[Cell], ruled_out: Sequence[RuledOut]
) -> tuple[tuple[Cell, ...], Problem]:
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
    unfit = set() if options.try_ruled_out else {row.cell for row in ruled_out}
    excluded = tuple(position for position, cell in enumerate(cells) if cell in unfit)
    problem = Problem(
        size=len(cells),
        good=good,
        bad=bad,
        needs_bad=bad is not None and bad not in excluded and options.match is None,
        sweep=options.sweep,
        deterministic=options.deterministic,
        excluded=excluded,
        confidence=options.confidence,
        existing=tuple(position for position, cell in enumerate(cells) if not cell.is_build),
    )
    return tuple(cells), problem


def _packages(options: Options) -> tuple[list[str], list[str]]:
    packages, notes = [], []
    for path in options.requirement_files:
        kept, set_aside = read_requirements_file(Path(os.path.expanduser(path)))
        packages += kept
        notes += set_aside
    return packages + [read_requirement(text, Path()) for text in options.packages], notes


def _installed_in(interpreter: str) -> list[str]:
    """If this changes, earlier trials were of another cell."""
    prefix = Path(interpreter).parent.parent
    return sorted(path.name for path in prefix.glob("lib/python*/site-packages/*.dist-info"))
