"""A trial sees what the same script sees on the host, in every backend."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.tools import COMMAND, KEEPING
from torch_bisect.backends import limits
from torch_bisect.backends.request import Request, Target
from torch_bisect.backends.venv import VenvBackend
from torch_bisect.errors import MachineError
from torch_bisect.host.driver import Driver
from torch_bisect.host.gpus import Host

# Each differs from what an engine gives, and from this machine's usual one.
AS_A_USER_SET_THEM = """
ulimit -Sn 700; ulimit -Hn 9000; ulimit -Ss 16384; ulimit -Hs 65536; ulimit -Sl 100; ulimit -Hl 200
ulimit -v 500000000; ulimit -Su 20000; ulimit -Hu 30000; ulimit -Sc 0; umask 027
exec taskset --cpu-list "$CPU" "$@"
"""
LOOK_AROUND = """
import ctypes, json, os, platform, resource, shutil, socket, subprocess, sys, threading
libc = ctypes.CDLL(None, use_errno=True)

def error_of(*call):
    return ctypes.get_errno() if libc.syscall(*map(ctypes.c_long, call)) < 0 else 0

def loads(name):
    try:
        return bool(ctypes.CDLL(name))
    except OSError:
        return False

threading.stack_size(2**18)
done = threading.Event()
for _ in range(2100):
    threading.Thread(target=done.wait, daemon=True).start()
done.set()
is_x86 = platform.machine() == "x86_64"
mbind, get_policy, set_policy = (237, 239, 238) if is_x86 else (235, 236, 237)
own_process = libc.syscall(434, os.getpid(), 0)
seen = {
    "limits": {n: resource.getrlimit(getattr(resource, n)) for n in dir(resource) if "RLIMIT" in n},
    "umask": os.umask(0),
    "cpus": sorted(os.sched_getaffinity(0)),
    "host": socket.gethostname(),
    "shared memory": shutil.disk_usage("/dev/shm").total,
    "get_mempolicy": error_of(get_policy, 0, 0, 0, 0, 0),
    "set_mempolicy": error_of(set_policy, 0, 0, 0),
    "mbind": error_of(mbind, 0, 0, 0, 0, 0, 0),
    "pidfd_getfd": error_of(438, own_process, 1, 0),
    "libraries": [name for name in sys.argv[2:] if loads(name)],
    "nvidia-smi": subprocess.getoutput("nvidia-smi"),
}
json.dump(seen, open(sys.argv[1], "w"))
"""
OF_THE_DRIVER = [
    "libnvcuvid.so.1",
    "libnvidia-encode.so.1",
    "libnvidia-nvvm70.so.4",
    "libnvidia-ptxjitcompiler.so.1",
    "libEGL_nvidia.so.0",
]


def add_library(folder, name):
    flags = ("-shared", "-xc", f"-Wl,-soname,{name}", "-o", folder / name)
    subprocess.run(["cc", *flags, "-"], input=b"int beside_the_driver;", check=True)


def run_with(driver, *command):
    variables = {"LD_LIBRARY_PATH": str(driver), "PATH": f"{driver}:{os.environ['PATH']}"}
    variables["CPU"] = str(max(os.sched_getaffinity(0)))
    words = ["bash", "-ec", AS_A_USER_SET_THEM, "bash", *map(str, command)]
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def in_a_trial(every_backend, one_build):
    """The command that runs r.py once, on the GPU. Its pass is void, as no kernel can run."""
    flags = (*one_build[:2], "--deterministic", "--no-switches", "--backend", every_backend)
    return ("sh", "-c", '"$@"; [ $? -le 1 ]', "sh", *COMMAND, "run", "r.py", *flags, *KEEPING, "--")


@pytest.fixture
def driver(stand_in):
    return stand_in(10020, "440.33", "GeForce GTX 1080", 61)


def test_a_trial_has_the_hosts_limits_system_calls_and_driver(in_a_trial, real_torch, driver):
    for name in OF_THE_DRIVER:
        add_library(driver, name)
    (driver / "nvidia-smi").write_text("#!/bin/sh\necho one card")
    (driver / "nvidia-smi").chmod(0o755)
    Path("r.py").write_text(LOOK_AROUND)
    run_with(driver, real_torch.python, "r.py", "host.json", *OF_THE_DRIVER)
    run_with(driver, *in_a_trial, "trial.json", *OF_THE_DRIVER)
    on_host, in_trial = (json.loads(Path(name).read_text()) for name in ("host.json", "trial.json"))
    assert on_host["limits"]["RLIMIT_NOFILE"] == [700, 9000]
    assert on_host["libraries"] == OF_THE_DRIVER
    assert in_trial == on_host


def test_cudnn_and_triton_find_libcuda_and_nothing_else_comes_from_its_folder(
    in_a_trial, every_backend, driver
):
    for name in ("libGL.so.1", "libcudnn.so.7", "libnvrtc.so.12"):
        add_library(driver, name)
    source = """
