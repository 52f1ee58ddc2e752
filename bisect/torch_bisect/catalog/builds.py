"""Builds: what an index lists, joined with what has been measured from the wheels."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib import resources

from packaging.version import Version


@dataclass(frozen=True)
class Measured:
    cuda: str
    architectures: tuple[int, ...] | None  # 86 is sm_86.


@dataclass(frozen=True)
class Build:
    """One release's binary for this platform. A fact that is not known is None."""

    version: Version
    uploaded: dict[str, datetime | None]  # For each Python ("3.11") that has a wheel.
    measured: Measured | None = None

    @property
    def cuda(self) -> str | None:
        return self.measured.cuda if self.measured else None


@cache
def measured_on_linux_x86_64() -> dict[Version, Measured]:
    data = resources.files("torch_bisect.catalog").joinpath("pypi_linux_x86_64.json").read_text()
    return {
        Version(row["torch"]): Measured(row["cuda"], tuple(row["architectures"] or ()) or None)
        for row in json.loads(data)["builds"]
    }


def surely_runs(build: Build, driver_cuda: str, compute_capability: str) -> bool:
    """Whether the build is known to hold code for the card, and to need no newer driver."""
    if build.measured is None or build.measured.architectures is None:
        return False
    major, minor = Version(compute_capability).release
    return Version(build.measured.cuda) <= Version(driver_cuda) and any(
        code // 10 == major and code % 10 <= minor for code in build.measured.architectures
    )
