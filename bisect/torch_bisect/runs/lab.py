"""backend -> symptom -> journal: trials in any setup, within the budget."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

from torch_bisect.backends.request import StartError, Target
from torch_bisect.environments.install import Installer
from torch_bisect.environments.uv import InstallError
from torch_bisect.errors import BadInputError, MachineError
from torch_bisect.host.gpus import only_gpu
from torch_bisect.matrix.cells import Cell
from torch_bisect.progress import Progress
from torch_bisect.runs.bench import Bench
from torch_bisect.runs.budget import Budget, OutOfBudgetError
from torch_bisect.runs.doubts import CHANGED, UNHEALTHY, Doubt, doubt_about, was_killed
from torch_bisect.runs.folders import write_whole
from torch_bisect.runs.guard import Guard, HostFaultError
from torch_bisect.runs.journal import Journal, file_name
from torch_bisect.runs.judge import judge, skipped, sought_symptom, truer_symptom, why_unfit
from torch_bisect.runs.lines import Line
from torch_bisect.runs.missing import check_trial
from torch_bisect.runs.records import Added, Noted, Rejudged, Setup, Trial
from torch_bisect.runs.switches import SWITCHES
from torch_bisect.runs.targets import Targets
from torch_bisect.search.evidence import Outcome
from torch_bisect.search.steps import trials_left
from torch_bisect.search.verdict import Verdict
from torch_bisect.symptoms.cuda import is_about_cuda, snippet_in
from torch_bisect.symptoms.symptom import Ending, Symptom, read_symptom

_BUILD_SECONDS = 60.0  # Until one has been timed.
_DEAREST_BUILD = 20  # In trials. A higher cost adds repeats, and saves no build.
_WAITS_FOR_MEMORY = (2, 8)  # Seconds before each further try. Then the cell is skipped.


class Lab:
    def __init__(
        self,
        journal: Journal,
        bench: Bench,
        installer: Installer,
        guard: Guard,
        budget: Budget,
        progress: Progress,
        digest: str,
    ) -> None:
        self.journal, self.guard, self.progress, self.repro = journal, guard, progress, bench.repro
        self.targets = Targets(journal, bench, installer, progress, self.note, guard.host)
        self._bench, self._digest = bench, digest
        self._doubted: set[tuple[Setup, Doubt]] = set()
        self._last_trial = len(journal.every_trial) + budget.trials
        self._deadline = time.monotonic() + budget.seconds

    def note(self, text: str) -> None:
        self.progress.say(text)
        if text not in self.journal.notes:
            self.journal.append(Noted(text=text))

    def settle(self, line: Line, enough: Callable[[], bool] = lambda: False) -> Verdict:
        while not enough() and (setup := line.next(self._build_costs(line))):
            self._say(
                self._trial(setup, line.sought, False, partial(self._coming, line, setup)), line
            )
        return line.verdict()

    def measure(self, setup: Setup, sought: Symptom | None) -> None:
        """One trial, with its time measured."""
        self.targets.ahead.stop()
        self._say(self._trial(setup, sought, True, lambda: None), None)

    def _coming(self, line: Line, setup: Setup) -> Cell | None:
        """The cell to build while this one runs. A wrong guess is dropped when that shows."""
        trials = self.journal.every_trial
        hangs = any(trial.symptom and trial.symptom.kind == "hang" for trial in trials)
        is_timed = hangs or self.journal.started.compare
        if is_timed or all(self.targets.is_stored(one.cell) for one in line.setups):
            return None
        likely = line.likely_after(setup, self._build_costs(line))
        return next((one.cell for one in likely if one), None)

    def _build_costs(self, line: Line) -> list[float]:
        """In trials. A cell that exists, or is in the store, costs its probe."""
        seconds = median([t.seconds for t in self.journal.every_trial if t.seconds] or [1.0])
        build = median(self.targets.build_seconds or [_BUILD_SECONDS]) / seconds
        return [
            1 if self.targets.is_stored(s.cell) else min(build, _DEAREST_BUILD) for s in line.setups
        ]

    def _trial(
        self, setup: Setup, sought: Symptom | None, metered: bool, then: Callable[[], Cell | None]
    ) -> Trial:
        journal = self.journal
        if len(journal.every_trial) >= self._last_trial or time.monotonic() > self._deadline:
            raise OutOfBudgetError
        if (position := journal.position(setup)) is None:
            position = len(journal.setups)
            journal.append(Added(setup=setup))
        try:
            target = self.targets.open(setup.cell, then)
            trial = self._try(position, target, sought, metered)
        except InstallError as error:
            trial = skipped(position, f"install failed: {error}")
        except StartError as error:
            self.guard.check()
            trial = skipped(position, f"could not start: {error}")
            trial = replace(trial, void=self.targets.has_changed())
        except MachineError:
            self.guard.check()
            raise
        journal.append(trial)
        if truer := truer_symptom(journal):
            stray = sought_symptom(journal.trials)
            self.note(f"The first failure ({stray}) did not come again. The one sought is: {truer}")
            journal.append(Rejudged(sought=truer))
        return journal.every_trial[-1]

    def _try(self, position: int, target: Target, sought: Symptom | None, metered: bool) -> Trial:
        journal, setup = self.journal, self.journal.setups[position]
        facts = self.targets.facts[setup.cell]
        if reason := why_unfit(setup.cell, facts):
            return skipped(position, reason)
        variables = {**self._bench.variables, **SWITCHES.get(setup.switch or "", {})}
        variables |= {} if setup.gpu is None else only_gpu(setup.gpu)
        metered |= journal.started.compare in ("time", "memory")
        bench = replace(self._bench, variables=variables, metered=metered)
        self.progress.doing(f"Trial {len(journal.every_trial) + 1} in {setup}")

        def undisturbed() -> Ending:
            was_busy = self.targets.ahead.is_busy
            ending = bench.trial(setup.cell, target)
            if not (ending.timed_out and was_busy):
                return ending
            self.targets.ahead.stop()  # The install beside it may be what slowed it.
            return bench.trial(setup.cell, target)

        try:
            guarded = self.guard.around(undisturbed)
        except HostFaultError as error:
            if error.ending:
                void = self._void(position, error.ending, UNHEALTHY)
                journal.append(self._logged(void, error.ending))
                self._say(journal.every_trial[-1], None)
            raise
        if self.repro.digest() != self._digest:
            raise BadInputError(
                "The repro was edited during the run, so its trials cannot be compared. "
                "Give the command again to start a new run."
            )
        ending = guarded.ending
        for text in (*(guarded.checkup.warnings() if guarded.checkup else ()), *ending.notes):
            self._note_once(text)
        trial = judge(journal, position, facts, ending, self.repro.locate, sought)
        if doubted := self._unless_doubted(trial, ending, sought):
            return self._logged(doubted, ending)
        check_trial(journal, trial, self.repro, partial(self._bench.absent, setup.cell, target))
        if (symptom := trial.symptom) and is_about_cuda(str(symptom), symptom.family):
            said = "\n".join(raised.message for raised in ending.raised) + ending.stderr[-5000:]
            if crowded := self.guard.crowding(symptom, said, guarded.checkup, setup.gpu):
                trial = self._wait_for_memory(self._void(position, ending, crowded))
        self._keep_snippet(ending)
        return self._logged(trial, ending)

    def _unless_doubted(self, trial: Trial, ending: Ending, sought: Symptom | None) -> Trial | None:
        """What takes the place of a trial that the machine may have spoiled."""
        started, setup = self.journal.started, self.journal.setups[trial.position]
        # A container cannot change its environment, and damage does not make a repro pass.
        may_differ = ending.status != 0 or started.backend == "venv"
        doubt = CHANGED if may_differ and self.targets.has_changed() else None
        if doubt is None and (symptom := trial.symptom):
            is_asked_for = started.match is not None and trial.outcome is Outcome.FAIL
            known = sought or sought_symptom(self.journal.trials)
            if not is_asked_for and not (was_killed(known) and was_killed(symptom)):
                doubt = doubt_about(ending, symptom)
        if doubt is None:
            self._doubted.discard((setup, CHANGED))
            return None
        void = self._void(trial.position, ending, doubt.reason)
        if (setup, doubt) not in self._doubted:
            self._doubted.add((setup, doubt))
            return void
        return None if doubt.can_be_own else replace(void, void=False)

    def _void(self, position: int, ending: Ending, reason: str) -> Trial:
        symptom = None if ending.status == 0 else read_symptom(ending, self.repro.locate)
        return replace(skipped(position, reason), symptom=symptom, void=True)

    def _wait_for_memory(self, void: Trial) -> Trial:
        for earlier, seconds in enumerate(_WAITS_FOR_MEMORY, 1):
            before = self.journal.every_trial[-earlier:][:1]
            if len(self.journal.every_trial) < earlier or not before[0].void:
                self.progress.doing("Waiting for the GPU's memory")
                time.sleep(seconds)
                return void
        return replace(void, void=False)

    def _keep_snippet(self, ending: Ending) -> None:
        path = self.journal.folder / "cudnn_snippet.py"
        is_new = self.repro.kind != "snippet" and not path.exists()
        if is_new and (snippet := snippet_in(f"{ending.stderr}\n{ending.stdout}")):
            write_whole(path, snippet)
            self.note(f"cuDNN printed a smaller repro. To bisect that: torch-bisect run {path}")

    def _note_once(self, text: str) -> None:
        if text not in self.journal.notes:
            self.note(text)

    def _logged(self, trial: Trial, ending: Ending) -> Trial:
        name = file_name(self.journal.setups[trial.position].cell.id)
        log = f"logs/{len(self.journal.every_trial) + 1}-{name}.log"
        text = f"--- stdout\n{ending.stdout}\n--- stderr\n{ending.stderr}"
        write_whole(self.journal.folder / log, text)
        return replace(trial, seconds=ending.seconds, log=log)

    def _say(self, trial: Trial, line: Line | None) -> None:
        detail = trial.skipped_because or (trial.symptom and trial.symptom.title)
        goes_on = line and not self.journal.started.compare and line.next()
        left = trials_left(line.problem, line.evidence) if line and goes_on else 0
        self.progress.say(
            f"[{len(self.journal.every_trial)}] {self.journal.setups[trial.position]}: "
            f"{'void' if trial.void else trial.outcome.value.replace('_', ' ')}"
            f"{f' ({detail})' if detail else ''}"
            f" in {trial.seconds:.1f} s{f', about {left} to go' if left else ''}"
        )
