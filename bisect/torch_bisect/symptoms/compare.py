"""Whether two failures are the same one."""

import re

from torch_bisect.symptoms.symptom import Symptom

_SAME_TYPE = {"ModuleNotFoundError": "ImportError", "ModuleAttributeError": "AttributeError"}
_FILLER = re.compile(
    r"and|are|but|can(not)?|error|expected|for|from|got|has|not|tensors?|that|the|this|torch|with"
)


def same_failure(a: Symptom, b: Symptom) -> bool:
    if a.family != b.family:
        return False
    if a.family:
        return True
    if a.kind != b.kind:
        return False
    if a.kind == "exception":
        return _same_exception(a, b)
    if a.kind == "signal":
        # A crash outside Python's threads, or at exit, has no line to compare.
        return a.name == b.name and (not a.stack or not b.stack or a.stack[-1] == b.stack[-1])
    return a.name == b.name and worded_alike(a, b)


def _same_exception(a: Symptom, b: Symptom) -> bool:
    if a.stack[-1:] != b.stack[-1:]:
        return False
    same_type = _SAME_TYPE.get(a.name, a.name) == _SAME_TYPE.get(b.name, b.name)
    if a.message and _bare(a.message) == _bare(b.message):
        return True  # Releases also move an error to a subclass.
    if not same_type or a.stack != b.stack or _missing_attribute(a) != _missing_attribute(b):
        return False
    return bool(a.stack) or worded_alike(a, b)


def worded_alike(a: Symptom, b: Symptom) -> bool:
    """Whether one message could be a rewording of the other."""
    first, second = _words(a.message), _words(b.message)
    return len(first & second) * 2 >= min(len(first), len(second))


def _bare(message: str) -> str:
    """Without addresses, paths and numbers."""
    return re.sub(r"0x[0-9a-f]+|\S*[/\\]\S+|\b\d[\d.e+-]*", "", message.lower())


def _words(message: str) -> set[str]:
    return {w for w in re.findall(r"[a-z_]\w{2,}", _bare(message)) if not _FILLER.fullmatch(w)}


def _missing_attribute(symptom: Symptom) -> str | None:
    found = re.search(r"has no attribute '(\w+)'", symptom.message)
    return found[1] if found else None
