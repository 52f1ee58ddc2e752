import random
from itertools import pairwise

from hypothesis import assume, given
from hypothesis import strategies as st

from torch_bisect.search.evidence import Evidence, Outcome, Problem
from torch_bisect.search.steps import REPEATS, next_position, trials_left
from torch_bisect.search.verdict import conclude

PASS, FAIL, OTHER, SKIP = Outcome


def search(problem, answer):
    trials = []
    while (position := next_position(problem, Evidence(trials))) is not None:
        assert 0 <= position < problem.size
        assert len(trials) < problem.size * REPEATS
        trials.append((position, answer(position)))
    return conclude(problem, Evidence(trials)), trials


def found(verdict):
    return [(b.change, b.before, b.after) for b in verdict.boundaries]


def true_edges(truth):
    testable = [p for p, outcome in enumerate(truth) if outcome in (PASS, FAIL)]
    changes = [(a, b) for a, b in pairwise(testable) if truth[a] is not truth[b]]
    return [("breaks" if truth[b] is FAIL else "fixed", a, b) for a, b in changes]


def hide(draw, truth):
    for position in draw(st.sets(st.integers(0, len(truth) - 1))):
        truth[position] = draw(st.sampled_from([OTHER, SKIP]))
    return truth


@st.composite
def one_boundary(draw):
    size = draw(st.integers(2, 60))
    edge = draw(st.integers(1, size - 1))
    first, second = draw(st.permutations([PASS, FAIL]))
    ends = {"good": 0, "bad": size - 1} if first is PASS else {"good": size - 1, "bad": 0}
    return hide(draw, [first] * edge + [second] * (size - edge)), ends


@st.composite
def failing_window(draw):
    sizes = [draw(st.integers(least, 20)) for least in (0, 1, 0)]
    truth = hide(draw, [PASS] * sizes[0] + [FAIL] * sizes[1] + [PASS] * sizes[2])
    bad = sizes[0] + draw(st.integers(0, sizes[1] - 1))
    truth[bad] = FAIL
    return truth, bad


any_truth = st.lists(st.sampled_from(Outcome), min_size=1, max_size=30)


@given(one_boundary(), st.booleans())
def test_a_boundary_is_found_as_tightly_as_untestable_cells_allow(case, deterministic):
    truth, ends = case
    verdict, _ = search(Problem(len(truth), **ends, deterministic=deterministic), truth.__getitem__)
    assert found(verdict) == true_edges(truth)
    assert verdict.kind == ("changed" if true_edges(truth) else "inconclusive")


@given(failing_window())
def test_the_bad_end_alone_finds_the_break_and_the_fix(case):
    truth, bad = case
    verdict, _ = search(Problem(len(truth), bad=bad, needs_bad=True), truth.__getitem__)
    assert found(verdict) == true_edges(truth)


@given(failing_window())
def test_with_no_ends_a_working_window_is_found(case):
    truth = [{PASS: FAIL, FAIL: PASS}.get(outcome, outcome) for outcome in case[0]]
    verdict, _ = search(Problem(len(truth)), truth.__getitem__)
    assert found(verdict) == true_edges(truth)


@given(any_truth, st.data())
def test_whatever_the_cells_do_every_boundary_reported_is_real(truth, data):
    end = st.none() | st.integers(0, len(truth) - 1)
    good, bad = data.draw(end), data.draw(end)
    assume(good is None or good != bad)
    verdict, trials = search(Problem(len(truth), good, bad), truth.__getitem__)
    assert set(found(verdict)) <= set(true_edges(truth))
    seen = {outcome for _, outcome in trials}
    assert (verdict.kind == "changed") == ({PASS, FAIL} <= seen)
    if verdict.kind.startswith("always"):
        assert truth[0] is truth[-1] is (PASS if verdict.kind == "always_passes" else FAIL)


@given(any_truth)
def test_a_sweep_tries_every_cell_and_reports_every_boundary(truth):
    verdict, trials = search(Problem(len(truth), sweep=True), truth.__getitem__)
    assert {position for position, _ in trials} == set(range(len(truth)))
    assert found(verdict) == true_edges(truth)


@given(st.integers(2, 200), st.data())
def test_the_ends_go_first_and_the_rest_is_logarithmic(size, data):
    edge = data.draw(st.integers(1, size - 1))
    problem = Problem(size, good=0, bad=size - 1, deterministic=True)
    _, trials = search(problem, lambda p: FAIL if p >= edge else PASS)
    assert [position for position, _ in trials[:2]] == [size - 1, 0]
    assert len(trials) <= 2 + (size - 2).bit_length() == trials_left(problem, Evidence([]))


def test_old_cells_that_cannot_be_tested_are_left_alone_once_the_boundary_is_known():
    truth = [OTHER] * 20 + [PASS] * 10 + [FAIL] * 23
    verdict, trials = search(Problem(53, bad=35, deterministic=True), truth.__getitem__)
    assert found(verdict) == [("breaks", 29, 30)]
    assert len(trials) <= 9


def test_an_untestable_bad_end_stops_a_search_that_needs_its_symptom():
    verdict, trials = search(Problem(9, good=0, bad=8, needs_bad=True), lambda p: SKIP)
    assert (verdict.kind, len(trials)) == ("inconclusive", 1)


def test_a_steady_boundary_is_repeated_before_it_is_believed():
    verdict, trials = search(Problem(2, good=0, bad=1), [PASS, FAIL].__getitem__)
    assert len(trials) == 6
    assert verdict.boundaries[0].confidence == round(35 / 36, 3)


def test_a_failure_that_is_equally_random_everywhere_seldom_gets_a_boundary():
    chance = random.Random(0)
    problem = Problem(53, good=0, bad=52)
    kinds = [search(problem, lambda p: chance.choice([PASS, FAIL]))[0].kind for _ in range(1000)]
    assert kinds.count("changed") < 50
