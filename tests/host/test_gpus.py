"""Each case has a process of its own, as a library path is read when a process starts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.tools import cli, cli_json, x86_64_only
from torch_bisect.host.gpus import Gpu, visible_gpus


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


CHOICES = pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({}, ["RTX 5090", "GTX 1080"]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, ["RTX 5090"]),  # CUDA counts the fastest first.
        ({"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, ["GTX 1080"]),
        ({"CUDA_VISIBLE_DEVICES": "1,0"}, ["GTX 1080", "RTX 5090"]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-00000001"}, ["RTX 5090"]),
    ],
)


@pytest.fixture
def two_models(stand_in):
    return stand_in(12080, "570.86.10", "GTX 1080 and RTX 5090", "61,120", gpus=2)


@CHOICES
def test_the_cards_in_use_are_those_that_cuda_sees(two_models, variables, names):
    assert host_with(two_models, **variables).startswith(f"{', '.join(names)}, driver")


@CHOICES
def test_with_a_driver_that_cannot_say_the_variable_is_read(variables, names):
    cards = [Gpu("GTX 1080", "6.1", "GPU-00000000-0"), Gpu("RTX 5090", "12.0", "GPU-00000001-0")]
    assert [gpu.name for gpu in visible_gpus(cards, None, variables)] == names


@x86_64_only
def test_a_hidden_card_has_no_say_in_a_build_but_a_driver_must_still_drive_it(two_models):
    hiding = {"LD_LIBRARY_PATH": two_models, "CUDA_VISIBLE_DEVICES": "0"}
    assert cli_json("recommend", "--torch=2.7.1", **hiding)["recommended"]["cuda"] == "12.8"
    assert "GTX 1080" in cli("driver-check", "--to=590", status=1, **hiding).stdout


@pytest.mark.parametrize(("init", "has_gpu"), [(803, True), (100, False), (34, False)])
def test_a_broken_driver_is_not_taken_for_a_machine_with_no_gpu(stand_in, init, has_gpu):
    assert host_with(stand_in(gpus=0, init=init)).split("|")[1] == str(has_gpu)


def test_a_gpu_that_is_not_there_is_refused(stand_in):
    Path("r.py").write_text("")
    done = cli("run", "r.py", "--gpu", "2", status=2, LD_LIBRARY_PATH=stand_in(gpus=2))
    assert "The nearest is --gpu 1" in done.stderr
