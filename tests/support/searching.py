"""The search, run against a function that stands for the trials."""

from torch_bisect.search.evidence import Evidence
from torch_bisect.search.steps import next_position
from torch_bisect.search.verdict import conclude


def search(problem, answer, build_cost=0, budget=5000):
    trials, costs = [], [build_cost] * problem.size
    while (position := next_position(problem, Evidence(trials), costs)) is not None:
        assert 0 <= position < problem.size
        if len(trials) == budget:
            break
        trials.append((position, answer(position)))
    return conclude(problem, Evidence(trials), cut_short=position is not None), trials


def found(verdict):
    return [(b.change, b.before, b.after) for b in verdict.boundaries]
