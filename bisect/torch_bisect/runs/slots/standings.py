"""Which slots have the failure, judged by one cell that is tried on each."""

from dataclasses import dataclass
from typing import Literal

from torch_bisect.host.slots import Slot
from torch_bisect.runs.journal import Journal
from torch_bisect.search.belief import Belief
from torch_bisect.search.evidence import Evidence, Outcome

# `open` wants more trials. `unclear` has had all that are worth having.
State = Literal["fails", "passes", "open", "unclear"]


@dataclass(frozen=True)
class Standing:
    slot: Slot
    state: State
    failures: int
    passes: int
    luck: float  # The chance of these passes on a slot that has the failure.
    trouble: str | None  # Why a trial there was neither.


class Standings:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._trials = trials = [trial for trial in journal.trials if trial.slot and not trial.void]
        self.slots = list(journal.started.across or dict.fromkeys(t.slot for t in trials if t.slot))
        failing: dict[int, set[Slot | None]] = {}
        for trial in trials:
            if trial.outcome is Outcome.FAIL:
                failing.setdefault(trial.position, set()).add(trial.slot)
        spared = {position: set[Slot | None]() for position in failing}
        for trial in trials:
            if trial.outcome is Outcome.PASS and trial.slot not in failing.get(trial.position, ()):
                spared.get(trial.position, set()).add(trial.slot)
        # They have passed where others failed, and have never failed.
        self.doubted = set().union(*spared.values()).difference(*failing.values())
        # The failing cell that tells slots apart best. None until one fails.
        self.reference = max(
            failing,
            key=lambda p: (
                len(spared[p]) * (journal.started.problem.sweep and bool(journal.started.across)),
                p == journal.started.problem.bad,
            ),
            default=None,
        )
        self._belief = Belief(journal.started.problem, journal.evidence)

    def of(self, slot: Slot) -> Standing:
        problem = self._journal.started.problem
        trials = [t for t in self._trials if t.slot == slot and t.position == self.reference]
        own = Evidence((0, trial.outcome) for trial in trials)
        failures, passes = own.tally(0)
        luck = self._belief.luck(passes)
        state: State = "unclear" if own.spent(0) or own.untestable(0) else "open"
        if failures >= (1 if problem.deterministic else 2):
            state = "fails"
        elif passes and not failures and luck <= (1 - problem.confidence) / max(len(self.slots), 1):
            state = "passes"
        mute = (t for t in trials if t.outcome in (Outcome.SKIP, Outcome.OTHER_FAILURE))
        trouble = next((str(trial.skipped_because or trial.symptom) for trial in mute), None)
        return Standing(slot, state, failures, passes, luck, trouble)

    def all(self) -> list[Standing]:
        return [self.of(slot) for slot in self.slots]
