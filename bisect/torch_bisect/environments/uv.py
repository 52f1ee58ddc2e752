"""Calls to uv, with the machine's faults told apart from a cell's."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from uv import find_uv_bin

from torch_bisect.environments.index import index_url
from torch_bisect.errors import MachineError

# uv's settings for reaching an index are honoured. Those that change what is installed are not.
_SETTINGS = re.compile(r"(UV_|PYTHON|CONDA_|VIRTUAL_ENV)")
_KEPT = re.compile(
    r"UV_(CONCURRENT_|EXTRA_INDEX_URL|FIND_LINKS|HTTP_|INDEX$|INDEX_(?!URL)|INSECURE_HOST"
    r"|KEYRING_PROVIDER|NATIVE_TLS|SYSTEM_CERTS)"
)
_MACHINE_FAULT = re.compile(
    r"No space left|quota exceeded|Read-only file system|Permission denied|Too many open files"
    r"|error sending request|request failed after|dns error|timed out|network timeout|certificate"
    r"|error decoding response|connection (reset|closed|refused)|Hash mismatch|server error"
    r"|429 Too Many|401 Unauthorized|unexpected end of file|error reading a body",
    re.IGNORECASE,
)


class InstallError(Exception):
    """This cell cannot be installed, although others may be."""


def run_uv(
    cache: Path, folder: Path, *arguments: str | Path, watch: Callable[[str], None] | None = None
) -> None:
    variables = {k: v for k, v in os.environ.items() if not _SETTINGS.match(k) or _KEPT.match(k)}
    variables |= {
        "UV_CACHE_DIR": str(cache),
        "UV_DEFAULT_INDEX": index_url(),
        "UV_LINK_MODE": "hardlink",
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "NO_COLOR": "1",
    }
    lines = []
    with subprocess.Popen(
        [find_uv_bin(), *arguments],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stderr or ():
                lines.append(line)
                if watch:
                    watch(line.strip())
        except BaseException:
            process.kill()
            raise
    if process.returncode < 0:
        raise MachineError(f"uv was killed by signal {-process.returncode}.")
    if process.returncode:
        output = re.sub(r"//[^/\s@]+@", "//", "".join(lines))
        start = re.search(r"(?m)^(error:|\s*\u00d7) *", output)
        message = " ".join(output[start.end() if start else 0 :].split())
        if _MACHINE_FAULT.search(message):
            raise MachineError(f"The network or the disk failed during an install: {message[:600]}")
        raise InstallError(message[:600])