import ctypes, os, subprocess, sys
assert ctypes.CDLL("libcuda.so")._handle == ctypes.CDLL("libcuda.so.1")._handle
link = ["gcc", "-xc", "-shared", "-", "-lcuda", "-o", "a.so"]
subprocess.run(link, input=b"", check=True)
for folder in os.environ["LD_LIBRARY_PATH"].split(":"):
    assert not {"libGL.so.1", "libcudnn.so.7", "libnvrtc.so.12"} & set(os.listdir(folder))
if sys.argv[1] != "venv":  # There it is the host's own list.
    listed = subprocess.check_output(["ldconfig", "-p"]).decode().splitlines()
    folders = [os.path.dirname(line.split()[-1]) for line in listed if "libcuda.so" in line]
    assert any(os.path.exists(folder + "/libcuda.so") for folder in folders)
    assert any("libgomp.so.1" in line for line in listed)
    assert subprocess.check_output(["whereis", "sh"])  # For Triton 2.0.
    assert "singularity" not in os.environ["LD_LIBRARY_PATH"]
open("found", "w")
"""
    Path("r.py").write_text(source)
    run_with(driver, *in_a_trial, every_backend)
    assert Path("found").exists(), [
        log.read_text() for log in Path().glob(".torch-bisect/*/*/*.log")
    ]


def test_without_containers_libcuda_so_loads_although_the_hosts_loader_lacks_it(driver, tmp_path):
    """As under WSL2, where the loader knows only libcuda.so.1."""
    backend = VenvBackend(Host(driver=Driver(10020, 0, 1, str(driver / "libcuda.so.1"))))
    (tmp_path / "scratch").mkdir()
    source = "import ctypes; ctypes.CDLL('libcuda.so').cuInit"
    request = Request(("-c", source), 60, Path.cwd(), tmp_path / "scratch")
    assert backend.execute(Target(Path(sys.executable)), request).status == 0


@pytest.mark.parametrize("every_backend", ["docker", "podman"], indirect=True)
def test_a_container_is_not_privileged(in_a_trial, driver):
    Path("r.py").write_text("open('status', 'w').write(open('/proc/self/status').read())")
    run_with(driver, *in_a_trial)
    status = dict(line.split(":\t", 1) for line in Path("status").read_text().splitlines())
    administers_the_system = 1 << 21
    assert status["Seccomp"] == "2"
    assert not int(status["CapBnd"], 16) & administers_the_system


def test_an_engine_with_a_lower_hard_limit_gets_a_note_and_a_lower_soft_one_is_refused(monkeypatch):
    own = {**limits.own_limits(), "memlock": (100, -1)}
    monkeypatch.setattr(limits, "own_limits", lambda: own)
    assert limits.compare_limits(own) == []
    [note] = limits.compare_limits({**own, "memlock": (100, 200)})
    assert "ulimit -H -l" in note
    with pytest.raises(MachineError, match=r"lower limits than yours \(ulimit -l\)"):
        limits.compare_limits({**own, "memlock": (64, 64)})
