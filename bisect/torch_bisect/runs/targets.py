"""The cell that trials are run in now: locked, installed and probed."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from torch_bisect.backends.request import Target
from torch_bisect.environments.install import Installer
from torch_bisect.environments.locks import Lock
from torch_bisect.matrix.cells import Cell
from torch_bisect.progress import Progress
from torch_bisect.runs.bench import Bench, existing_target
from torch_bisect.runs.folders import write_whole
from torch_bisect.runs.journal import Journal
from torch_bisect.runs.records import Facts, Probed, Setup


class Targets:
    def __init__(
        self,
        journal: Journal,
        bench: Bench,
        installer: Installer,
        progress: Progress,
        note: Callable[[str], None],
    ) -> None:
        self._journal, self._bench, self._installer = journal, bench, installer
        self._progress, self._note = progress, note
        self.facts: dict[Cell, Facts] = {}  # Not the journal's: a resumed run probes again.
        self.build_seconds: list[float] = []
        self._open: tuple[Cell, Target] | None = None
        self._lease = ExitStack()

    def close(self) -> None:
        self._open = None
        self._lease.close()

    def lock(self, cell: Cell) -> Lock | None:
        position = self._journal.position(Setup(cell))
        path = None if position is None else self._journal.lock_path(position)
        return Lock(path.read_text(encoding="utf-8")) if path and path.exists() else None

    def open(self, cell: Cell) -> Target:
        """Its environment stays open until another is needed."""
        if self._open and self._open[0] == cell:
            return self._open[1]
        self.close()
        position, began = self._journal.position(Setup(cell)), time.monotonic()
        assert position is not None
        target, packages = existing_target(cell), {}
        if cell.is_build:
            # Once a cell has a lock it keeps it, even if its environment is evicted.
            kept = self.lock(cell)
            made = self._lease.enter_context(self._installer.environment(cell, kept))
            if made.note:
                self._note(made.note)
            if kept is None:
                write_whole(self._journal.lock_path(position), made.lock.text)
            target, packages = Target(made.python, made.folders), made.lock.versions
        if cell not in self.facts:
            self._probe(position, target, packages)
            self.build_seconds += [time.monotonic() - began] * cell.is_build
        self._open = cell, target
        return target

    def _probe(self, position: int, target: Target, packages: dict[str, str]) -> None:
        setup = self._journal.setups[position]
        self._progress.doing(f"Probing {setup}")
        facts = self.facts[setup.cell] = self._bench.probe(setup.cell, target)
        self._journal.append(Probed(position=position, facts=facts, packages=packages))
        for library in facts.libraries if setup.cell.is_build else ():
            if not any(Path(library).is_relative_to(own) for own in target.folders):
                self._note(f"{setup} loads {library}, which is not its own.")
