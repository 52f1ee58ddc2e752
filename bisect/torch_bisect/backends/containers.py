"""What every kind of container has in common: its command, variables and list of libraries."""

import getpass
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch_bisect.backends.files import empty_home
from torch_bisect.backends.gpu_routes import APPTAINER_LIBRARIES, DRIVER_FOLDER, Route
from torch_bisect.backends.limits import inherited_settings
from torch_bisect.backends.mounts import Bind, View
from torch_bisect.backends.request import Request, StartError, Target, read_ending, write_request
from torch_bisect.backends.variables import for_downloads, isolation, with_library_folders
from torch_bisect.resources import INCELL
from torch_bisect.symptoms.symptom import Ending

_NO_PYTHON = "no python or python3 on the image's PATH"
_LAUNCH = f'p=$(command -v python || command -v python3) && exec "$p" "$@"; echo "{_NO_PYTHON}"'
# The image's own folders are listed again, as its cache may hold more than its settings name.
_LIST_LIBRARIES = r"""PATH=$PATH:/sbin
ldconfig -X -C "$1" "$2" $(ldconfig -p | sed -n 's|.* => \(.*\)/.*|\1|p' | sort -u)"""
_LISTING_SECONDS = 120

# Runs a command in a new container, and returns what it printed.
Run = Callable[[View, Request, list[str]], str]


class Supervision:
    """Runs requests in an engine's containers, each under incell/supervise.py."""

    def __init__(self) -> None:
        self._library_lists: dict[str | None, bytes] = {}  # An ld.so.cache for each image.

    def run(self, target: Target, request: Request, route: Route, view: View, run: Run) -> Ending:
        _write_request(target, request, route, view)
        if route.driver_files:
            listing = self._list_the_driver(target, request, route, view, run)
            view = replace(view, mounts=[*view.mounts, *listing])
        supervisor = ("-I", str(INCELL / "supervise.py"), str(request.scratch))
        complaint = run(view, request, ["/bin/sh", "-c", _LAUNCH, "sh", *supervisor])
        if _NO_PYTHON in complaint:
            raise StartError(_NO_PYTHON)
        return replace(read_ending(request.scratch, complaint), notes=view.notes)

    def _list_the_driver(
        self, target: Target, request: Request, route: Route, view: View, run: Run
    ) -> list[Bind]:
        """Triton 2.1 finds libcuda only through `ldconfig -p`, and a trial cannot write to /etc."""
        if route.has_hook:  # It runs ldconfig itself, and would fail on a mounted list.
            settings = request.scratch / "driver.conf"
            settings.write_text(f"{DRIVER_FOLDER}\n")
            return [Bind(Path("/etc/ld.so.conf.d/00-driver.conf"), settings, read_only=True)]
        cache = request.scratch / "ld.so.cache"
        if known := self._library_lists.get(target.image):
            cache.write_bytes(known)
        else:
            command = ["/bin/sh", "-c", _LIST_LIBRARIES, "sh", str(cache), DRIVER_FOLDER]
            run(view, replace(request, timeout=_LISTING_SECONDS), command)
            if not cache.exists():  # The image has no ldconfig.
                return []
            self._library_lists[target.image] = cache.read_bytes()
        return [Bind(Path("/etc/ld.so.cache"), cache, read_only=True)]


def _write_request(target: Target, request: Request, route: Route, view: View) -> None:
    home = empty_home(request.scratch, {root: root for root in view.roots})
    variables = isolation(request.scratch) | for_downloads(request.scratch)
    variables |= {"HOME": str(home), "LANG": "C.UTF-8"}
    with suppress(KeyError, OSError):
        variables["USER"] = getpass.getuser()  # The image has no entry for the user's id.
    driver = [DRIVER_FOLDER] if route.driver_files else []
    libraries = [*driver, *route.library_folders]
    variables |= with_library_folders(request.variables, libraries)
    programs = [str(target.python.parent)] if target.python else []
    prefixes = {"PATH": programs + driver, "LD_LIBRARY_PATH": libraries, "LIBRARY_PATH": libraries}
    in_container = {
        "prefixes": prefixes,
        # --nv puts the host's libGL there, which may need a newer glibc than the image has.
        "hidden_folders": [APPTAINER_LIBRARIES],
        "inherited": inherited_settings(),
    }
    write_request(target, request, variables, in_container)
