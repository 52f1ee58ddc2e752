"""One suite that every backend passes."""

import os
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from support.tools import Quiet, processes_with, wait_for
from torch_bisect.backends.choose import BackendName, open_backends
from torch_bisect.backends.request import Request, StartError, Stopper, Target
from torch_bisect.errors import MachineError
from torch_bisect.host.gpus import Host
from torch_bisect.matrix.cells import Cell


@pytest.fixture
def execute(every_backend, real_torch, folder, tmp_path):
    with open_backends(BackendName(every_backend), [Cell("a")], Host(), Quiet()) as backends:
        assert backends.main.name == every_backend

        def run(
            source, *arguments, timeout=120, python=real_torch.python, stopper=None, **variables
        ):
            scratch = Path(tempfile.mkdtemp(dir=tmp_path))
            request = Request(("-c", source, *arguments), timeout, folder, scratch, (), variables)
            request = replace(request, stopper=stopper or Stopper())
            return backends.main.execute(Target(python, real_torch.folders), request)

        yield run


def test_output_status_and_arguments_come_through_as_they_are(execute):
    word = "a b; $(x) 'é'"
    ending = execute("import sys; print(sys.argv[1]); sys.exit('why')", word)
    assert (ending.status, ending.stdout, ending.stderr) == (1, f"{word}\n", "why\n")


def test_a_signal_is_not_confused_with_an_exit_status(execute):
    crash, leave = execute("import ctypes; ctypes.string_at(0)"), execute("exit(139)")
    assert (crash.signal, crash.status) == ("SIGSEGV", None)
    assert (leave.signal, leave.status) == (None, 139)


@pytest.mark.parametrize("hangs", [True, False])
def test_no_process_outlives_a_trial_not_even_a_daemon(execute, hangs):
    mark = uuid.uuid4().hex
    source = f"""
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
    print("daemon")
    time.sleep(600)
time.sleep({600 if hangs else 1})
"""
    ending = execute(source, mark, timeout=3 if hangs else 120)
    assert (ending.timed_out, ending.stdout) == (hangs, "daemon\n")
    assert not processes_with(mark)


def test_a_trials_temporary_folder_goes_with_it(execute, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("t")))
    assert execute("import tempfile; tempfile.mkstemp()").status == 0
    assert not os.listdir(tempfile.tempdir)


def test_a_trial_can_be_stopped_from_another_thread(execute):
    mark, stopper = uuid.uuid4().hex, Stopper()
    with ThreadPoolExecutor() as threads:
        trial = threads.submit(execute, "import time; time.sleep(600)", mark, stopper=stopper)
        wait_for(lambda: processes_with(mark))
        stopper.stop()
    assert isinstance(trial.exception(), MachineError)
    assert not processes_with(mark)


def test_a_repro_can_compile_and_load_cpp_as_torch_compile_does(execute):
    source = """
import ctypes, subprocess, tempfile
library = tempfile.mkdtemp() + "/a.so"
code = b'#include <string>\\nextern "C" int f() { return std::string("abc").size(); }'
subprocess.run(["g++", "-fopenmp", "-shared", "-fPIC", "-xc++", "-", "-o", library], input=code)
print(ctypes.CDLL(library).f(), b"libc.so" in subprocess.check_output(["/sbin/ldconfig", "-p"]))
"""
    assert execute(source).stdout == "3 True\n"


def test_the_repro_runs_as_the_caller_in_their_folder(execute, folder):
    source = "import getpass, os; getpass.getuser(); print(os.getuid(), os.getcwd())"
    assert execute(source).stdout == f"{os.getuid()} {folder}\n"


def test_a_dataloader_has_shared_memory_for_large_batches(execute):
    source = """
import torch
rows = torch.zeros(2, 40_000_000)
print(sum(batch.numel() for batch in torch.utils.data.DataLoader(rows, num_workers=1)))
"""
    assert execute(source).stdout == "80000000\n"


def test_the_callers_paths_do_not_shadow_the_cell(execute, folder, monkeypatch):
    user_site = folder / "user" / "lib" / "python3.7" / "site-packages"
    for place in (folder / "theirs", user_site):
        place.mkdir(parents=True)
        (place / "torch.py").write_text("__version__ = 'shadow'")
    monkeypatch.setenv("PYTHONPATH", str(folder / "theirs"))
    monkeypatch.setenv("PYTHONUSERBASE", str(folder / "user"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder / "theirs"))
    source = "import os, torch; print(torch.__version__[:5], os.environ.get('LD_LIBRARY_PATH'))"
    assert execute(source).stdout == "1.9.0 None\n"
    assert execute(source, PYTHONPATH=str(folder / "theirs")).stdout == "shado None\n"


def test_input_does_not_wait_and_endless_output_is_cut(execute):
    ending = execute("print('first'); print('x' * 30_000_000)\nwhile not input(): pass")
    assert ending.stdout.startswith("first")
    assert len(ending.stdout) < 3_000_000
    assert "EOFError" in ending.stderr


def test_a_python_that_cannot_start_is_not_a_failure_of_the_repro(execute, folder):
    with pytest.raises(StartError):
        execute("", python=folder / "gone")
