"""What identifies a failure."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from torch_bisect.symptoms.cuda import Family, cuda_family
from torch_bisect.symptoms.tracebacks import (
    Frame,
    fault_frames,
    last_traceback,
    plain,
    without_source,
)

SKIP_STATUS = 125
_MESSAGE_LIMIT = 500


@dataclass(frozen=True)
class Ending:
    """How a process ended: with an exit status, by a signal, or stopped at its timeout."""

    seconds: float
    status: int | None = None
    signal: str | None = None
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class Symptom:
    kind: Literal["exception", "signal", "hang", "exit"]
    name: str = ""  # The exception's type, the signal's name or the exit status.
    message: str = ""
    stack: tuple[str, ...] = ()  # "file:line" in the user's own code, outermost first.
    family: Family | None = None

    @property
    def title(self) -> str:
        return {
            "exception": self.name,
            "signal": f"killed by {self.name}",
            "hang": "hang (timed out)",
            "exit": f"exit status {self.name}",
        }[self.kind]

    def __str__(self) -> str:
        where = f" at {self.stack[-1]}" if self.stack else ""
        return f"{self.title}{where}{': ' if self.message else ''}{self.message}"


def read_symptom(ending: Ending, locate: Callable[[str, int], str | None]) -> Symptom:
    """`locate` names a frame that is in the user's own code, and gives None for any other."""

    def own(frames: tuple[Frame, ...]) -> tuple[str, ...]:
        # Repeats are dropped: a comprehension has a frame of its own only before Python 3.12.
        return tuple(place for place, _ in groupby(filter(None, (locate(*f) for f in frames))))

    if ending.timed_out:
        return Symptom("hang")
    if ending.signal:
        return Symptom("signal", ending.signal, stack=own(fault_frames(ending.stderr)))
    if raised := last_traceback(ending.stderr):
        message = raised.message[:_MESSAGE_LIMIT]
        if ending.status == 1:
            family = cuda_family(message)
            return Symptom("exception", raised.exception, message, own(raised.frames), family)
    else:
        message = _last_words(ending.stderr)[:_MESSAGE_LIMIT]
    return Symptom("exit", str(ending.status), message, family=cuda_family(message))


def _last_words(stderr: str) -> str:
    """What `sys.exit("why")` printed: the last line that is not part of a warning."""
    for line in reversed(plain(stderr).splitlines()):
        if line[:1].strip() and not re.search(r"warning|^\[W", line, re.IGNORECASE):
            return line.strip()
    return ""


def matches(pattern: str, ending: Ending, symptom: Symptom) -> bool:
    texts = (str(symptom), without_source(ending.stderr), without_source(ending.stdout))
    return any(re.search(pattern, text, re.MULTILINE) for text in texts)
