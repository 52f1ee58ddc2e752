"""A cell's packages, resolved as of its release's date."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from torch_bisect.catalog.install_lines import needs_numpy_1
from torch_bisect.environments import conda
from torch_bisect.environments.credentials import put_aside, put_back
from torch_bisect.environments.index import variant_wheels
from torch_bisect.environments.locks import Lock
from torch_bisect.environments.requirements import COMES_WITH_TORCH, name_of
from torch_bisect.environments.uv import InstallError, run_uv
from torch_bisect.errors import BadInputError
from torch_bisect.host.system import catalog_os
from torch_bisect.matrix.cells import Cell
from torch_bisect.matrix.versions import parse_version

# Not every torch declares these, although most scripts, and Triton, need them.
_ALWAYS = ("numpy", "setuptools")
# These refuse a torch with another CUDA than their own, so they come from where it does.
_SAME_VARIANT = ("torchaudio", "torchvision")
# torchvision and its like are uploaded a little after their torch.
_GRACE = timedelta(days=2)
# Dates to fall back on when a requirement is younger than the release.
_DAYS_LATER = (7, 30, 90, 365, 3 * 365)
_CUDNN_WHEELS = tuple(f"nvidia-cudnn-cu{major}" for major in range(11, 16))
_EXACT = re.compile(r"[\w.-]+(==[^,;]+$| @ )")
_NOT_ON_THE_INDEX = re.compile(
    r"there is no version of ([\w.-]+)==|([\w.-]+) was not found in the package registry"
)

Resolved = tuple[Lock, str | None]


def resolve(cell: Cell, python: Path, cache: Path, folder: Path) -> Resolved:
    """The lock, and a note if it could not keep to the release's date. `folder` is scratch."""
    resolver = _Resolver(cell, python, cache, folder)
    if cell.source == "conda-forge":
        return _from_conda(cell, resolver)
    if cell.pins is not None:
        return _pinned(cell, cell.pins, resolver), None
    if cell.frozen:
        return _frozen(cell, resolver)
    if cell.cudnn:
        # An override applies only to a package that is required, so the rest do nothing.
        overrides = [f"{name}=={cell.cudnn}.*" for name in _CUDNN_WHEELS]
        undated = [f"--exclude-newer-package={name}=false" for name in _CUDNN_WHEELS]
        resolver = replace(resolver, files={"overrides": overrides}, flags=undated)
    lock, note = _with_torch(cell, resolver)
    if not has_too_new_numpy(cell, lock):
        return lock, note
    # The date did not hold NumPy back: the index has no dates, or a requirement moved the date.
    with suppress(InstallError):
        return _with_torch(cell, resolver.adding("constraints", ["numpy<2"]))
    warning = (
        f"{cell.id} has NumPy {lock.wheels['numpy']} because your packages require it, although "
        "its torch was built for NumPy 1. A failure in that cell may come from this mismatch."
    )
    return lock, " ".join(filter(None, (note, warning)))


def has_too_new_numpy(cell: Cell, lock: Lock) -> bool:
    numpy = parse_version(lock.wheels.get("numpy", ""))
    if numpy is None or cell.torch is None:
        return False
    return numpy.major >= 2 and needs_numpy_1(Version(cell.torch), catalog_os() or "linux")


def _with_torch(cell: Cell, resolver: "_Resolver") -> Resolved:
    base = [_torch(cell), *_ALWAYS]
    lock, note = resolver.as_of_release(base)
    if cell.source == "pypi":
        return lock, note
    if found := [name for name in _SAME_VARIANT if name in lock.wheels]:
        own = [_variant_wheel(cell, name, lock.wheels[name]) for name in found]
        return resolver.as_of_release([*base, *own])
    return lock, note


def _torch(cell: Cell) -> str:
    if cell.source == "pypi":
        return f"torch==={cell.torch}"
    return _variant_wheel(cell, "torch", cell.torch or "")


def _pinned(cell: Cell, pins: Sequence[str], resolver: "_Resolver") -> Lock:
    """Whatever the packages ask of each other: that is the experiment."""
    wheels = [f"--only-binary={name_of(pin)}" for pin in pins if not Requirement(pin).url]
    return replace(resolver, flags=["--no-deps", *wheels]).attempt([_torch(cell), *pins], None)


def _frozen(cell: Cell, resolver: "_Resolver") -> Resolved:
    """A snapshot's versions hold even where they conflict, as they did in the environment."""
    packages, gone = {name_of(text): text for text in cell.packages}, []
    while True:
        exact = {name: text for name, text in packages.items() if _EXACT.match(text)}
        for name in _SAME_VARIANT if cell.source != "pypi" else ():
            if name in exact and "==" in exact[name]:
                exact[name] = _variant_wheel(cell, name, exact[name].partition("==")[2])
        undated = [f"--exclude-newer-package={name}=false" for name in ("torch", *exact)]
        fixed = replace(
            resolver,
            cell=replace(cell, packages=()),
            files={"overrides": [_torch(cell), *exact.values()]},
            flags=undated,
        )
        try:
            lock = fixed.attempt([_torch(cell), *(packages | exact).values()], cell.released)
            break
        except InstallError as error:
            found = _NOT_ON_THE_INDEX.search(str(error))
            if not found or not packages.pop(found[1] or found[2], None):
                raise
            gone.append(found[1] or found[2])
    note = f"{cell.id} is rebuilt without what the index does not have: {', '.join(gone)}."
    return lock, note if gone else None


