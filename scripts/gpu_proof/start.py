"""Runs the proof from the parts beside this file. Run it as root, with the Python that has torch.

The proof goes on in the background. This command shows its progress, and returns within nine
minutes; give it again to go on watching. It exits with 0 if every step passed, with 1 if one
failed, with 2 if the proof cannot start, and with 75 if the proof is still running.
"""

import fcntl
import hashlib
import importlib.util
import io
import json
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import IO

HERE = Path(__file__).resolve().parent
WORK, RESULTS = HERE / "work", HERE / "results"
PRODUCT = WORK / "torch-bisect"
SUMMARY, PROGRESS = RESULTS / "summary.txt", RESULTS / "progress.log"
WATCH_SECONDS = 9 * 60
STILL_RUNNING = 75
# The machine's own settings would point at a network, an engine or a store that is not the proof's.
NOT_PASSED_ON = ("CONTAINER", "DOCKER_", "PIP_", "PYTHON", "TORCH_BISECT_", "UV_")


def stop(reason: str) -> None:
    print(f"The proof cannot start: {reason}", file=sys.stderr)
    sys.exit(2)


def unpack() -> None:
    if not (HERE / "parts.json").is_file():
        stop(f"parts.json is not in {HERE}.")
    listed = json.loads((HERE / "parts.json").read_text())
    python = "{}.{}".format(*sys.version_info)
    if python != listed["python"]:
        stop(f"it was packed for Python {listed['python']}, and this is {python}.")
    if not importlib.util.find_spec("torch"):
        stop(f"{sys.executable} has no torch. Run this with the Python that has it.")
    if os.getuid() != 0:
        stop("it needs root, to start a container engine.")
    whole = b""
    for name, sha256 in listed["sha256"].items():
        content = (HERE / name).read_bytes() if (HERE / name).is_file() else b""
        if hashlib.sha256(content).hexdigest() != sha256:
            stop(f"{name} is missing or damaged. Copy it to {HERE} again.")
        whole += content
    with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
        archive.extraction_filter = lambda member, _: member  # The hashes have vouched for it.
        archive.extractall(WORK)


def launch(lock: IO[str]) -> None:
    """The proof inherits the lock, and so holds it for as long as it runs."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(NOT_PASSED_ON) and not name.lower().endswith("_proxy")
    } | {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}
    wheels = WORK / "wheels"
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels.as_uri(), "UV_OFFLINE": "1"}
    offline |= {"UV_FIND_LINKS": wheels.as_uri(), "PYTHONPATH": str(*wheels.glob("pip-*.whl"))}
    # As `make` does on first use. make itself is installed later, by the product's own code.
    installed = subprocess.run(
        [sys.executable, PRODUCT / "scripts/make.py", "gpu-check"],
        env=variables | offline | {"ARGS": "--help"},
        capture_output=True,
        text=True,
    )
    if installed.returncode:
        stop(f"torch-bisect could not be installed.\n{installed.stderr}")
    script = PRODUCT / "scripts/gpu_proof/prove.py"
    with PROGRESS.open("a") as progress:
        subprocess.Popen(
            [PRODUCT / ".venv/bin/python", "-u", script, sys.executable, *sys.path[1:]],
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=progress,
            stderr=progress,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def is_running() -> bool:
    with open(RESULTS / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def main() -> int:
    deadline = time.monotonic() + WATCH_SECONDS
    RESULTS.mkdir(exist_ok=True)
    if not SUMMARY.exists() and not is_running():
        with open(RESULTS / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            unpack()
            launch(lock)
    with PROGRESS.open() as progress:
        while is_running() and time.monotonic() < deadline:
            time.sleep(1)
            print(progress.read(), end="", flush=True)
    if is_running():
        print("\nThe proof is still running. Give the same command again to go on watching it.")
        return STILL_RUNNING
    if not SUMMARY.exists():
        print(f"The proof was cut short: see {PROGRESS}. The same command goes on from there.")
        return 1
    summary = SUMMARY.read_text()
    print(f"\n{summary}\nThis summary and the logs are in {RESULTS}.")
    return 0 if summary.startswith("The proof passed") else 1


if __name__ == "__main__":
    sys.exit(main())
