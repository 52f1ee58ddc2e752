"""What a container sees of the host. Files keep their host paths, so that logs name real files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch_bisect.backends.copies import about_large, copy_place, copy_root
from torch_bisect.backends.files import (
    Layer,
    are_local,
    is_shareable,
    make_layers,
    roots_of,
    within,
)
from torch_bisect.backends.gpu_routes import DRIVER_FOLDER, Route
from torch_bisect.backends.request import Request, Target
from torch_bisect.resources import INCELL


@dataclass(frozen=True)
class Bind:
    folder: Path  # In the container. It may be a file.
    source: Path
    read_only: bool = False


@dataclass(frozen=True)
class View:
    roots: list[Path]  # The user's folders.
    mounts: list[Bind | Layer]
    notes: tuple[str, ...] = ()


def overlaid(target: Target, request: Request, route: Route) -> View | None:
    roots = _roots(request)
    layers = make_layers(roots, request.scratch)
    if not are_local(layers) or set(",:\\").intersection(str(request.scratch)):
        return None
    return _view(roots, layers, target, request, route)


def copied(target: Target, request: Request, route: Route) -> View:
    roots, scratch = _roots(request), request.scratch
    mounts, large = [], []
    for number, root in enumerate(roots):
        original = Path("/opt/torch-bisect", f"original-{number}")

        def link_target(path: Path, root: Path = root, original: Path = original) -> Path:
            return path.readlink() if path.is_symlink() else original / path.relative_to(root)

        stores = [path for path in request.store if within(path, [root])]
        own = [path for path in (*request.written, *target.folders, INCELL) if within(path, [root])]
        own = stores + [path for path in own if not within(path, stores)]
        mounts += [Bind(path, path, read_only=True) for path in stores]
        large += copy_root(root, scratch, request.shared, own, link_target)
        for path in own:  # These are mounted, which takes a real folder or file.
            if (place := copy_place(path, scratch)).is_symlink():
                place.unlink()
                place.mkdir() if path.is_dir() else place.touch()
        mounts += [Bind(root, copy_place(root, scratch)), Bind(original, root, read_only=True)]
    return _view(roots, mounts, target, request, route, about_large(large, protected=True))


def _roots(request: Request) -> list[Path]:
    visible = filter(os.path.exists, request.visible)
    return roots_of((request.folder, *request.shared, *visible), request.written)


def _view(
    roots: list[Path],
    private: Sequence[Bind | Layer],
    target: Target,
    request: Request,
    route: Route,
    notes: tuple[str, ...] = (),
) -> View:
    # A path through a link, or a file in a folder of the system's, is mounted where it was named.
    named = [
        Bind(path, path.resolve(), read_only=True)
        for path in (*request.shared, *request.visible)
        if is_shareable(path)
        and not within(path, (*roots, *request.written))
        and os.path.exists(path)
    ]
    mounts: list[Bind | Layer] = [
        *named,
        *private,
        *(Bind(path, path) for path in request.written if is_shareable(path)),
        *(Bind(path, path, read_only=True) for path in (*target.folders, INCELL)),
        *(Bind(Path(path), source, read_only=True) for path, source in route.mounts.items()),
        *(
            Bind(Path(DRIVER_FOLDER, name), source, read_only=True)
            for name, source in route.driver_files.items()
        ),
    ]
    by_folder = {mount.folder: mount for mount in mounts}
    return View(roots, [by_folder[folder] for folder in sorted(by_folder)], notes)
