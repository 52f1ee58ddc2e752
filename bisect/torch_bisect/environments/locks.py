"""A cell's packages, resolved as of its release's date and written as a pylock.toml."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from packaging.requirements import Requirement

from torch_bisect.environments.requirements import name_of
from torch_bisect.environments.uv import InstallError, run_uv
from torch_bisect.errors import BadInputError
from torch_bisect.matrix.cells import Cell

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# Not every torch declares these, although most scripts, and Triton, need them.
_ALWAYS = ("numpy", "setuptools")
# torchvision and its like are uploaded a little after their torch.
_GRACE = timedelta(days=2)
# Dates to fall back on when a requirement is younger than the release.
_DAYS_LATER = (7, 30, 90, 365, 3 * 365)


@dataclass(frozen=True)
class Lock:
    text: str

    @property
    def versions(self) -> dict[str, str]:
        packages = tomllib.loads(self.text)["packages"]
        return {package["name"]: package.get("version", "unknown") for package in packages}

    @property
    def download_sizes(self) -> dict[str, int]:
        """Bytes for each package, where the index gives them."""
        return {
            package["name"]: max(wheel.get("size", 0) for wheel in package.get("wheels", [{}]))
            for package in tomllib.loads(self.text)["packages"]
        }


def resolve(cell: Cell, python: Path, cache: Path, folder: Path) -> tuple[Lock, str | None]:
    """The lock, and a note if it could not keep to the release's date. `folder` is scratch."""
    output = folder / "pylock.toml"

    def attempt(packages: list[str], date: datetime | None) -> Lock:
        wanted = (f"torch==={cell.torch}", *_ALWAYS, *packages)
        (folder / "wanted.in").write_text("\n".join(wanted), encoding="utf-8")
        try:
            run_uv(
                cache,
                folder,
                *("pip", "compile", "wanted.in", "--output-file", output.name, "--no-header"),
                *("--python", python, "--only-binary", "numpy"),
                *(["--exclude-newer", date.isoformat()] if date else []),
            )
        except InstallError as error:
            # No other cell would fare better with a name that the index has never heard of.
            unknown = re.search(r"Because (\S+) was not found in the package registry", str(error))
            if unknown and unknown[1] in map(name_of, packages):
                raise BadInputError(f"The index has no package called '{unknown[1]}'.") from None
            raise
        return Lock(output.read_text(encoding="utf-8"))

    packages = list(cell.packages)
    if cell.released is None:
        return attempt(
            packages, None
        ), "The index gives no dates, so today's dependencies are used."
    date = cell.released + _GRACE
    with suppress(InstallError):
        return attempt(packages, date), None
    # uv keeps the versions that are already in its output file wherever it can. So lock what does
    # exist at the date first, and only the rest moves forward.
    for some in ([], [p for p in packages if not Requirement(p).specifier]):
        with suppress(InstallError):
            attempt(some, date)
    note = f"{cell.id} has some packages from after its release date, to meet the requirements."
    for later in (date + timedelta(days=days) for days in _DAYS_LATER):
        if later < datetime.now(timezone.utc):
            with suppress(InstallError):
                return attempt(packages, later), note
    return attempt(packages, None), note
