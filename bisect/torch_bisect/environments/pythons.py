"""Interpreters: the host's own where it has a usable one, else conda-forge's."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from torch_bisect.environments.uv import InstallError
from torch_bisect.errors import MachineError

# A Python built by hand often lacks one of these, and then a repro fails for the wrong reason.
_CHECK = """
import bz2, ctypes, lzma, os, platform, sqlite3, ssl, sys, sysconfig, zlib
assert platform.python_implementation() == "CPython"
assert not sysconfig.get_config_var("Py_GIL_DISABLED")
assert "%d.%d" % sys.version_info[:2] == sys.argv[1]
print(os.path.realpath(getattr(sys, "_base_executable", sys.executable)))
"""


def host_python(version: str) -> Path | None:
    for candidate in filter(None, (sys.executable, shutil.which(f"python{version}"))):
        try:
            command = [candidate, "-I", "-c", _CHECK, version]
            # Without the caller's library path, as it will be in a trial.
            variables = {k: v for k, v in os.environ.items() if k != "LD_LIBRARY_PATH"}
            found = subprocess.run(
                command, capture_output=True, env=variables, timeout=60, check=True
            )
        except (OSError, subprocess.SubprocessError):
            continue
        return Path(os.fsdecode(found.stdout.strip()))
    return None


def python_in(prefix: Path) -> Path:
    return prefix / ("python.exe" if sys.platform == "win32" else "bin/python")


def fetch_python(version: str, scratch: Path, prefix: Path) -> None:
    """Install into `scratch`, then move to `prefix` in one step."""
    import rattler  # Slow to import, and seldom needed.
    from rattler.exceptions import SolverError

    async def fetch() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"python {version}.*"],
            gateway=rattler.Gateway(cache_dir=scratch / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            scratch / "python",
            cache_dir=scratch / "packages",
            alternative_target_prefix=prefix,
            show_progress=False,
        )

    try:
        asyncio.run(fetch())
    except SolverError:
        raise InstallError(f"conda-forge has no Python {version} for this platform") from None
    except Exception as error:  # rattler's errors share no base class.
        raise MachineError(
            f"Could not get Python {version} from conda-forge: {error}. Check the network, or put "
            f"python{version} on PATH and give --backend venv."
        ) from None
    (scratch / "python").rename(prefix)
