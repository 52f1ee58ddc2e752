"""Trials as plain processes on the host."""

import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from torch_bisect.backends.copies import about_large, copy_place, copy_root
from torch_bisect.backends.files import empty_home, make_layers, overlays_wanted, roots_of, within
from torch_bisect.backends.processes import run_supervisor, temporary_folder
from torch_bisect.backends.request import Request, Target, read_ending, write_request
from torch_bisect.backends.variables import SHADOWING, isolation, with_library_folders
from torch_bisect.errors import BadInputError
from torch_bisect.host.driver_files import driver_files
from torch_bisect.host.gpus import Host
from torch_bisect.resources import INCELL
from torch_bisect.symptoms.symptom import Ending

_REFUSED_STATUS = 97  # From incell/confine.py.


class _RefusedError(Exception):
    """This machine does not allow that way of confining a trial."""


class VenvBackend:
    name = "venv"

    def __init__(self, host: Host) -> None:
        # A trial does not get the user's LD_LIBRARY_PATH, which may be the only way to the driver.
        self._driver_files = driver_files(host.driver)
        # The best first. One that is refused is not tried again.
        self._ways: list[Callable[[Target, Request], Ending]] = [self._in_a_bare_copy]
        if sys.platform == "linux":
            overlays = [self._over_home, self._over_folders] if overlays_wanted() else []
            self._ways[:0] = [*overlays, self._in_a_copy]

    def execute(self, target: Target, request: Request) -> Ending:
        while True:
            way = self._ways[0]
            try:
                return way(target, request)
            except _RefusedError:
                self._ways = [other for other in self._ways if other != way]

    def _over_home(self, target: Target, request: Request) -> Ending:
        home = [Path.home()] if Path.home().is_dir() else []
        shared = (*request.shared, *request.visible, *home)
        return self._over_folders(target, replace(request, shared=shared))

    def _over_folders(self, target: Target, request: Request) -> Ending:
        roots = roots_of((request.folder, *request.shared), request.written)
        layers = make_layers(roots_of((*roots, *_prefix(target)), ()), request.scratch)
        plan = {"layers": [[one.folder, one.upper, one.work] for one in layers]}
        return self._run(target, request, {root: root for root in roots}, plan)

    def _in_a_copy(self, target: Target, request: Request) -> Ending:
        protected = roots_of((request.folder, *request.shared), request.written) + _prefix(target)
        # A right to write in a folder holds for all that is below it.
        protected = [path for path in protected if not within(path, request.written)]
        return self._copy_and_run(target, request, {"protected": protected})

    def _in_a_bare_copy(self, target: Target, request: Request) -> Ending:
        return self._copy_and_run(target, request, None)

    def _copy_and_run(
        self, target: Target, request: Request, plan: dict[str, list[Path]] | None
    ) -> Ending:
        roots = roots_of((request.folder, *request.shared), request.written)
        as_they_are = (*request.store, *request.written, *target.folders, *_prefix(target), INCELL)

        def moved(path: Path) -> Path:
            is_copied = within(path, roots) and not within(path, as_they_are)
            return copy_place(path, request.scratch) if is_copied else path

        def in_text(text: str) -> str:
            parts = re.split(f"([={os.pathsep}])", text)
            for some in ([text], [*text.partition("=")]):  # A path may itself hold such a sign.
                parts = some if os.path.exists(some[-1]) else parts
            return "".join(str(moved(Path(p))) if moved(Path(p)) != Path(p) else p for p in parts)

        def link_target(path: Path) -> Path:
            return moved(path.resolve()) if path.is_symlink() else path

        large: list[Path] = []
        scratch = request.scratch / ("bare" if plan is None else "guarded")
        scratch.mkdir()
        request = replace(request, scratch=scratch, writable=request.written)
        for root in roots:
            large += copy_root(root, scratch, request.shared, as_they_are, link_target)
        seen_at = {root: copy_place(root, scratch) for root in roots}
        inside = replace(
            request,
            folder=moved(request.folder),
            arguments=tuple(map(in_text, request.arguments)),
            variables={name: in_text(value) for name, value in request.variables.items()},
        )
        before = [_stamp(path) for path in large]
        ending = self._run(target, inside, seen_at, plan)
        for path, stamp in zip(large, before, strict=True):
            if plan is None and _stamp(path) != stamp:
                raise BadInputError(
                    f"{path} changed during a trial, so the trials cannot be compared. This "
                    "machine cannot protect data that is too large to copy: have the repro write "
                    "elsewhere, or give --writable for it."
                )
        moves = {str(place): str(root) for root, place in seen_at.items()}
        return replace(ending, moved=moves, notes=about_large(large, protected=plan is not None))

    def _run(
        self, target: Target, request: Request, seen_at: dict[Path, Path], plan: object
    ) -> Ending:
        assert target.python
        scratch = request.scratch
        variables = dict.fromkeys(SHADOWING) | isolation(scratch)
        variables["PATH"] = os.pathsep.join([str(target.python.parent), *os.get_exec_path()])
        variables["HOME"] = str(empty_home(scratch, seen_at))
        variables["PWD"] = str(request.folder)
        passed = request.variables
        if self._driver_files:
            links = scratch / "driver"
            links.mkdir(exist_ok=True)
            for name, path in self._driver_files.items():
                (links / name).unlink(missing_ok=True)
                (links / name).symlink_to(path)
            variables["LD_LIBRARY_PATH"] = str(links)
            passed = {"LIBRARY_PATH": os.environ.get("LIBRARY_PATH", ""), **passed}
            passed = with_library_folders(passed, [str(links)])
        write_request(target, request, {**variables, **passed})
        if isinstance(plan, dict):
            whole = {**plan, "writable": request.written}
            (scratch / "confine.json").write_text(json.dumps(whole, default=str))
        first = INCELL / ("confine.py" if plan else "supervise.py")
        command = [sys.executable, "-I", str(first), str(scratch)]
        with temporary_folder() as temporary:
            own = {**os.environ, "TORCH_BISECT_TEMPORARY": str(temporary)}
            status, complaint = run_supervisor(command, request, request.folder, own)
        if status == _REFUSED_STATUS:
            raise _RefusedError
        return read_ending(scratch, complaint)


def _prefix(target: Target) -> list[Path]:
    """The environment, so that a repro cannot change it. Not a system's own Python."""
    assert target.python
    prefix = target.python.parent.parent
    is_own = any((prefix / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
    return [prefix.resolve()] if is_own else []


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
