"""The three kinds of cell."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Cell:
    """A build to install, or else an existing `interpreter`, or else an existing `image`.

    For a build, `torch`, `cuda` and `python` are what is expected; the probe says what loads.
    """

    id: str
    torch: str | None = None
    cuda: str | None = None
    python: str | None = None
    released: datetime | None = None
    packages: tuple[str, ...] = ()
    interpreter: str | None = None
    image: str | None = None

    @property
    def is_build(self) -> bool:
        return self.interpreter is None and self.image is None
