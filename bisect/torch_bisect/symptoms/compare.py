"""Whether two failures are the same one."""

import re

from torch_bisect.symptoms.symptom import Symptom

_SAME_TYPE = {"ModuleNotFoundError": "ImportError", "ModuleAttributeError": "AttributeError"}


def same_failure(a: Symptom, b: Symptom) -> bool:
    if a.family or b.family:
        return a.family == b.family
    if a.kind != b.kind or len(a.causes) != len(b.causes):
        return False
    if not all(map(same_failure, a.causes, b.causes)):
        return False
    if a.kind == "exception":
        return _same_exception(a, b)
    if a.kind == "signal":
        # A crash outside Python's threads, or at exit, has no line to compare.
        return a.name == b.name and (not a.stack or not b.stack or a.stack[-1] == b.stack[-1])
    if a.kind == "exit":
        # What sys.exit is given is the user's own wording, which no release changes.
        alike = (a.guessed and b.guessed) or _worded_alike(a, b)
        return a.name == b.name and a.stack == b.stack and alike
    return True  # A hang in a loop is caught on any of its lines.


def looks_alike(a: Symptom, b: Symptom) -> bool:
    """Stricter than `same_failure`. If this is false, the user should check."""
    if a.family and a.family == b.family:
        return True
    return (
        a.stack[-1:] == b.stack[-1:]
        and _worded_alike(a, b)
        and all(map(looks_alike, a.causes, b.causes))
    )


def _same_exception(a: Symptom, b: Symptom) -> bool:
    if a.stack[-1:] != b.stack[-1:]:
        return False
    if a.message and _bare(a.message) == _bare(b.message):
        return True  # Releases also move an error to a subclass.
    same_type = _SAME_TYPE.get(a.name, a.name) == _SAME_TYPE.get(b.name, b.name)
    if not same_type or a.stack != b.stack or _missing_attribute(a) != _missing_attribute(b):
        return False
    return bool(a.stack) or _worded_alike(a, b)


def _worded_alike(a: Symptom, b: Symptom) -> bool:
    first, second = (set(re.findall(r"[^\W\d]\w*", _bare(s.message))) for s in (a, b))
    return 2 * len(first & second) >= len(first | second)


def _bare(message: str) -> str:
    """Without addresses, paths and numbers."""
    return re.sub(r"0x[0-9a-f]+|\S*[/\\]\S+|\b\d[\d.e+-]*", "", message.lower())


def _missing_attribute(symptom: Symptom) -> str | None:
    found = re.search(r"has no attribute '(\w+)'", symptom.message)
    return found[1] if found else None
