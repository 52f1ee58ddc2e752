"""The cell that trials are run in now: locked, installed and probed."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from datetime import date
from pathlib import Path

from torch_bisect.backends.request import StartError, Target
from torch_bisect.environments.ahead import Ahead
from torch_bisect.environments.install import Environment, Installer
from torch_bisect.environments.locks import Lock
from torch_bisect.errors import MachineError
from torch_bisect.host.gpus import Host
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
        host: Host,
    ) -> None:
        self.ahead = Ahead(bench.store, progress, journal.started.backend != "venv")
        backends = bench.backends
        self._conditions = (host, _boot(), backends.main.name, backends.notes, bench.variables)
        self._made: Environment | None = None
        self._stored: dict[Cell, bool] = {}
        self._journal, self._bench, self._installer = journal, bench, installer
        self._progress, self._note = progress, note
        self.facts: dict[Cell, Facts] = {}  # Not the journal's: a resumed run probes again.
        self.build_seconds: list[float] = []
        self._open: tuple[Cell, Target] | None = None
        self._lease = ExitStack()

    def close(self) -> None:
        try:
            self.ahead.stop()
        finally:
            self._release()

    def _release(self) -> None:
        self._open = self._made = None
        self._lease.close()

    def lock(self, cell: Cell) -> Lock | None:
        position = self._journal.position(Setup(cell))
        path = None if position is None else self._journal.lock_path(position)
        return Lock(path.read_text(encoding="utf-8")) if path and path.exists() else None

    def is_stored(self, cell: Cell) -> bool:
        if cell not in self._stored:
            self._stored[cell] = not cell.is_build or self._installer.is_stored(cell)
        return self._stored[cell]

    def open(self, cell: Cell, then: Callable[[], Cell | None] = lambda: None) -> Target:
        """Its environment stays open until another is needed. `then` names one to build ahead."""
        if self._open and self._open[0] == cell:
            return self._open[1]
        position, began = self._journal.position(Setup(cell)), time.monotonic()
        assert position is not None
        was_stored, target = self.is_stored(cell), self._prepare(cell, position)
        if cell not in self.facts:
            if (coming := then()) and not self.is_stored(coming):
                self.ahead.start(coming)
            if (facts := self._sound_probe(position, target)) is None:  # It may be the machine.
                target = self._prepare(cell, position)
                try:
                    facts = self._bench.probe(cell, target)
                finally:
                    if self._made and not self._made.is_unchanged():
                        raise MachineError(f"Something keeps changing {cell.id} in the store.")
            self._record(position, target, facts)
            self.build_seconds += [time.monotonic() - began] * (not was_stored)
        self._open = cell, target
        return target

    def has_changed(self) -> bool:
        """Since it was opened. If so it is closed, to be built and probed again."""
        if self._open is None or self._made is None or self._made.is_unchanged():
            return False
        del self.facts[self._open[0]]
        self.close()
        return True

    def _prepare(self, cell: Cell, position: int) -> Target:
        self._release()
        if not cell.is_build:
            return existing_target(cell)
        if cell not in self.facts:
            self.ahead.make_way(cell)
        # Once a cell has a lock it keeps it, even if its environment is evicted.
        kept = self.lock(cell)
        made = self._made = self._lease.enter_context(self._installer.environment(cell, kept))
        if made.note:
            self._note(made.note)
        if kept is None:
            write_whole(self._journal.lock_path(position), made.lock.text)
        return Target(made.python, made.folders)

    def _sound_probe(self, position: int, target: Target) -> Facts | None:
        """A good answer holds until the environment, the driver or the machine's boot changes."""
        setup, bench, made = self._journal.setups[position], self._bench, self._made
        loose = made is None or any(name.startswith("LD_") for name in bench.variables)
        question = ("probe", made and made.seals, self._conditions, bench.repro.folder)
        if not loose and (known := bench.store.memos.recall(question)):
            return Facts(**known | {"libraries": tuple(known["libraries"])})
        self._progress.doing(f"Probing {setup}")
        try:
            facts = bench.probe(setup.cell, target)
        except StartError:
            if setup.cell.image:  # To pull it again would take as long.
                raise
            return None
        if (facts.location and not facts.torch) or (made and not made.is_unchanged()):
            return None
        is_good = facts.torch and not (facts.gpu_error and self._journal.started.has_gpu)
        if is_good and not loose and Path(facts.location or "").is_relative_to(target.folders[0]):
            bench.store.memos.keep(question, asdict(facts))
        return facts

    def _record(self, position: int, target: Target, facts: Facts) -> None:
        setup, packages = self._journal.setups[position], self._made and self._made.lock.versions
        self.facts[setup.cell] = facts
        self._journal.append(Probed(position=position, facts=facts, packages=packages or {}))
        for library in facts.libraries if setup.cell.is_build else ():
            if not any(Path(library).is_relative_to(own) for own in target.folders):
                self._note(f"{setup} loads {library}, which is not its own.")


def _boot() -> object:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return date.today()
