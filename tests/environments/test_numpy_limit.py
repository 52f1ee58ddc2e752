"""An index with no upload dates must not give an old torch a NumPy that it cannot use."""

import sys
from pathlib import Path

import pytest

from support.toy_wheels import PYTHON, add_wheel
from torch_bisect.environments import resolve
from torch_bisect.matrix.cells import Cell


@pytest.fixture
def locked(folder, monkeypatch):
    for release in ("2.2.2", "2.3.0", "2.4.0"):
        add_wheel(folder, "torch", release)
    for name, version in (("numpy", "1.26.4"), ("numpy", "2.4.0"), ("setuptools", "1.0")):
        add_wheel(folder, name, version)
    monkeypatch.setenv("UV_DEFAULT_INDEX", (folder / "simple").as_uri())

    def lock(release, *packages):
        cell = Cell(release, release, python=PYTHON, packages=packages)
        made, note = resolve.resolve(cell, Path(sys.executable), folder / "cache", folder)
        return made.wheels["numpy"], note

    return lock


@pytest.mark.parametrize(
    ("system", "release", "packages", "numpy"),
    [
        ("linux", "2.2.2", (), "1.26.4"),
        ("linux", "2.2.2", ("numpy>=1.20",), "1.26.4"),
        ("linux", "2.3.0", (), "2.4.0"),
        ("windows", "2.4.0", (), "1.26.4"),
    ],
)
def test_a_torch_gets_a_numpy_that_it_can_use(
    locked, monkeypatch, system, release, packages, numpy
):
    monkeypatch.setattr(resolve, "catalog_os", lambda: system)
    assert locked(release, *packages)[0] == numpy


def test_a_required_numpy_2_wins_with_a_warning(locked):
    numpy, note = locked("2.2.2", "numpy>=2")
    assert numpy == "2.4.0"
    assert "its torch was built for NumPy 1" in note
