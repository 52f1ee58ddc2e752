"""Whether the user has agreed to run a project where the kernel cannot guard their files."""

import hashlib
import os
from pathlib import Path

import platformdirs

from torch_bisect.resources import INCELL, shipped

VARIABLE = "TORCH_BISECT_ALLOW_UNCONFINED"


def has_consent(project: Path, repro_file: Path) -> bool:
    """Our own examples and checks need none."""
    is_ours = any(repro_file.is_relative_to(own) for own in (INCELL, shipped("examples")))
    return is_ours or os.environ.get(VARIABLE) == "1" or _mark_of(project).exists()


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
