import shutil
from dataclasses import replace

import pytest

from support.tools import ROOT, Quiet, x86_64_only
from torch_bisect.environments.install import Installer
from torch_bisect.environments.locks import Lock
from torch_bisect.environments.resolve import resolve
from torch_bisect.environments.store import Store
from torch_bisect.environments.uv import InstallError
from torch_bisect.errors import BadInputError, MachineError


@pytest.fixture
def cell(cell_of_1_9):
    return cell_of_1_9


@pytest.fixture
def locked(cell, real_torch, folder):
    def lock(*packages):
        cache = Store.from_settings().uv_cache
        made, note = resolve(replace(cell, packages=packages), real_torch.python, cache, folder)
        return made.versions, note

    return lock


@x86_64_only
def test_dependencies_are_those_of_the_release_date(locked):
    versions, note = locked("torchvision")
    assert (versions["numpy"], versions["torchvision"], note) == ("1.20.3", "0.10.0", None)


def test_a_pin_younger_than_the_release_wins_and_moves_nothing_else(locked):
    versions, note = locked("einops==0.6.1", "tqdm")
    assert (versions["einops"], versions["numpy"], versions["tqdm"]) == (
        "0.6.1",
        "1.20.3",
        "4.61.1",
    )
    assert "after its release date" in note


def test_a_pin_of_numpy_wins(locked):
    assert locked("numpy==1.21.6")[0]["numpy"] == "1.21.6"


def test_a_conflict_is_the_cells_fault(locked):
    with pytest.raises(InstallError, match="torchvision"):
        locked("torchvision==0.9.1")


def test_a_package_that_does_not_exist_is_bad_input(locked):
    with pytest.raises(BadInputError, match="no package called 'torch-bisect-no-such-package'"):
        locked("torch_bisect_no_such_package")


def test_a_dead_index_is_the_machines_fault(locked, monkeypatch, dead_address):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://me:secret@{dead_address}/simple")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with pytest.raises(MachineError) as error:
        locked()
    assert "secret" not in str(error.value)


def test_the_callers_uv_settings_do_not_change_a_lock(locked, monkeypatch, folder):
    (folder / "override.txt").write_text("numpy==1.19.0")
    (folder / "uv.toml").write_text('resolution = "lowest"')
    monkeypatch.setenv("UV_OVERRIDE", "override.txt")
    assert locked()[0]["numpy"] == "1.20.3"


def test_an_environment_is_reused_and_its_lock_takes_any_patch_of_python(cell, real_torch):
    progress = Quiet()
    with Installer(Store.from_settings(), progress, for_container=True).environment(cell) as again:
        assert again.python == real_torch.python
    assert not [
        line for line in progress.lines if line.startswith(("Fetch", "Install", "Download"))
    ]
    assert 'requires-python = ">=3.7"' in again.lock.text


def test_an_install_that_cannot_fit_is_refused_before_it_downloads(cell, real_torch, tmp_path):
    store = Store(tmp_path / "store", 10**9)
    shutil.copytree(real_torch.folders[1] / "3.7", store.pythons / "3.7", symlinks=True)
    huge = Lock(f'[[packages]]\nname = "torch"\nwheels = [{{size = {10**15}}}]')
    with (
        pytest.raises(MachineError, match="Free some space"),
        Installer(store, Quiet(), for_container=True).environment(cell, huge),
    ):
        pass


def test_a_lock_of_format_1_opens():
    lock = Lock((ROOT / "tests/samples/pylock-1.toml").read_text())
    assert lock.versions == {"numpy": "1.17.2", "torch": "1.3.0"}
    assert lock.download_sizes == {"numpy": 20342456, "torch": 773125298}


def test_a_lock_of_format_1_with_conda_packages_opens():
    lock = Lock((ROOT / "tests/samples/pylock-1-conda.toml").read_text())
    assert (lock.wheels, lock.versions["torch"]) == ({"six": "1.16.0"}, "2.1.2")
    assert [(package.name, package.noarch_python) for package in lock.conda] == [
        ("cudnn", False),
        ("python", False),
        ("pytorch", False),
        ("sympy", True),
    ]
