"""Four slots beside one, on 32 cells of a repro that sleeps."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from scale import bare_interpreter

_CELLS, _SLEEP = 32, 2
_FIRST_BAD = (5, 14, 23)


def slot_rows(folder: Path) -> list[list[str]]:
    cells = [{"id": f"c{n}", "interpreter": str(bare_interpreter(folder))} for n in range(_CELLS)]
    (folder / "m.yaml").write_text(json.dumps({"cells": cells}))
    (folder / "r.py").write_text(
        f"import os, sys, time; time.sleep({_SLEEP})\n"
        "assert int(os.environ['TORCH_BISECT_CELL'][1:]) < int(sys.argv[1])"
    )
    rows = [["", "One slot, s", "Four slots, s", "Ratio"]]
    for name, words, planted in (
        ("A bisection, --deterministic", ("run", "--deterministic"), _FIRST_BAD),
        ("A bisection", ("run",), _FIRST_BAD),
        ("A sweep, --deterministic", ("sweep", "--deterministic"), _FIRST_BAD[1:2]),
    ):
        one, four = (
            sum(_seconds(folder, (*words, f"--slots={k}"), n) for n in planted) / len(planted)
            for k in (1, 4)
        )
        rows.append([name, f"{one:.1f}", f"{four:.1f}", f"{four / one:.2f}"])
    return rows


def _seconds(folder: Path, words: tuple[str, ...], first_bad: int) -> float:
    ends = ("--good=c0", f"--bad=c{_CELLS - 1}", "--matrix=m.yaml", "--gpu=none", "--json")
    command = [sys.executable, "-m", "torch_bisect", *words, "r.py", *ends, "--", str(first_bad)]
    began, variables = time.monotonic(), os.environ | {"TORCH_BISECT_CACHE": str(folder / "store")}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
    if [b["after"]["id"] for b in json.loads(done.stdout)["boundaries"]] != [f"c{first_bad}"]:
        raise SystemExit(f"The wrong boundary, with {' '.join(words)}.")
    return time.monotonic() - began
