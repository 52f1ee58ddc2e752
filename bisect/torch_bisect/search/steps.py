"""The next position to try, in the search for a failure's edges."""

from collections.abc import Iterator, Sequence
from math import ceil, log

from torch_bisect.search.belief import Belief, Front
from torch_bisect.search.evidence import Evidence, Outcome, Problem
from torch_bisect.search.explore import unexplored
from torch_bisect.search.gain import best_position

# A failure that has not shown is waited for until one of this rate would have: at the bad end,
# where the user has seen it, and at the edges, where nobody has.
RAREST_CLAIMED, RAREST_UNCLAIMED = 0.1, 0.2
# A boundary never rests on one failure, which may have been an accident.
_FAILURES_AT_AN_EDGE = 2
# With no boundary, the ends fail this often, so that their rates can be compared.
_FAILURES_AT_THE_ENDS = 3


def next_position(
    problem: Problem, evidence: Evidence, build_costs: Sequence[float] | None = None
) -> int | None:
    """None when no further trial is needed. A build's cost is counted in trials."""
    if problem.needs_bad and not problem.sweep and evidence.untestable(problem.bad):
        return None
    wanted = _wanted(problem, evidence, build_costs or [0.0] * problem.size)
    return next((p for p in wanted if p is not None and not evidence.spent(p)), None)


def trials_left(problem: Problem, evidence: Evidence) -> int:
    """A rough estimate, which holds if every cell can be tested."""
    changes = evidence.changes()
    if problem.sweep or (problem.good is None and problem.bad is None and not changes):
        cells = len(evidence.untried(-1, problem.size))
    else:
        cells = sum(end not in evidence.outcomes for end in problem.ends)
        gaps = changes or [(0, problem.size - 1)]
        cells += sum(len(evidence.untried(*gap)).bit_length() for gap in gaps)
    if problem.deterministic:
        return cells
    failures, passes = evidence.tally(*(p for p, fails in evidence.fails.items() if fails))
    return round((cells + 3) * (failures + 2 * passes + 1) / (failures + 1))


def trials_to_see(rate: float, confidence: float) -> int:
    return ceil(log(1 - confidence) / log(1 - rate))


def _wanted(problem: Problem, evidence: Evidence, costs: Sequence[float]) -> Iterator[int | None]:
    """The most urgent first."""
    failed, repeats = any(evidence.fails.values()), not problem.deterministic
    bad = problem.bad
    if repeats and bad is not None and not evidence.fails.get(bad, True):
        enough = trials_to_see(RAREST_CLAIMED, problem.confidence)
        yield bad if evidence.count(bad, Outcome.PASS) < enough else None
    yield from (end for end in problem.ends if end not in evidence.outcomes)
    if problem.sweep:
        yield from evidence.untried(-1, problem.size)
    belief = Belief(problem, evidence)
    for front in belief.fronts():
        yield from _to_settle(front, problem, evidence, costs)
    if repeats and not failed and bad not in evidence.fails:
        enough = trials_to_see(RAREST_UNCLAIMED, problem.confidence)
        tested = list(evidence.fails)
        outermost = [p for p in tested[-1:] + tested[:1] if p != problem.good or len(tested) == 1]
        yield from (p for p in outermost if evidence.count(p, Outcome.PASS) < enough)
    yield unexplored(problem, evidence)
    if repeats and failed:
        # An edge that passes is all that stands for "no further boundary on this side".
        edges = [edge for edge in problem.edges if edge != problem.good]
        for position in evidence.fails if problem.sweep else edges:
            failures, passes = evidence.tally(position)
            if passes and not failures and belief.luck(passes) > (1 - problem.confidence) / 2:
                yield position
    if repeats and failed and not evidence.changes():
        ends = [end for end in problem.ends if end in evidence.fails]
        yield from (p for p in ends if evidence.count(p, Outcome.FAIL) < _FAILURES_AT_THE_ENDS)


def _to_settle(
    front: Front, problem: Problem, evidence: Evidence, costs: Sequence[float]
) -> Iterator[int | None]:
    if evidence.failed_once(front.anchor):
        return
    if front.reach[0] < problem.confidence:
        yield best_position(front, evidence, costs)
    if front.beyond[0] not in evidence.outcomes:
        yield front.beyond[0]
    failures = evidence.count(front.anchor, Outcome.FAIL)
    if not problem.deterministic and failures < _FAILURES_AT_AN_EDGE:
        yield front.anchor
