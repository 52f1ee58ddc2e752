"""Trials as plain processes on the host."""

import os
import subprocess
import sys

from torch_bisect.backends.request import Request, Target, read_ending, write_request
from torch_bisect.backends.variables import SHADOWING, isolation
from torch_bisect.host.driver import driver_files
from torch_bisect.host.gpus import Host
from torch_bisect.resources import INCELL
from torch_bisect.symptoms.symptom import Ending


class VenvBackend:
    name = "venv"

    def __init__(self, host: Host) -> None:
        # On some hosts LD_LIBRARY_PATH is the only way to the driver, so that part of it is kept.
        needed = host.driver and os.environ.get("LD_LIBRARY_PATH")
        self._driver_files = driver_files(host.driver) if host.driver and needed else {}

    def execute(self, target: Target, request: Request) -> Ending:
        assert target.python
        variables = dict.fromkeys(SHADOWING) | isolation(request.scratch)
        variables["PATH"] = os.pathsep.join([str(target.python.parent), *os.get_exec_path()])
        if self._driver_files:
            links = request.scratch / "driver"
            links.mkdir()
            for name, path in self._driver_files.items():
                (links / name).symlink_to(path)
            variables["LD_LIBRARY_PATH"] = str(links)
        write_request(target, request, {**variables, **request.variables})
        with subprocess.Popen(
            [sys.executable, "-I", INCELL / "supervise.py", request.scratch],
            cwd=request.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C must not look like the repro's own failure.
        ) as supervisor:
            assert supervisor.stdin
            assert supervisor.stdout
            try:
                complaint = supervisor.stdout.read().decode(errors="replace")
            finally:
                supervisor.stdin.close()
                supervisor.wait()
        return read_ending(request.scratch, complaint)
