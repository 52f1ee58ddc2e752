"""The one cache of downloaded weights, which every trial shares."""

import filecmp
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_COPIED_BYTES = 10**6  # A small file, such as the note of a model's latest commit, gets rewritten.
_BORROWED = "borrowed"  # It has a link to the user's file for each one of theirs in the cache.


def weight_variables(folder: Path) -> dict[str, str]:
    variables = {
        "TORCH_HOME": folder / "torch",
        "HF_HOME": folder / "huggingface",
        "HF_DATASETS_DOWNLOADED_DATASETS_PATH": folder / "huggingface" / "downloads",
    }
    return {name: str(path) for name, path in variables.items()}


def saved_token() -> dict[str, str]:
    """From `hf auth login`, so that a gated model can be fetched. It is never written down."""
    with suppress(OSError, UnicodeError):
        token = Path(os.environ.get("HF_TOKEN_PATH") or _hugging_face() / "token").read_text()
        return {"HF_TOKEN": os.environ.get("HF_TOKEN") or token.strip()}
    return {}


def borrow_weights(folder: Path) -> list[Path]:
    """Brings in what the user has downloaded, as it is now. Returns their caches, to be seen."""
    torch = Path(os.environ.get("TORCH_HOME") or _cache() / "torch").expanduser()
    named = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "TRANSFORMERS_CACHE")
    hub = next(filter(None, map(os.environ.get, named)), _hugging_face() / "hub")
    theirs = {
        torch / "hub": folder / "torch" / "hub",
        torch / "checkpoints": folder / "torch" / "checkpoints",  # Before torch 1.6.
        Path(hub).expanduser(): folder / "huggingface" / "hub",
    }
    folder.chmod(0o700)  # The user's own caches may be closed to others.
    _forget_what_is_gone(folder)
    found = {source.resolve(): target for source, target in theirs.items() if os.path.isdir(source)}
    found = {source: target for source, target in found.items() if source != target}
    for source, target in found.items():
        for parent, _, names in os.walk(source, followlinks=True):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    _borrow(path, target / path.relative_to(source), folder)
    return list(found)


def _forget_what_is_gone(folder: Path) -> None:
    marks = folder / _BORROWED
    for parent, _, names in os.walk(folder):
        for link in (Path(parent, name) for name in names):
            if not os.path.exists(link):
                link.unlink(missing_ok=True)
                if link.is_relative_to(marks):
                    (folder / link.relative_to(marks)).unlink(missing_ok=True)


def _borrow(source: Path, target: Path, folder: Path) -> None:
    """Another run may be reading `target`, so it is replaced in one step."""
    if source.suffix in (".incomplete", ".lock", ".partial"):
        return
    real, is_small = Path(os.path.realpath(source)), source.stat().st_size < _COPIED_BYTES
    if is_small and target.is_file() and not target.is_symlink():
        is_current = filecmp.cmp(real, target) and real.stat().st_mode == target.stat().st_mode
    else:
        is_current = not is_small and target.is_symlink() and target.readlink() == real
    mark = folder / _BORROWED / target.relative_to(folder)
    if not is_current:
        _put(target, shutil.copy2 if is_small else os.symlink, real)
    if not (mark.is_symlink() and mark.readlink() == source):
        _put(mark, os.symlink, source)


def _put(target: Path, make: Callable[[Path, Path], object], source: Path) -> None:
    made = target.with_name(f".{uuid.uuid4().hex}")
    made.parent.mkdir(parents=True, exist_ok=True)
    make(source, made)
    made.replace(target)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()


def _hugging_face() -> Path:
    return Path(os.environ.get("HF_HOME") or _cache() / "huggingface").expanduser()
