"""What the user asked for."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from torch_bisect.backends.choose import BackendName
from torch_bisect.errors import BadInputError
from torch_bisect.runs.budget import Budget
from torch_bisect.runs.records import Compare
from torch_bisect.search.evidence import DEFAULT_CONFIDENCE

DEFAULT_TIMEOUT = 600.0
_LONGEST = 1e9


@dataclass(frozen=True, kw_only=True)
class Options:
    repro: Path | str  # A file, a pytest id or a command.
    arguments: tuple[str, ...] = ()
    good: str | None = None
    bad: str | None = None
    matrix: str | None = None
    backend: BackendName = BackendName.AUTO
    gpu: str | None = None
    python: str | None = None
    packages: tuple[str, ...] = ()
    requirement_files: tuple[Path, ...] = ()
    discover: bool = True  # Whether the packages that the repro or its project declares are added.
    cwd: Path | None = None
    files: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()  # NAME or NAME=VALUE
    timeout: float = DEFAULT_TIMEOUT
    match: str | None = None
    deterministic: bool = False
    sweep: bool = False
    try_ruled_out: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    compare: Compare | None = None
    tolerance: float | None = None
    # These say how far a run goes, so a run resumes whatever they are.
    budget: Budget = field(default=Budget(), repr=False)
    cause: bool = field(default=True, repr=False)
    switches: bool | None = field(default=None, repr=False)  # None leaves it to the symptom.

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= _LONGEST:
            raise BadInputError(
                f"--timeout takes seconds above zero, up to {_LONGEST:g}, not {self.timeout:g}."
            )
        if not 0.5 <= self.confidence <= 0.999:
            raise BadInputError(
                f"--confidence takes 0.5 to 0.999, or 50% to 99.9%, not {self.confidence:g}."
            )
        if self.compare and self.match is not None:
            raise BadInputError(
                "--match picks a failure, and --compare is for a repro that passes."
            )
        if self.tolerance is not None and not self.compare:
            raise BadInputError("--tolerance needs --compare output, time or memory.")
        least = 0 if self.compare == "output" else 0.01
        if self.tolerance is not None and not least <= self.tolerance <= 1000:
            raise BadInputError(
                f"--tolerance takes a share from {least} to 1000, such as 0.2 for 20%, "
                f"not {self.tolerance:g}."
            )
        try:
            re.compile(self.match or "")
        except re.error as error:
            raise BadInputError(f"--match is not a regular expression: {error}.") from None

    def chosen_variables(self) -> dict[str, str]:
        chosen = {}
        for item in self.variables:
            name, has_value, value = item.partition("=")
            if not name or not (has_value or name in os.environ):
                raise BadInputError(f"--env {item}: no such variable is set. Give NAME=VALUE.")
            chosen[name] = value if has_value else os.environ[name]
        return chosen


def read_share(text: str, option: str) -> float:
    """'0.2' or '20%'."""
    word = text.strip()
    try:
        return float(f"{word[:-1].strip()}e-2" if word.endswith("%") else word)
    except ValueError:
        raise BadInputError(f"{option} takes a number, such as 0.9 or 90%, not '{text}'.") from None
