"""Which Python each build gets."""

from collections.abc import Sequence

from torch_bisect.catalog.builds import Build


def assign_pythons(builds: Sequence[Build], preferred: str) -> list[str]:
    """As few changes of Python as can be, since each is a second suspect at a boundary."""
    stretches: list[list[Build]] = []
    for build in builds:
        if stretches and _common([*stretches[-1], build]):
            stretches[-1].append(build)
        else:
            stretches.append([build])
    return [python for some in stretches for python in [_best(some, preferred)] * len(some)]


def _common(builds: Sequence[Build]) -> set[str]:
    return set.intersection(*(set(build.uploaded) for build in builds))


def _best(builds: Sequence[Build], preferred: str) -> str:
    """The Python nearest the preferred one, which the repro was most likely written for."""
    # Since 1.13, a release's newest Python has often come without torchvision or torch.compile.
    young = {max(b.uploaded, key=_minor) for b in builds if b.version.release >= (1, 13)}
    return min(
        _common(builds),
        key=lambda p: (p in young, abs(_minor(p) - _minor(preferred)), _minor(p)),
    )


def _minor(python: str) -> int:
    return int(python.split(".")[1])
