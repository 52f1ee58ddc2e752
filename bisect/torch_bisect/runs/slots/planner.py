"""Which trials make the next round, and on which slots. `Journal.counts` says why that matters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from torch_bisect.host.slots import Kind, Slot
from torch_bisect.runs.journal import Journal
from torch_bisect.runs.lines import Line
from torch_bisect.runs.records import Setup
from torch_bisect.runs.slots.pools import Pool, Where
from torch_bisect.runs.slots.standings import Standings
from torch_bisect.search.evidence import Outcome
from torch_bisect.search.steps import RAREST_CLAIMED, trials_to_see
from torch_bisect.symptoms.symptom import Symptom


@dataclass(frozen=True)
class Wish:
    """A trial that is wanted."""

    setup: Setup
    where: Where = field(compare=False)
    sought: Symptom | None = None  # What counts as failing outside the matrix.
    metered: bool = False


@dataclass(frozen=True)
class Planner:
    journal: Journal
    pool: Pool

    def next_round(self, line: Line, costs: Sequence[float]) -> list[Wish]:
        journal, pool = self.journal, self.pool

        def wishes(where: Where, width: int, hopeful: bool = False) -> list[Wish]:
            return [Wish(one, where, line.sought) for one in line.round(width, costs, hopeful)]

        if pool.alone or pool.at_hand()[:1] == [Slot()]:
            return wishes(Where(pool.home), pool.width())
        standings = Standings(journal)
        if journal.started.across and (due := self._to_compare(standings)):
            return due
        if not standings.doubted and (found := wishes(self._anywhere(), pool.width(), True)):
            return found
        at_hand = [slot for slot in pool.at_hand() if slot.kind == self._kind]
        if standings.reference is None:
            return self._to_try_once(at_hand)
        proven = [slot for slot in at_hand if slot in journal.proven]
        unsettled = [slot for slot in at_hand if standings.of(slot).state == "open"]
        reference, where = journal.setups[standings.reference], self.where_it_counts()
        found = wishes(where, min(len(proven), pool.width()) or 1)
        if found or line.verdict().boundaries or len(standings.slots) < 2:
            # A boundary stands on the slots that have failed, whatever the others do.
            unsettled = [
                s for s in unsettled if s not in proven and (found or s in standings.doubted)
            ]
        if found and where.slots is None:  # A slot must show the failure before it is of use.
            found = [] if unsettled else [Wish(reference, where)]
        return found + [Wish(reference, Where.among([slot], optional=True)) for slot in unsettled]

    def where_it_counts(self) -> Where:
        """On a cluster, a certain card is queued for only once another is known not to do."""
        proven, standings = self.journal.proven, Standings(self.journal)
        if not proven:
            return self._anywhere()
        differ = any(one.state in ("passes", "unclear") for one in standings.all())
        if differ or self.journal.started.across:
            return Where.among(proven)
        at_hand = [slot for slot in self.pool.at_hand() if slot in proven]
        return Where.among(at_hand, optional=True) if at_hand else Where(self._kind)

    @property
    def _kind(self) -> Kind:
        return self.journal.proven[0].kind if self.journal.proven else self.pool.home

    def _anywhere(self) -> Where:
        started = self.journal.started
        first = next((trial.slot for trial in self.journal.every_trial if trial.slot), None)
        if started.compare and first:  # Another card would have other measures.
            return Where.among([first])
        alike = [slot for slot in started.across if slot.kind == self._kind]
        return Where.among(alike) if alike else Where(self._kind)

    def _to_compare(self, standings: Standings) -> list[Wish]:
        """Every slot is tried, until it is known which of them have the failure."""
        journal, problem = self.journal, self.journal.started.problem
        tried = Counter((t.position, t.slot) for t in journal.trials if not t.void)
        untestable = {t.position for t in journal.trials if t.slot is None and not t.void}
        mute = {(t.position, t.slot) for t in journal.trials if t.outcome is not Outcome.PASS}
        mute &= tried.keys()
        positions = [p for p in range(problem.size) if p not in (*problem.excluded, *untestable)]
        first = [problem.bad] if problem.bad in positions else positions[-1:]
        for position in [*first, *positions] if problem.sweep else first:
            assert position is not None
            waits = position == problem.bad and not (problem.deterministic or journal.proven)
            enough = trials_to_see(RAREST_CLAIMED, problem.confidence) if waits else 1
            due = [s for s in standings.slots if tried[position, s] < enough]
            if due := [slot for slot in due if (position, slot) not in mute]:
                return [Wish(journal.setups[position], Where.among([slot])) for slot in due]
        if standings.reference is None or standings.reference in untestable:
            return []
        due = [one.slot for one in standings.all() if one.state == "open"]
        # Each further failure makes the other slots' passes harder to put down to luck.
        due += [slot for slot in journal.proven[:1] if due and slot not in due]
        return [Wish(journal.setups[standings.reference], Where.among([slot])) for slot in due]

    def _to_try_once(self, at_hand: Sequence[Slot]) -> list[Wish]:
        """Nothing has failed, which may be because the faulty card has not had the bad end."""
        journal, bad = self.journal, self.journal.started.problem.bad
        if bad not in journal.evidence.fails or bad is None or journal.started.compare:
            return []
        tried = {t.slot for t in journal.trials if t.position == bad and not t.void}
        untried = [slot for slot in at_hand if slot not in tried]
        return [Wish(journal.setups[bad], Where.among([slot], optional=True)) for slot in untried]
