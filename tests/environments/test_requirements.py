from pathlib import Path

import pytest

from torch_bisect.environments.declared import read_declared
from torch_bisect.environments.requirements import read_requirement
from torch_bisect.errors import BadInputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_frozen_file_keeps_its_pins_but_not_those_that_fix_torch(encoding):
    Path("more.txt").write_text("einops\n")
    lines = [
        "--extra-index-url https://me:secret@index.example/cu118",
        "torch==2.1.0+cu118  # the version that fails",
        "torchvision==0.16.0",
        "nvidia-cudnn-cu12==8.9.2.26",
        "nvidia-ml-py==12.535.133",
        "scipy==1.11.0 \\",
        "    --hash=sha256:abc",
        "-r more.txt",
    ]
    Path("r.txt").write_bytes("\r\n".join(lines).encode(encoding))
    needs = read_declared(Path("r.txt"))
    kept, [note] = list(needs.packages), needs.notes
    assert kept == ["torchvision", "nvidia-ml-py==12.535.133", "scipy==1.11.0", "einops"]
    assert "torch==2.1.0+cu118" in note
    assert "secret" not in note


def test_a_file_that_includes_itself_is_refused():
    Path("r.txt").write_text("-r r.txt")
    with pytest.raises(BadInputError, match="includes itself"):
        read_declared(Path("r.txt"))


@pytest.mark.parametrize("text", ["--index-url=x", "six\n-e .", "a b", "Torch==2.0", "gone.whl"])
def test_what_is_not_one_extra_package_is_refused(text):
    with pytest.raises(BadInputError):
        read_requirement(text, Path())


def test_a_rebuilt_wheel_is_another_requirement():
    wheel = Path("mine-1.0-py3-none-any.whl")
    wheel.write_text("one")
    first = read_requirement(wheel.name, Path())
    wheel.write_text("two")
    assert read_requirement(wheel.name, Path()) != first
