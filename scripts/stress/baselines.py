"""What people do today, each at its best: a plain bisection, which trusts one trial a release."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from uv import find_uv_bin

Passes = Callable[[str], bool]


def bisect(releases: Sequence[str], passes: Passes) -> tuple[str, str]:
    """The ends are checked first, as torch-bisect checks them."""
    good, bad = 0, len(releases) - 1
    if passes(releases[bad]) or not passes(releases[good]):
        raise SystemExit("The first release must pass, and the last fail.")
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes(releases[middle]) else (good, middle)
    return releases[good], releases[bad]


def with_dockerfiles(repro: Path, folder: Path, index: str, base: str) -> Passes:
    """One base layer for all, no pip cache in the image, and no image built twice."""

    def passes(release: str) -> bool:
        tag = f"torch-bisect-bench:{release}"
        if _status("docker", "image", "inspect", tag):
            install = f"pip install --no-cache-dir --index-url {index} torch=={release} numpy"
            (folder / "Dockerfile").write_text(f"FROM {base}\nRUN {install}\n")
            _must("docker", "build", "--network", "host", "--tag", tag, folder)
        mount = ("--volume", f"{repro}:/repro.py:ro")
        return not _status(
            "docker", "run", "--rm", "--network", "none", *mount, tag, "python", "/repro.py"
        )

    return passes


def with_tox(repro: Path, folder: Path, index: str) -> Passes:
    """With one pip cache for all environments."""
    (folder / "tox.ini").write_text(
        "[testenv]\nskip_install = true\n"
        f"set_env =\n  PIP_INDEX_URL={index}\n  PIP_CACHE_DIR={folder}/cache\n"
        f"  PIP_CONFIG_FILE=/dev/null\n  PIP_FIND_LINKS=\ncommands = python '{repro}'\n"
    )

    def passes(release: str) -> bool:
        name = f"testenv:t{release.replace('.', '_')}"
        text = (folder / "tox.ini").read_text()
        if f"[{name}]" not in text:
            (folder / "tox.ini").write_text(
                f"{text}[{name}]\ndeps =\n  torch=={release}\n  numpy\n"
            )
        return not _status(sys.executable, "-m", "tox", "-c", folder, "-e", name.partition(":")[2])

    return passes


def with_uv(repro: Path, folder: Path, index: str) -> Passes:
    """Environments are kept and hard-linked from one cache. Only what is imported is compiled."""
    uv = (find_uv_bin(), "--no-config", "--cache-dir", folder / "cache")

    def passes(release: str) -> bool:
        python = folder / release / "bin" / "python"
        if not python.exists():
            _must(*uv, "venv", "--python", sys.executable, folder / release)
            wanted = (f"torch=={release}", "numpy", "--link-mode", "hardlink")
            _must(*uv, "pip", "install", "--python", python, "--default-index", index, *wanted)
        return not _status(python, repro)

    return passes


def _status(*command: str | Path) -> int:
    return subprocess.run(command, capture_output=True).returncode


def _must(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed: {done.stdout}{done.stderr}"[-2000:])
