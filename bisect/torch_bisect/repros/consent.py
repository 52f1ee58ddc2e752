"""Whether the user has agreed to run a project where the kernel cannot guard their files."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

from torch_bisect.repros.repro import Repro
from torch_bisect.resources import INCELL, shipped

VARIABLE = "TORCH_BISECT_ALLOW_UNCONFINED"


def has_consent(repro: Repro) -> bool:
    is_given = os.environ.get(VARIABLE) == "1" or _mark_of(repro.project[-1]).exists()
    return is_given or _is_bundled(repro)


def _is_bundled(repro: Repro) -> bool:
    """Our own examples and checks need no consent, wherever they have been copied to."""
    return repro.kind == "script" and _bundled_code().issuperset(repro.sources().values())


@cache
def _bundled_code() -> set[bytes]:
    files = (*shipped("examples").rglob("*.py"), INCELL / "gpu_check.py")
    return {file.read_bytes() for file in files}


def remember_consent(project: Path) -> Path:
    """Returns the file that holds it."""
    mark = _mark_of(project)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.write_bytes(os.fsencode(project))
    return mark


def _mark_of(project: Path) -> Path:
    """Not in the project, which could then come with consent. The folder's name has a version."""
    name = hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
    return platformdirs.user_state_path("torch-bisect") / "consent-1" / name
