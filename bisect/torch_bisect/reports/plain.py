"""Text that is safe to print."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """A repro's own words must not be able to drive the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
