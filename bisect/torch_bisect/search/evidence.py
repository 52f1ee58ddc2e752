"""What the trials say about each position. The search knows nothing else about a cell."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

DEFAULT_CONFIDENCE = 0.95
# No position is tried more often, so every search ends. It is enough for a rate of 1 in 50.
MOST_TRIALS = 300
_MUTE_TRIALS = 3
_WAIT_FOR_A_SECOND_FAILURE = 60


class Outcome(str, Enum):
    PASS = "pass"
    FAIL = "fail"
    OTHER_FAILURE = "other_failure"
    SKIP = "skip"


TELLING = (Outcome.PASS, Outcome.FAIL)


@dataclass(frozen=True)
class Problem:
    """Positions run from 0 to size - 1. `good` and `bad` are claims, to be checked."""

    size: int
    good: int | None = None
    bad: int | None = None
    needs_bad: bool = False  # The failure to look for is known only from the bad end.
    sweep: bool = False
    deterministic: bool = False
    excluded: tuple[int, ...] = ()  # Known beforehand to be untestable, and never tried.
    confidence: float = DEFAULT_CONFIDENCE
    existing: tuple[int, ...] = ()  # Need no download.

    @property
    def edges(self) -> list[int]:
        """The first and the last position that may be tried, if there is any."""
        allowed = sorted(set(range(self.size)).difference(self.excluded))
        return allowed[:1] + allowed[-1:]

    @property
    def ends(self) -> list[int]:
        """The bad end is first: it gives the symptom that the others are compared with."""
        ends = dict.fromkeys((self.bad, self.good, *self.edges))
        return [end for end in ends if end is not None and end not in self.excluded]


class Evidence:
    def __init__(self, trials: Iterable[tuple[int, Outcome]]) -> None:
        self.outcomes: dict[int, list[Outcome]] = {}
        self.latest: dict[int, int] = {}  # The number of each position's last trial.
        self._trials = list(trials)
        for number, (position, outcome) in enumerate(self._trials):
            self.outcomes.setdefault(position, []).append(outcome)
            self.latest[position] = number
        # Another failure or a skip says nothing either way, so such a position is not here.
        self.fails: dict[int, bool] = {
            position: Outcome.FAIL in seen
            for position, seen in sorted(self.outcomes.items())
            if Outcome.PASS in seen or Outcome.FAIL in seen
        }

    def with_more(self, trials: Iterable[tuple[int, Outcome]]) -> "Evidence":
        return Evidence([*self._trials, *trials])

    def count(self, position: int, outcome: Outcome) -> int:
        return self.outcomes.get(position, []).count(outcome)

    def tally(self, *positions: int) -> tuple[int, int]:
        """Failures, and passes."""
        failures, passes = (
            sum(self.count(position, outcome) for position in positions)
            for outcome in (Outcome.FAIL, Outcome.PASS)
        )
        return failures, passes

    def untried(self, low: int, high: int) -> list[int]:
        """Strictly between two positions."""
        return [p for p in range(low + 1, high) if p not in self.outcomes]

    def untestable(self, position: int | None) -> bool:
        return position in self.outcomes and position not in self.fails

    def spent(self, position: int) -> bool:
        """A further trial here is not worth having."""
        seen = self.outcomes.get(position, ())
        mute = not any(outcome in TELLING for outcome in seen[-_MUTE_TRIALS:])
        failures, passes = self.tally(position)
        in_vain = failures == 1 and passes >= _WAIT_FOR_A_SECOND_FAILURE
        return bool(seen) and (mute or in_vain or len(seen) >= MOST_TRIALS)

    def failed_once(self, position: int) -> bool:
        """And could not be made to again, so it may have been an accident."""
        return self.count(position, Outcome.FAIL) == 1 and self.spent(position)

    def changes(self) -> list[tuple[int, int]]:
        """Each pair of a pass and a failure with no other pass or failure between them."""
        return [(a, b) for a, b in pairwise(self.fails) if self.fails[a] != self.fails[b]]
