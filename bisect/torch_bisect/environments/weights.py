"""The one cache of downloaded weights, which every trial shares."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_COPIED_BYTES = 10**6  # A small file, such as the note of a model's latest commit, gets rewritten.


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
    """Links what the user has downloaded already. Returns their caches, which trials must see."""
    torch = Path(os.environ.get("TORCH_HOME") or _cache() / "torch").expanduser()
    named = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "TRANSFORMERS_CACHE")
    hub = next(filter(None, map(os.environ.get, named)), _hugging_face() / "hub")
    theirs = {
        torch / "hub": folder / "torch" / "hub",
        torch / "checkpoints": folder / "torch" / "checkpoints",  # Before torch 1.6.
        Path(hub).expanduser(): folder / "huggingface" / "hub",
    }
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.exists():  # The user has deleted theirs.
                path.unlink(missing_ok=True)
    found = {source.resolve(): target for source, target in theirs.items() if os.path.isdir(source)}
    found = {source: target for source, target in found.items() if source != target}
    for source, target in found.items():
        with suppress(OSError):
            shutil.copytree(source, target, copy_function=_borrow, dirs_exist_ok=True)
    return list(found)


def _borrow(source: str, target: str) -> None:
    if os.path.lexists(target) or source.endswith((".incomplete", ".lock", ".partial")):
        return
    if os.path.getsize(source) < _COPIED_BYTES:
        shutil.copyfile(source, target)
    else:
        os.symlink(os.path.realpath(source), target)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()


def _hugging_face() -> Path:
    return Path(os.environ.get("HF_HOME") or _cache() / "huggingface").expanduser()