def _variant_wheel(cell: Cell, name: str, version: str) -> str:
    """By its address, so that nothing else comes from an index that has no dates."""
    assert cell.variant
    wheels = [
        wheel
        for wheel in variant_wheels(name, cell.variant)
        if wheel.version.public == Version(version).public and wheel.python in (None, cell.python)
    ]
    if not wheels:
        raise InstallError(f"there is no {name} {version} for {cell.variant}, Python {cell.python}")
    return f"{name} @ {max(wheels, key=lambda wheel: (wheel.version, wheel.url)).url}"


def _from_conda(cell: Cell, resolver: "_Resolver") -> Resolved:
    """torch and what is compiled against it are conda-forge's. The user's packages are wheels."""
    if cell.frozen:  # conda-forge brings its own CUDA.
        kept = tuple(p for p in cell.packages if not COMES_WITH_TORCH.fullmatch(name_of(p)))
        cell = replace(cell, packages=kept)
        resolver = replace(resolver, cell=cell)
    excluded = replace(resolver, files={"excludes": ["torch"]})
    needed = excluded.as_of_release([])[0].wheels if cell.packages else {}
    pins = {name_of(text): str(Requirement(text).specifier) for text in cell.packages}
    build = conda.build_prefix(cell.variant)
    followers = [name for name in _SAME_VARIANT if name in needed]
    specs = [
        f"python {cell.python}.* *_cp*",
        f"pytorch =={cell.torch} {build}*",
        *_ALWAYS,
        *(f"{name} {pins.get(name) or '*'} *{build}*" for name in followers),
        *([f"cudnn {cell.cudnn}.*"] if cell.cudnn else []),
    ]
    # The host's driver is what is under test, so it must not steer the solver.
    assumed = {"__cuda": cell.cuda} if cell.cuda else {}
    packages, note = None, None
    if cell.released:
        with suppress(InstallError):
            packages = conda.solve(specs, resolver.folder, cell.released + _GRACE, assumed)
    if packages is None:
        packages, note = conda.solve(specs, resolver.folder, None, assumed), _later(cell)
    if not needed:
        return Lock().with_conda(packages), note
    files, flags = {"excludes": ["torch", *followers]}, []
    if not pins.get("numpy"):
        files["constraints"] = [f"numpy=={p.version}" for p in packages if p.name == "numpy"]
        flags = ["--no-emit-package=numpy", "--exclude-newer-package=numpy=false"]
    lock, wheel_note = replace(resolver, files=files, flags=flags).as_of_release([])
    return lock.with_conda(packages), note or wheel_note


def _later(cell: Cell) -> str:
    return f"{cell.id} has some packages from after its release date, to meet the requirements."


@dataclass(frozen=True)
class _Resolver:
    cell: Cell
    python: Path
    cache: Path
    folder: Path
    # By the option of uv's that reads each.
    files: dict[str, list[str]] = field(default_factory=dict)
    flags: Sequence[str] = ()

    def adding(self, option: str, lines: Sequence[str]) -> "_Resolver":
        return replace(self, files=self.files | {option: [*self.files.get(option, ()), *lines]})

    def as_of_release(self, base: list[str]) -> Resolved:
        cell, packages = self.cell, list(self.cell.packages)
        if cell.released is None:
            note = "The index gives no dates, so today's dependencies are used."
            return self.attempt(base + packages, None), note
        date = cell.released + _GRACE
        with suppress(InstallError):
            return self.attempt(base + packages, date), None
        # uv keeps the versions that are already in its output file wherever it can. So lock what
        # does exist at the date first, and only the rest moves forward.
        for some in ([], [p for p in packages if not Requirement(p).specifier]):
            with suppress(InstallError):
                self.attempt(base + some, date)
        for later in (date + timedelta(days=days) for days in _DAYS_LATER):
            if later < datetime.now(timezone.utc):
                with suppress(InstallError):
                    return self.attempt(base + packages, later), _later(cell)
        return self.attempt(base + packages, None), _later(cell)

    def attempt(self, wanted: list[str], date: datetime | None) -> Lock:
        for name, lines in (self.files | {"wanted": wanted}).items():
            (self.folder / f"{name}.in").write_text(put_back("\n".join(lines)), encoding="utf-8")
        try:
            run_uv(
                self.cache,
                self.folder,
                *("pip", "compile", "wanted.in", "--output-file", "pylock.toml", "--no-header"),
                *("--python", self.python, "--only-binary", "numpy"),
                *(f"--{name}={name}.in" for name in self.files),
                *self.flags,
                *(["--exclude-newer", date.isoformat()] if date else []),
                pooled=bool(self.cell.packages or self.cell.pins),
            )
        except InstallError as error:
            # No other cell would fare better with a name that the index has never heard of.
            unknown = re.search(r"Because (\S+) was not found in the package registry", str(error))
            if unknown and unknown[1] in map(name_of, self.cell.packages):
                raise BadInputError(f"The index has no package called '{unknown[1]}'.") from None
            raise
        text = put_aside((self.folder / "pylock.toml").read_text(encoding="utf-8"))
        # uv asks for the very patch of Python that it was given, or a later one.
        return Lock(re.sub(r'(?m)^(requires-python = ">=3\.\d+)\.\d+"', r'\1"', text, count=1))
