import json
import shutil
import subprocess
import zipfile
from pathlib import Path

from support.tools import file_in
from torch_bisect.environments.seals import stamp_bytecode
from torch_bisect.environments.store import Store


def test_a_wheel_that_the_store_has_is_linked_with_its_bytecode_and_its_scripts(build):
    first = build("six==1.15.0")
    subprocess.run([first.python, "-I", "-c", "import charset_normalizer"], check=True)
    stamp_bytecode(first.folders[0])
    second = build("six==1.16.0")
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
