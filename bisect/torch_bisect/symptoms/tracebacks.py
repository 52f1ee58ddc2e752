"""Python's tracebacks and fault dumps, read from standard error."""

import re
from dataclasses import dataclass

_FRAME = re.compile(r'^  File "(.+)", line (\d+)')
_START = "Traceback (most recent call last):"
# Printed on the line before a traceback that did not end the process.
_ASIDE = re.compile(r"Exception ignored|Exception in thread|Error in atexit|^Process .*-\d+:$")
_EXCEPTION = re.compile(r"^([A-Za-z_][\w.<>]*)(?:: ?(.*))?$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_RANK = re.compile(r"^\[rank\d+\]: ?", re.MULTILINE)  # Added by torch.distributed.

Frame = tuple[str, int]


@dataclass(frozen=True)
class Traceback:
    exception: str
    message: str
    frames: tuple[Frame, ...]  # Outermost first.


def plain(text: str) -> str:
    return _RANK.sub("", _COLOUR.sub("", text))


def last_traceback(stderr: str) -> Traceback | None:
    """The exception that ended the process."""
    lines = plain(stderr).splitlines()
    found = None
    for start, line in enumerate(lines):
        # A progress bar may have left text before it on the line.
        if line.endswith(_START) and not line.startswith("  "):
            if start == 0 or not _ASIDE.search(lines[start - 1]):
                found = _read(lines, start + 1) or found
        elif line.endswith("Exception Group " + _START):
            body = [text.removeprefix("  | ") for text in lines[start + 1 : start + 500]]
            found = _read(body, 0) or found
        elif found is None and line.startswith(("SyntaxError", "IndentationError", "TabError")):
            # The script itself did not compile, which prints no header.
            first = next((i for i in range(start)[:-6:-1] if _FRAME.match(lines[i])), start)
            found = _read(lines, first)
    return found


def _read(lines: list[str], start: int) -> Traceback | None:
    frames = []
    for index in range(start, len(lines)):
        line = lines[index]
        if frame := _FRAME.match(line):
            frames.append((frame[1], int(frame[2])))
        elif raised := _EXCEPTION.match(line):
            message = (
                raised[2] or next(iter(lines[index + 1 : index + 2]), "") if ":" in line else ""
            )
            return Traceback(raised[1].rpartition(".")[2], message.strip(), tuple(frames))
        elif line.endswith(_START):
            break
    return None


def fault_frames(stderr: str) -> tuple[Frame, ...]:
    """Where faulthandler says that the crashing thread was, outermost first."""
    _, marker, dump = stderr.rpartition("Current thread 0x")
    frames = []
    for line in dump.splitlines()[1:] if marker else ():
        if not (frame := _FRAME.match(line)):
            break
        frames.append((frame[1], int(frame[2])))
    return tuple(reversed(frames))


def without_source(output: str) -> str:
    """Drop the code that tracebacks quote: it is there whatever the failure was."""
    return re.sub(r'(?m)^(  File ".+", line \d+.*\n)(?:    .*\n)+', r"\1", plain(output))
