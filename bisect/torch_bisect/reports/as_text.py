"""A run as text for a terminal."""

import re
from collections.abc import Iterator
from dataclasses import astuple
from itertools import groupby

from tabulate import tabulate

from torch_bisect.reports.facts import (
    describe,
    differences,
    facts_of,
    no_gpu_cause,
    sides,
    telling_trial,
)
from torch_bisect.reports.next_steps import compare_link, install_command
from torch_bisect.reports.sentences import cautions, verdict_sentence
from torch_bisect.runs.journal import Journal
from torch_bisect.runs.judge import gpu_trouble, sought_symptom
from torch_bisect.search.evidence import Outcome
from torch_bisect.search.verdict import Boundary

_NAMES = {"cuda": "CUDA", "cudnn": "cuDNN", "python": "Python"}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """A repro's own words must not be able to drive the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def as_text(journal: Journal) -> str:
    started = journal.started
    blocks = [
        [f"{started.repro} through {started.backend}, with {started.host}", *journal.notes],
        [table(journal)],
        list(gpu_lines(journal)),
        [verdict_sentence(journal), *cautions(journal)],
        *(_boundary(journal, b) for b in (journal.verdict.boundaries if journal.verdict else ())),
        _failure(journal),
        [f"Journal, locks and logs: {journal.folder}"],
    ]
    return printable("\n\n".join("\n".join(block) for block in blocks if block))


def table(journal: Journal) -> str:
    outcomes = journal.evidence.outcomes
    rows: list[tuple[str | None, ...]] = []
    for tried, group in groupby(range(len(journal.started.cells)), key=outcomes.__contains__):
        positions = list(group)
        if not tried and len(positions) > 2:
            rows.append((f"({len(positions)} more)", "", "", "", "", "not tried"))
        else:
            rows += [(*astuple(describe(journal, p)), _outcome(journal, p)) for p in positions]
    headers = ("cell", "torch", "CUDA", "cuDNN", "Python", "outcome")
    return tabulate(rows, headers, missingval="-", disable_numparse=True)


def gpu_lines(journal: Journal) -> Iterator[str]:
    for position in sorted(journal.probes):
        if no_gpu_cause(journal, position):
            trouble = gpu_trouble(facts_of(journal, position))
            yield f"{journal.started.cells[position].id} cannot use the GPU: {_short(trouble, 200)}"


def _outcome(journal: Journal, position: int) -> str:
    trial = telling_trial(journal, position)
    if trial is None:
        return "not tried"
    seen = journal.evidence.outcomes[position]
    word = "FAIL" if trial.outcome is Outcome.FAIL else trial.outcome.value.replace("_", " ")
    tally = f" {seen.count(trial.outcome)}/{len(seen)}" if len(seen) > 1 else ""
    detail = trial.skipped_because or ""
    if trial.symptom:
        detail = trial.symptom.title if trial.outcome is Outcome.FAIL else str(trial.symptom)
    return f"{word}{tally}{': ' if detail else ''}{_short(detail, 80)}"


def _boundary(journal: Journal, boundary: Boundary) -> list[str]:
    cells = journal.started.cells
    failing = telling_trial(journal, sides(boundary)[1])
    # These wheels all move with CUDA, which is listed, so they would only bury the rest.
    changed = differences(journal, boundary)
    nvidia = [name for name in changed if name.startswith(("nvidia-", "cuda-"))]
    hidden = nvidia if "cuda" in changed else []
    changes = [
        f"{_NAMES.get(name, name)} {before or 'none'} -> {after or 'none'}"
        for name, (before, after) in changed.items()
        if name not in hidden
    ] + [f"{len(hidden)} of NVIDIA's wheels"] * bool(hidden)
    if len(changes) > 1:
        changes.append("(any of these may be the cause)")
    trust = "one trial a cell" if journal.started.problem.deterministic else None
    rows = {
        "Failure": failing and _short(str(failing.symptom), 200),
        "Changed": "\n           ".join(changes),
        "Commits": compare_link(journal, boundary),
        "Install": install_command(journal, boundary),
    }
    return [
        f"{cells[boundary.before].id} -> {cells[boundary.after].id} "
        f"({trust or f'confidence {boundary.confidence:.0%}'})",
        *(f"  {label}: {text}" for label, text in rows.items() if text),
    ]


def _failure(journal: Journal) -> list[str]:
    sought = sought_symptom(journal.trials)
    has_boundary = journal.verdict and journal.verdict.boundaries
    return [f"Failure: {sought}"] if sought and not has_boundary else []


def _short(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
