"""Which Python each build gets."""

from collections import Counter
from collections.abc import Sequence

from torch_bisect.catalog.builds import Build


def _minor(python: str) -> int:
    return int(python.split(".")[1])


def assign_pythons(builds: Sequence[Build], preferred: str) -> list[str]:
    """One Python for as many builds as it can serve, and the same again for the rest.

    A change of Python is a second suspect at a boundary. Ties go to the Python nearest the
    preferred one, which the repro was most likely written for.
    """
    chosen: dict[int, str] = {}
    while rest := [i for i in range(len(builds)) if i not in chosen]:
        serves = Counter(python for i in rest for python in builds[i].uploaded)
        best = max(
            serves,
            key=lambda p: (serves[p], -abs(_minor(p) - _minor(preferred)), -_minor(p)),
        )
        chosen.update({i: best for i in rest if best in builds[i].uploaded})
    return [chosen[i] for i in range(len(builds))]
