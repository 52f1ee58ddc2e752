"""Calls to uv, with the machine's faults told apart from a cell's."""

import os
import re
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from uv import find_uv_bin

from torch_bisect.children import dying_with_us
from torch_bisect.environments.index import answers, index_url
from torch_bisect.environments.settings import read_settings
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
    r"|429 Too Many|401 Unauthorized|unexpected end of file|error reading a body"
    r"|Failed to (extract|read from the distribution cache|install)|Invalid zip|407 Proxy"
    r"|Input/output error|Cannot allocate memory|size mismatch",
    re.IGNORECASE,
)
_running: "dict[threading.Thread, subprocess.Popen[str]]" = {}


class InstallError(Exception):
    """This cell cannot be installed, although others may be."""


def run_uv(
    cache: Path,
    folder: Path,
    *arguments: str | Path,
    watch: Callable[[str], None] | None = None,
    pooled: bool = False,
) -> None:
    """`pooled` adds pip's extra indexes, which only the user's own packages can need."""
    variables = {k: v for k, v in os.environ.items() if not _SETTINGS.match(k) or _KEPT.match(k)}
    variables |= _for_indexes(pooled) | {
        "UV_CACHE_DIR": str(cache),
        "UV_LINK_MODE": "hardlink",
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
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
        # Left alone, it would go on writing to a store whose lock this process no longer holds.
        preexec_fn=dying_with_us(),
    ) as process:
        try:
            _running[threading.current_thread()] = process
            for line in process.stderr or ():
                lines.append(line)
                if watch:
                    watch(line.strip())
        except BaseException:
            process.kill()
            raise
        finally:
            _running.pop(threading.current_thread(), None)
    if process.returncode < 0:
        raise MachineError(f"uv was killed by signal {-process.returncode}.")
    if process.returncode:
        output = re.sub(r"//[^/\s@]+@", "//", "".join(lines))
        start = re.search(r"(?m)^(error:|\s*\u00d7) *", output)
        message = " ".join(output[start.end() if start else 0 :].split())
        if _MACHINE_FAULT.search(message):
            raise MachineError(f"The network or the disk failed during an install: {message[:600]}")
        raise InstallError(message[:600])


def interrupt(thread: threading.Thread) -> None:
    """Its call of `run_uv`, if it is in one, raises MachineError."""
    if process := _running.get(thread):
        process.kill()


def _for_indexes(pooled: bool) -> dict[str, str]:
    settings = read_settings()
    extras = [*os.environ.get("UV_EXTRA_INDEX_URL", "").split(), *settings.uv_extras]
    # pip goes on without one that is out of reach, and uv does not.
    pips = [url for url in settings.pip_extras if answers(url)] if pooled else []
    variables = {
        "UV_DEFAULT_INDEX": index_url(),
        "UV_EXTRA_INDEX_URL": " ".join([*extras, *pips]),
        "UV_INDEX_STRATEGY": os.environ.get("UV_INDEX_STRATEGY")
        or "unsafe-best-match" * (bool(pips) and not extras and "UV_INDEX" not in os.environ),
        "UV_INSECURE_HOST": " ".join(settings.insecure_hosts),
        "SSL_CERT_FILE": settings.certificates,
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), settings.proxy),
    }
    return {name: value for name, value in variables.items() if value}
