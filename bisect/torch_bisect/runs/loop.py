"""search -> environment -> backend -> symptom -> journal, until the search is done."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from torch_bisect.backends.request import StartError, Target
from torch_bisect.environments.install import Installer
from torch_bisect.environments.locks import Lock
from torch_bisect.environments.uv import InstallError
from torch_bisect.errors import BadInputError
from torch_bisect.progress import Progress
from torch_bisect.runs.bench import Bench, existing_target
from torch_bisect.runs.journal import Journal
from torch_bisect.runs.judge import judge_failure, why_pass_is_void, why_unfit
from torch_bisect.runs.records import Facts, Finished, Noted, Probed, Trial
from torch_bisect.search.evidence import Outcome
from torch_bisect.search.steps import next_position, trials_left
from torch_bisect.search.verdict import conclude
from torch_bisect.symptoms.symptom import SKIP_STATUS, Ending, read_symptom


class Loop:
    def __init__(
        self, journal: Journal, bench: Bench, installer: Installer, progress: Progress, digest: str
    ) -> None:
        self._journal = journal
        self._bench = bench
        self._installer = installer
        self._progress = progress
        self._digest = digest
        self._cells = journal.started.cells
        self._problem = journal.started.problem
        self._facts: dict[int, Facts] = {}  # Not the journal's: a resumed run probes again.

    def finish(self) -> None:
        for scratch in self._journal.folder.glob("scratch-*"):
            shutil.rmtree(scratch, ignore_errors=True)  # From when this run was killed.
        while (position := self._next()) is not None:
            try:
                with self._target(position) as (target, packages):
                    facts = self._probe(position, target, packages)
                    while self._next() == position:
                        self._record(self._try(position, target, facts))
            except InstallError as error:
                self._record(_skip(position, f"install failed: {error}"))
            except StartError as error:
                self._record(_skip(position, f"could not start: {error}"))
        self._journal.append(Finished(verdict=conclude(self._problem, self._journal.evidence)))

    def note(self, text: str) -> None:
        self._progress.say(text)
        if text not in self._journal.notes:
            self._journal.append(Noted(text=text))

    def _next(self) -> int | None:
        return next_position(self._problem, self._journal.evidence)

    @contextmanager
    def _target(self, position: int) -> Iterator[tuple[Target, dict[str, str]]]:
        cell = self._cells[position]
        if not cell.is_build:
            yield existing_target(cell), {}
            return
        # Once a cell has a lock it keeps it, even if its environment is evicted and built again.
        path = self._journal.folder / "locks" / f"{position}-{_file_name(cell.id)}" / "pylock.toml"
        kept = Lock(path.read_text(encoding="utf-8")) if path.exists() else None
        with self._installer.environment(cell, kept) as environment:
            if environment.note:
                self.note(environment.note)
            if kept is None:
                _write(path, environment.lock.text)
            yield Target(environment.python, environment.folders), environment.lock.versions

    def _probe(self, position: int, target: Target, packages: dict[str, str]) -> Facts:
        if position not in self._facts:
            cell = self._cells[position]
            self._progress.doing(f"Probing {cell.id}")
            facts = self._facts[position] = self._bench.probe(cell, target, self._journal.folder)
            self._journal.append(Probed(position=position, facts=facts, packages=packages))
            for library in facts.libraries if cell.is_build else ():
                if not any(Path(library).is_relative_to(own) for own in target.folders):
                    self.note(f"{cell.id} loads {library}, which is not its own.")
        return self._facts[position]

    def _try(self, position: int, target: Target, facts: Facts) -> Trial:
        cell, journal = self._cells[position], self._journal
        if reason := why_unfit(cell, facts):
            return _skip(position, reason)
        self._progress.doing(f"Trial {len(journal.trials) + 1} in {cell.id}")
        ending = self._bench.trial(cell, target, journal.folder)
        if self._bench.repro.digest() != self._digest:
            raise BadInputError(
                "The repro was edited during the run, so its trials cannot be compared. "
                "Give the command again to start a new run."
            )
        log = f"logs/{len(journal.trials) + 1}-{_file_name(cell.id)}.log"
        _write(journal.folder / log, f"--- stdout\n{ending.stdout}\n--- stderr\n{ending.stderr}")
        return replace(self._judge(position, facts, ending), seconds=ending.seconds, log=log)

    def _judge(self, position: int, facts: Facts, ending: Ending) -> Trial:
        started = self._journal.started
        if ending.status == SKIP_STATUS:
            return _skip(position, f"the repro exited with status {SKIP_STATUS}")
        if ending.status == 0:
            void = why_pass_is_void(facts, started.has_gpu)
            return _skip(position, void) if void else Trial(position=position, outcome=Outcome.PASS)
        symptom = read_symptom(ending, self._bench.repro.locate)
        outcome = judge_failure(started, self._journal.trials, ending, symptom)
        return Trial(position=position, outcome=outcome, symptom=symptom)

    def _record(self, trial: Trial) -> None:
        self._journal.append(trial)
        detail = trial.skipped_because or (trial.symptom and trial.symptom.title)
        left = 0 if self._next() is None else trials_left(self._problem, self._journal.evidence)
        self._progress.say(
            f"[{len(self._journal.trials)}] {self._cells[trial.position].id}: "
            f"{trial.outcome.value.replace('_', ' ')}{f' ({detail})' if detail else ''}"
            f" in {trial.seconds:.1f} s{f', about {left} to go' if left else ''}"
        )


def _skip(position: int, reason: str) -> Trial:
    return Trial(position=position, outcome=Outcome.SKIP, skipped_because=reason)


def _file_name(cell_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", cell_id)[-60:]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
