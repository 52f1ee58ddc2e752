"""A supervisor that is this process's child."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from torch_bisect.backends.request import Request


def run_supervisor(
    command: Sequence[str], request: Request, folder: Path, variables: Mapping[str, str]
) -> tuple[int, str]:
    """Its exit status, and what it printed itself."""
    if request.timeout is None:
        usual = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            return subprocess.call(command, cwd=folder, env=variables), ""
        finally:
            signal.signal(signal.SIGINT, usual)
    with subprocess.Popen(
        command,
        cwd=folder,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C must not look like the repro's own failure.
    ) as supervisor:
        assert supervisor.stdin
        assert supervisor.stdout
        try:
            with request.stopper.calling(supervisor.stdin.close):
                complaint = supervisor.stdout.read().decode(errors="replace")
        finally:
            supervisor.stdin.close()
            supervisor.wait()
    return supervisor.returncode, complaint


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A trial's own, on this machine's disk. The trial cannot remove one that is mounted."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix="trial-"))
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
