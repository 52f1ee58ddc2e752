"""Runs the probe and the repro in a cell whose Python is ready."""

import ast
import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch_bisect.backends.choose import Backends
from torch_bisect.backends.request import Request, StartError, Target
from torch_bisect.matrix.cells import Cell
from torch_bisect.resources import INCELL, LAUNCHER
from torch_bisect.runs.records import Facts
from torch_bisect.runs.repro import Repro
from torch_bisect.symptoms.symptom import Ending, read_symptom
from torch_bisect.symptoms.tracebacks import Raised

_PROBE_SECONDS = 300
_PROBE_MARK = "torch-bisect-probe:"


def existing_target(cell: Cell) -> Target:
    return Target(python=Path(cell.interpreter)) if cell.interpreter else Target(image=cell.image)


def read_raised(record: Path) -> tuple[Raised, ...]:
    """What incell/launch.py recorded, if the script ended with an exception."""
    return tuple(Raised(*link) for link in _literal(record) or ())


def _literal(path: Path) -> Any:
    try:
        return ast.literal_eval(path.read_text())
    except (OSError, SyntaxError):
        return None


@dataclass(frozen=True)
class Bench:
    backends: Backends
    repro: Repro
    arguments: Sequence[str]
    variables: Mapping[str, str]
    timeout: float
    metered: bool = False  # Whether a trial's time and memory are measured.

    def probe(self, cell: Cell, target: Target, folder: Path) -> Facts:
        """`folder` holds the scratch while it runs."""
        script = (str(INCELL / "probe.py"), str(self.repro.folder))
        ending = self._execute(cell, target, folder, script, _PROBE_SECONDS)
        _, mark, answer = ending.stdout.rpartition(_PROBE_MARK)
        if not mark:
            raise StartError("it is not a working Python 3.6 or later")
        facts = json.loads(answer.partition("\n")[0])
        if "torch" not in facts:
            facts.setdefault("import_error", str(read_symptom(ending, lambda file, line: None)))
        return Facts(**facts | {"libraries": tuple(facts.get("libraries", ()))})

    def trial(self, cell: Cell, target: Target, folder: Path) -> Ending:
        script = (str(self.repro.path), *self.arguments)
        return self._execute(cell, target, folder, script, self.timeout)

    def _execute(
        self, cell: Cell, target: Target, folder: Path, script: tuple[str, ...], timeout: float
    ) -> Ending:
        backend = self.backends.on_host if cell.interpreter else self.backends.main
        scratch = Path(tempfile.mkdtemp(prefix="scratch-", dir=folder)).resolve()
        record, measures = scratch / "raised", scratch / "measures"
        arguments = (str(LAUNCHER), str(record), *script)
        variables = {**self.variables, "TORCH_BISECT_CELL": cell.id}
        if self.metered:
            variables["TORCH_BISECT_METER"] = str(measures)
        shared = (self.repro.folder, *self._named_paths())
        try:
            request = Request(arguments, timeout, Path.cwd(), scratch, shared, variables)
            ending = backend.execute(target, request)
            return replace(ending, raised=read_raised(record), measures=_literal(measures) or {})
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _named_paths(self) -> list[Path]:
        """Files that the repro's arguments name, as in `--data /mnt/images`, and its PYTHONPATH."""
        words = [part for word in self.arguments for part in (word, word.partition("=")[2]) if part]
        words += self.variables.get("PYTHONPATH", "").split(os.pathsep)
        paths = [Path(os.path.abspath(word)) for word in words if os.path.exists(word)]
        return [path for path in paths if not path.is_relative_to(Path.cwd())]
