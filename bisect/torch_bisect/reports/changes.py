"""--compare: what changed across a boundary, and what was left out of the comparison."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from torch_bisect.environments.sizes import show_size
from torch_bisect.reports.names import listed, name, short
from torch_bisect.runs.journal import Journal
from torch_bisect.runs.measures import outputs_compared, relate_measures, samples
from torch_bisect.search.evidence import Outcome
from torch_bisect.search.verdict import Boundary
from torch_bisect.symptoms.outputs import CUT

_SHOWN = 3
_MEASURES = {
    "time": "time, imports apart",
    "host": "host memory, imports apart",
    "gpu": "GPU memory in tensors",
    "device": "GPU memory in all",
    "imports": "imports",
}


def typical(journal: Journal, position: int) -> dict[str, float]:
    """The median of each measure."""
    found = {key: samples(journal, journal.setups[position], key) for key in _MEASURES}
    return {key: median(value for _, value in some) for key, some in found.items() if some}


def measured(journal: Journal, position: int) -> str:
    """For a cell's row of the table."""
    values = typical(journal, position)
    keys = {"time": ("time", "imports"), "memory": ("host", "gpu", "device")}
    shown = [key for key in keys.get(journal.started.compare or "", ()) if key in values]
    return ", ".join(f"{key} {_amount(key, values[key])}" for key in shown)


def what_changed(journal: Journal, boundary: Boundary) -> list[str]:
    before, after = (journal.setups[position] for position in (boundary.before, boundary.after))
    if journal.started.compare == "output":
        changed = outputs_compared(journal, before, after).changed
        lines = [
            f"{sign} {short(text, 200) or '(no such line)'}"
            for pair in changed[:_SHOWN]
            for sign, text in zip("-+", pair, strict=True)
        ]
        return lines + [f"and {len(changed) - _SHOWN} more lines"] * (len(changed) > _SHOWN)
    old, new = typical(journal, boundary.before), typical(journal, boundary.after)
    return [
        f"{_MEASURES[key]}: {_amount(key, old[key])} -> {_amount(key, new[key])}"
        + (f" ({new[key] / old[key]:.2f} times)" if 100 * old[key] > new[key] else "")
        for key, relation in relate_measures(journal, before, after).items()
        if relation.kind == "different"
    ]


def about_comparison(journal: Journal) -> Iterator[str]:
    tested, setups = list(journal.evidence.fails), journal.setups
    if journal.started.compare == "time" and tested:
        imports = {p: typical(journal, p).get("imports", 0) for p in (tested[0], tested[-1])}
        if max(imports.values()) > 1.5 * min(imports.values()) + 0.2:
            taken = listed([f"{s:.2f} s in {name(journal, p)}" for p, s in imports.items()])
            yield f"Imports are not counted. They take {taken}."
    if journal.started.compare == "output":
        compared = [outputs_compared(journal, setups[a], setups[b]) for a, b in pairwise(tested)]
        if varying := next((one.varying for one in compared if one.varying), None):
            some = listed([f"'{short(line, 60)}'" for line in varying[:_SHOWN]])
            yield (
                f"What differs between trials of one cell was ignored, as in {some}. If that is "
                "a result, seed the repro (torch.manual_seed), or assert it and drop --compare."
            )
        elif compared and not any(one.steady_values or one.changed for one in compared):
            yield "Only standard output is compared. Have the repro print its results."
        if any(CUT in (trial.output or "") for trial in journal.trials):
            yield "The output is long, and only its start and its end were compared."
    if any(trial.outcome is Outcome.OTHER_FAILURE for trial in journal.trials):
        yield "--compare goes around cells that fail. Without it, the failure itself is bisected."


def _amount(key: str, value: float) -> str:
    return f"{value:.2f} s" if key in ("time", "imports") else show_size(int(value))
