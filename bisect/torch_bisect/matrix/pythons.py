"""Which Python each build gets."""

from collections.abc import Sequence

from torch_bisect.catalog.builds import Build


def _minor(python: str) -> int:
    return int(python.split(".")[1])


def assign_pythons(builds: Sequence[Build], preferred: str) -> list[str]:
    """As few changes of Python as can be, since each is a second suspect at a boundary.

    Where several Pythons would do, the one nearest the preferred is taken, as the repro was most
    likely written for that.
    """
    stretches: list[tuple[int, set[str]]] = []
    for build in builds:
        if stretches and (common := stretches[-1][1] & build.uploaded.keys()):
            stretches[-1] = (stretches[-1][0] + 1, common)
        else:
            stretches.append((1, set(build.uploaded)))
    return [
        min(pythons, key=lambda python: (abs(_minor(python) - _minor(preferred)), _minor(python)))
        for length, pythons in stretches
        for _ in range(length)
    ]
