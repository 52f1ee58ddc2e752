"""What a container sees of the host. Files keep their host paths, so that logs name real files."""

import os
from dataclasses import dataclass
from pathlib import Path

from docker.types import DriverConfig, Mount

from torch_bisect.backends.copies import about_large, copy_place, copy_root
from torch_bisect.backends.files import (
    Layer,
    are_local,
    is_shareable,
    make_layers,
    roots_of,
    within,
)
from torch_bisect.backends.gpu_routes import Route
from torch_bisect.backends.request import Request, Target
from torch_bisect.resources import INCELL


@dataclass(frozen=True)
class View:
    roots: list[Path]  # The user's folders.
    mounts: list[Mount]
    notes: tuple[str, ...] = ()


def overlaid(target: Target, request: Request, route: Route) -> View | None:
    roots = _roots(request)
    layers = make_layers(roots, request.scratch)
    if not are_local(layers) or set(",:\\").intersection(str(request.scratch)):
        return None
    return _view(roots, list(map(_overlay, layers)), target, request, route)


def copied(target: Target, request: Request, route: Route) -> View:
    roots, scratch = _roots(request), request.scratch
    mounts, large = [], []
    for number, root in enumerate(roots):
        original = Path("/opt/torch-bisect", f"original-{number}")

        def link_target(path: Path, root: Path = root, original: Path = original) -> Path:
            return path.readlink() if path.is_symlink() else original / path.relative_to(root)

        own = [path for path in (*request.written, *target.folders, INCELL) if within(path, [root])]
        large += copy_root(root, scratch, request.shared, own, link_target)
        for path in own:  # These are mounted, which takes a real folder or file.
            if (place := copy_place(path, scratch)).is_symlink():
                place.unlink()
                place.mkdir() if path.is_dir() else place.touch()
        mounts += [_bind(root, copy_place(root, scratch)), _bind(original, root, read_only=True)]
    return _view(roots, mounts, target, request, route, about_large(large, protected=True))


def _roots(request: Request) -> list[Path]:
    visible = filter(os.path.exists, request.visible)
    return roots_of((request.folder, *request.shared, *visible), request.written)


def _view(
    roots: list[Path],
    private: list[Mount],
    target: Target,
    request: Request,
    route: Route,
    notes: tuple[str, ...] = (),
) -> View:
    # A path through a link, or a file in a folder of the system's, is mounted where it was named.
    named = [
        _bind(path, path.resolve(), read_only=True)
        for path in (*request.shared, *request.visible)
        if is_shareable(path)
        and not within(path, (*roots, *request.written))
        and os.path.exists(path)
    ]
    mounts = [
        *named,
        *private,
        *(_bind(path, path) for path in request.written if is_shareable(path)),
        *(_bind(path, path, read_only=True) for path in (*target.folders, INCELL)),
        *(_bind(Path(path), source, read_only=True) for path, source in route.mounts.items()),
    ]
    return View(roots, list({mount["Target"]: mount for mount in mounts}.values()), notes)


def _bind(path: Path, source: Path, read_only: bool = False) -> Mount:
    return Mount(str(path), str(source), type="bind", read_only=read_only)


def _overlay(layer: Layer) -> Mount:
    """A volume with no name, which the engine removes with its container."""
    lower = layer.upper.with_suffix(".lower")  # The folder's own name may hold a comma.
    if not lower.is_symlink():
        os.symlink(layer.folder, lower)
    folders = f"lowerdir={lower},upperdir={layer.upper},workdir={layer.work}"
    driver = DriverConfig("local", {"type": "overlay", "device": "overlay", "o": folders})
    return Mount(str(layer.folder), None, no_copy=True, driver_config=driver)
