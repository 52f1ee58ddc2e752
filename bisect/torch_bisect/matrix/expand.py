"""Entries become cells, given the builds that exist."""

from collections import Counter
from collections.abc import Sequence

from torch_bisect.catalog.builds import Build
from torch_bisect.errors import BadInputError
from torch_bisect.matrix.cells import Cell
from torch_bisect.matrix.parse import Entry
from torch_bisect.matrix.pythons import assign_pythons
from torch_bisect.matrix.versions import one_build, select_builds


def releases_entry(good: str | None, bad: str | None, builds: Sequence[Build]) -> Entry:
    """With no matrix: the releases between two ends, or all of them."""
    ends = sorted(one_build(end, builds).version for end in (good, bad) if end is not None)
    return Entry(torch=(f">={ends[0]},<={ends[1]}" if len(ends) == 2 else ">=1",))


def expand(
    entries: Sequence[Entry], builds: Sequence[Build], preferred_python: str
) -> tuple[list[Cell], list[str]]:
    """The cells in order, and notes on what was asked for but does not exist."""
    notes: list[str] = []
    selected = [_select(entry, builds, notes) for entry in entries]
    free = [
        b for entry, some in zip(entries, selected, strict=True) if not entry.python for b in some
    ]
    assigned = iter(assign_pythons(free, preferred_python))
    cells = []
    for entry, some in zip(entries, selected, strict=True):
        if existing := entry.interpreter or entry.image:
            cells.append(
                Cell(entry.id or existing, interpreter=entry.interpreter, image=entry.image)
            )
            continue
        made = [
            _cell(entry, build, python)
            for build in some
            for python in entry.python or [next(assigned)]
            if python in build.uploaded
        ]
        if entry.id and len(made) > 1:
            raise BadInputError(f"The id '{entry.id}' would name {len(made)} cells. Remove it.")
        cells += made
    for name, count in Counter(cell.id for cell in cells).items():
        if count > 1:
            raise BadInputError(f"{count} cells are called '{name}'. Give each its own 'id'.")
    return cells, notes


def _cell(entry: Entry, build: Build, python: str) -> Cell:
    name = str(build.version)
    if build.cuda:
        name += f"-cu{build.cuda.replace('.', '')}"
    if len(entry.python) > 1:
        name += f"-py{python}"
    return Cell(
        id=entry.id or name,
        torch=str(build.version),
        cuda=build.cuda,
        python=python,
        released=build.uploaded[python],
        packages=entry.packages,
    )


def _select(entry: Entry, builds: Sequence[Build], notes: list[str]) -> list[Build]:
    named = {b.version: b for text in entry.torch for b in select_builds(text, builds)}
    kept = [named[version] for version in sorted(named)]
    what = ", ".join(entry.torch)
    for axis, wanted in (("CUDA", entry.cuda), ("Python", entry.python)):
        if not wanted:
            continue
        has = {b.version: list(b.uploaded) if axis == "Python" else [b.cuda] for b in kept}
        offered = list(dict.fromkeys(v for values in has.values() for v in values if v))
        left_out = [version for version, values in has.items() if not set(values) & set(wanted)]
        if len(left_out) == len(kept):
            raise BadInputError(
                f"PyPI has no torch {what} for {axis} {' or '.join(wanted)}. "
                f"It has {axis} {', '.join(offered) or 'of no known version'}."
            )
        if unused := [value for value in wanted if value not in offered]:
            notes.append(f"PyPI has no torch {what} for {axis} {' or '.join(unused)}.")
        if left_out:
            notes.append(
                f"Left out, with no PyPI build for {axis} {' or '.join(wanted)}: "
                f"torch {', '.join(map(str, left_out))}."
            )
        kept = [build for build in kept if build.version not in left_out]
    return kept
