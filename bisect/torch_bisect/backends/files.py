"""Which of the user's folders a trial gets a view of its own on, and the overlays that give it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Mounting one of these from the host would replace an image's own system.
_SYSTEM = re.compile(r"/(bin|etc|lib|lib64|opt|run|sbin|usr(/local)?(/bin|/lib)?|var)?")
_KERNEL = ("/dev", "/proc", "/sys")
_OF_AN_ENGINE = ("nsfs", "overlay")
# An engine reads an overlay's files as root, whom a network's file system may not trust.
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


@dataclass(frozen=True)
class Layer:
    """`folder` as it is, with whatever is written to it going to `upper`."""

    folder: Path
    upper: Path
    work: Path


def overlays_wanted() -> bool:
    return os.environ.get("TORCH_BISECT_OVERLAY", "").lower() not in ("0", "false", "no", "off")


def is_shareable(path: Path) -> bool:
    in_kernel = any(path.is_relative_to(top) for top in _KERNEL)
    return not _SYSTEM.fullmatch(path.as_posix()) and (not in_kernel or _is_in_shared_memory(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def roots_of(paths: Iterable[Path], writable: Iterable[Path]) -> list[Path]:
    """The outermost folders that hold these paths. A file stands for its folder."""
    folders = {(path if os.path.isdir(path) else path.parent).resolve() for path in paths}
    roots: list[Path] = []
    for folder in sorted(filter(is_shareable, folders)):
        if folder.is_dir() and not within(folder, (*roots, *writable)):
            roots.append(folder)
    return roots


def make_layers(roots: Iterable[Path], scratch: Path) -> list[Layer]:
    """An overlay does not show what is mounted below its folder, so each such gets its own."""
    folders = set(roots)
    below = (path for path, kind in mount_points().items() if kind not in _OF_AN_ENGINE)
    folders |= {path for path in below if within(path, folders) and os.path.isdir(path)}
    layers = []
    for number, folder in enumerate(sorted(folders)):
        layer = Layer(folder, scratch / f"upper-{number}", scratch / f"work-{number}")
        for path in (layer.upper, layer.work):
            path.mkdir(exist_ok=True)
        layers.append(layer)
    return layers


def are_local(layers: Iterable[Layer]) -> bool:
    kinds = mount_points()
    return all(
        next((kinds[top] for top in (one.folder, *one.folder.parents) if top in kinds), "")
        in _LOCAL
        for one in layers
    )


def mount_points() -> dict[Path, str]:
    """With the kind of each one's file system."""
    points = {}
    with suppress(OSError):
        for line in Path("/proc/self/mounts").read_bytes().splitlines():
            _, path, kind = line.split()[:3]
            path = re.sub(rb"\\([0-7]{3})", lambda found: bytes([int(found[1], 8)]), path)
            points[Path(os.fsdecode(path))] = kind.decode()
    return points


def empty_home(scratch: Path, seen_at: dict[Path, Path]) -> Path:
    """A home folder with nothing of the user's but those of these paths that are in theirs."""
    real, home = Path.home().resolve(), scratch / "home"
    if around := next((root for root in seen_at if real.is_relative_to(root)), None):
        return seen_at[around] / real.relative_to(around)
    home.mkdir(exist_ok=True)
    for root, place in seen_at.items():
        if root.is_relative_to(real):
            link = home / root.relative_to(real)
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(place)
    return home


def _is_in_shared_memory(path: Path) -> bool:
    return Path("/dev/shm") in path.parents
