"""Each case has a process of its own, as a library path is read when a process starts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.tools import cli


def host_with(libraries, choice=None, **variables):
    source = f"""
from torch_bisect.host.gpus import find_host
host = find_host({choice!r})
print(host, host.has_gpu, host.variables.get("CUDA_VISIBLE_DEVICES"), sep="|")
"""
    variables = os.environ | variables | {"LD_LIBRARY_PATH": str(libraries)}
    return subprocess.check_output([sys.executable, "-c", source], env=variables, text=True).strip()


@pytest.mark.parametrize(
    ("choice", "variables", "expected"),
    [
        (None, {}, "A40, A40, driver 530.30.02 (up to CUDA 12.1)|True|None"),
        ("1", {}, "A40, driver 530.30.02 (up to CUDA 12.1)|True|1"),
        ("none", {}, "no GPU|False|"),
        (None, {"CUDA_VISIBLE_DEVICES": ""}, "no GPU|False|"),
    ],
)
def test_the_host_is_described_as_its_driver_gives_it(stand_in, choice, variables, expected):
    libraries = stand_in(cuda=12010, version="530.30.02", name="A40", gpus=2)
    assert host_with(libraries, choice, **variables) == expected


@pytest.mark.parametrize(("init", "has_gpu"), [(803, True), (100, False), (34, False)])
def test_a_broken_driver_is_not_taken_for_a_machine_with_no_gpu(stand_in, init, has_gpu):
    assert host_with(stand_in(gpus=0, init=init)).split("|")[1] == str(has_gpu)


def test_a_gpu_that_is_not_there_is_refused(stand_in):
    Path("r.py").write_text("")
    done = cli("run", "r.py", "--gpu", "2", status=2, LD_LIBRARY_PATH=stand_in(gpus=2))
    assert "The nearest is --gpu 1" in done.stderr
