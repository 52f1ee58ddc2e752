import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.tools import Quiet
from torch_bisect.environments import resolve
from torch_bisect.environments.install import Installer
from torch_bisect.environments.store import Store
from torch_bisect.matrix.cells import Cell


@pytest.fixture
def build(monkeypatch, tmp_path):
    """Environments with a small real wheel in the place of torch, in a store of their own."""
    monkeypatch.setattr(resolve, "_torch", lambda cell: "charset-normalizer==3.4.0")
    installer = Installer(Store(tmp_path / "store", 10**10), Quiet(), for_container=False)
    python = "{}.{}".format(*sys.version_info)

    def build(*pins):
        with installer.environment(Cell("x", "1", python=python, pins=pins)) as made:
            return made

    return build


def file_in(environment, pattern):
    [path] = environment.folders[0].glob(f"lib/*/site-packages/{pattern}")
    return path


def test_a_wheel_that_the_store_has_is_linked_with_its_bytecode_and_its_scripts(build):
    first, second = build("six==1.15.0"), build("six==1.16.0")
    for pattern in ("charset_normalizer/api.py", "charset_normalizer/__pycache__/api.*.pyc"):
        assert file_in(first, pattern).samefile(file_in(second, pattern))
    assert "1.16.0" in file_in(second, "six.py").read_text()
    shutil.rmtree(first.folders[0])
    subprocess.run([second.python.with_name("normalizer"), "--version"], check=True)


def test_a_damaged_package_is_not_passed_on(build):
    file_in(build(), "charset_normalizer/utils.py").unlink()
    subprocess.run([build("six==1.16.0").python, "-c", "import charset_normalizer"], check=True)


def test_a_wheel_on_disk_can_be_pinned_from_its_lock_and_installed_after_eviction(build, tmp_path):
    wheel = Path("my wheels/mine-1.0-py3-none-any.whl").absolute()
    wheel.parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("mine.py", json.dumps("hello"))
        archive.writestr(
            "mine-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n"
        )
        archive.writestr("mine-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("mine-1.0.dist-info/RECORD", "mine.py,,\n")
    pin = build(f"mine @ {wheel.as_uri()}").lock.pins["mine"]
    assert pin == f"mine @ {wheel.as_uri()}"
    Store(tmp_path / "store", 0).trim()
    assert file_in(build(pin, "six==1.16.0"), "mine.py").read_text() == '"hello"'
