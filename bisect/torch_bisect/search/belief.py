"""The posterior: how far the failure reaches beyond where it was seen, and at what rate.

A position is sound, and never fails, or is affected, and fails at some rate. One failure shows
that it is affected. So all doubt lies in the gaps beside failures, where passes may be luck.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from torch_bisect.search.evidence import Evidence, Outcome, Problem

Floats = NDArray[np.float64]

# Each rate with its prior weight. Flaky rates have more than their share of real bugs, so that
# the stated confidence holds for each rate and not just on average: scripts/bench_search.py.
_PRIOR = {
    1.0: 40, 0.9: 5, 0.8: 5, 0.7: 6, 0.6: 7, 0.5: 8, 0.4: 9, 0.3: 9, 0.25: 7, 0.2: 8,
    0.15: 8, 0.1: 7, 0.07: 4, 0.05: 3, 0.02: 2,
}  # fmt: skip
# The odds of no change at all, against a boundary somewhere.
_NO_CHANGE = 1.0
# The odds of a working window somewhere between failures, against none.
_WINDOW = 0.25
# The chance that the rate at an edge is not that of the other failing positions.
_OWN_RATE = 0.03
_NEVER = 1e-200  # Zero, with a logarithm.


@dataclass(frozen=True)
class Front:
    """The edge of the failure on one side of `anchor`, a position that has failed."""

    anchor: int
    beyond: tuple[int, ...]  # Up to the next failure or the end, without the untestable ones.
    # The chance that just the first `row` of them are affected, at each rate. The last row is
    # all of them: no change.
    chances: Floats
    rates: Floats

    @property
    def reach(self) -> Floats:
        return np.asarray(self.chances.sum(axis=1))


class Belief:
    def __init__(self, problem: Problem, evidence: Evidence) -> None:
        self._problem, self._evidence = problem, evidence
        prior = {1.0: 1} if problem.deterministic else _PRIOR
        self._rates = np.array(list(prior))
        self._prior = np.log(np.array(list(prior.values())) / sum(prior.values()))
        self._log_pass = np.log(np.maximum(1 - self._rates, _NEVER))
        failing = [position for position, fails in evidence.fails.items() if fails]
        gaps = pairwise([-1, *failing, problem.size]) if failing else ()
        self._gaps = [(low, high) for low, high in gaps if self._has_pass(low, high)]
        self._likelihood = self._of(*failing)
        self._sides: list[tuple[int, tuple[int, ...], Floats]] = []
        for low, high in self._gaps:
            sides = [self._side(low, high)] if low >= 0 else []
            sides += [self._side(high, low)] if high < problem.size else []
            self._likelihood = self._likelihood + np.logaddexp.reduce(sides[0][2])
            self._sides += sides

    def fronts(self) -> list[Front]:
        """Those with a pass beyond them, in order."""
        fronts = []
        for anchor, beyond, gap in self._sides:
            own = self._of(anchor)
            others = self._likelihood - own - np.logaddexp.reduce(gap)
            shared = np.exp(others - np.logaddexp.reduce(others + self._prior))
            weights = gap + self._prior + own + np.log((1 - _OWN_RATE) * shared + _OWN_RATE)
            fronts.append(Front(anchor, beyond, _normalised(weights), self._rates))
        return fronts

    def luck(self, passes: int) -> float:
        """The chance that an affected position passes this many times in a row."""
        return float(_normalised(self._prior + self._likelihood) @ (1 - self._rates) ** passes)

    def _has_pass(self, low: int, high: int) -> bool:
        return any(position in self._evidence.fails for position in range(low + 1, high))

    def _of(self, *positions: int) -> Floats:
        """The log likelihood of their trials at each rate, if they are affected."""
        failures, passes = self._evidence.tally(*positions)
        return np.asarray(failures * np.log(self._rates) + passes * self._log_pass)

    def _side(self, anchor: int, limit: int) -> tuple[int, tuple[int, ...], Floats]:
        """With the log of prior times likelihood, for each reach and rate."""
        problem, evidence = self._problem, self._evidence
        step = 1 if limit > anchor else -1
        beyond = [p for p in range(anchor + step, limit, step) if not evidence.untestable(p)]
        passes = np.cumsum([0, *(evidence.count(p, Outcome.PASS) for p in beyond)])
        # An edge may lie anywhere among the untestable positions that were left out.
        widths = np.abs(np.diff([anchor, *beyond, limit]))
        weights = np.outer(passes, self._log_pass)
        weights[:-1] += np.log(widths[:-1] / max(problem.size - 1, 1))[:, None]
        if limit in (-1, problem.size):
            weights[-1] += np.log(_NO_CHANGE)
        else:
            # Sound positions between two failures have a far edge too, which is summed over.
            far = np.outer(passes[-1] - passes[1:], self._log_pass) + np.log(widths[1:, None])
            claimed = problem.good in beyond
            weights[:-1] += np.logaddexp.accumulate(far[::-1])[::-1]
            weights[:-1] += np.log((1 if claimed else _WINDOW) / abs(limit - anchor - step))
        return anchor, tuple(beyond), weights


def chance_of_passing(failures: int, passes: int, more: int) -> float:
    """That many more times in a row, for something affected whose trials went like this."""
    rates, prior = np.array(list(_PRIOR)), np.log(list(_PRIOR.values()))
    logs = prior + failures * np.log(rates) + passes * np.log(np.maximum(1 - rates, _NEVER))
    return float(_normalised(logs) @ (1 - rates) ** more)


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
