"""What a matrix, and a journal, of ten times the usual size cost the orchestrator."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

_CELLS, _TRIALS = 53, 100
_BEST_OF = 3


# The command, which ends by printing its status. A child's rusage would count its parent's memory.
MEASURED = (
    "import atexit, sys\nfrom torch_bisect.cli.main import main\n"
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\nmain()"
)


def peak_memory(stderr: bytes) -> int:
    return int(stderr.rpartition(b"VmHWM:")[2].split()[0]) * 1024


def bare_interpreter(folder: Path) -> Path:
    """With an empty torch, so that all the cost is ours."""
    if not (folder / "venv").exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        [packages] = folder.glob("venv/lib/*/site-packages")
        (packages / "torch.py").write_text("__version__ = '2.0.0'")
    return folder / "venv" / "bin" / "python"


def scale_rows(folder: Path) -> list[list[str]]:
    bare_interpreter(folder)
    rows = [["", "Usual", "Ten times", "Ratio", "Peak memory at ten times"]]
    searches = [_search(folder, cells) for cells in (_CELLS, 10 * _CELLS)]
    rows.append(_row(f"A bisection of {_CELLS} cells", *searches))
    [*_, journal] = sorted(folder.glob(".torch-bisect/*/journal.jsonl"), key=os.path.getmtime)
    lines = journal.read_text().splitlines()
    trials = [line for line in lines if json.loads(line)["record"] == "trial"]
    for format in ("text", "html"):
        costs = []
        for count in (_TRIALS, 10 * _TRIALS):
            more = (trials * count)[: count - len(trials)]
            journal.write_text("\n".join([*lines[:-1], *more, lines[-1], ""]))
            costs.append(_cost(folder, "report", "--format", format))
        rows.append(_row(f"A {format} report of {_TRIALS} trials", *costs))
    return rows


def _search(folder: Path, count: int) -> tuple[float, int]:
    cells = [{"id": f"c{n}", "interpreter": "venv/bin/python"} for n in range(count)]
    (folder / "m.yaml").write_text(json.dumps({"cells": cells}))
    check = f"import os; assert int(os.environ['TORCH_BISECT_CELL'][1:]) < {count * 0.7}"
    (folder / "r.py").write_text(check)
    ends = ("--good", "c0", "--bad", f"c{count - 1}")
    return _cost(folder, "run", "r.py", "--matrix", "m.yaml", "--gpu=none", *ends)


def _cost(folder: Path, *arguments: str) -> tuple[float, int]:
    costs, variables = [], os.environ | {"TORCH_BISECT_CACHE": str(folder / "store")}
    for _ in range(_BEST_OF):
        began, command = time.monotonic(), [sys.executable, "-c", MEASURED, *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
        costs.append((time.monotonic() - began, peak_memory(done.stderr)))
    return min(costs)


def _row(name: str, usual: tuple[float, int], large: tuple[float, int]) -> list[str]:
    ratio = f"{large[0] / usual[0]:.1f}"
    return [name, f"{usual[0]:.1f} s", f"{large[0]:.1f} s", ratio, f"{large[1] / 1e6:.0f} MB"]
