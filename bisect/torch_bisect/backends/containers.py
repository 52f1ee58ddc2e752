"""What every kind of container has in common: its command, its variables and the GPU's route."""

import getpass
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch_bisect.backends.files import empty_home
from torch_bisect.backends.gpu_routes import NO_GPU, Route
from torch_bisect.backends.mounts import View
from torch_bisect.backends.request import Request, StartError, Target, read_ending, write_request
from torch_bisect.backends.variables import for_downloads, isolation
from torch_bisect.errors import MachineError
from torch_bisect.host.driver import Driver, parse_driver
from torch_bisect.host.gpus import Host
from torch_bisect.resources import INCELL
from torch_bisect.symptoms.symptom import Ending

_NO_PYTHON = "no python or python3 on the image's PATH"
_LAUNCH = f'p=$(command -v python || command -v python3) && exec "$p" "$@"; echo "{_NO_PYTHON}"'

Execute = Callable[[Target, Request, Route], Ending]


def supervised(
    target: Target, request: Request, route: Route, view: View, run: Callable[[list[str]], str]
) -> Ending:
    """`run` runs a command in a new container, and returns what that printed."""
    home = empty_home(request.scratch, {root: root for root in view.roots})
    variables = isolation(request.scratch) | for_downloads(request.scratch)
    variables |= {"HOME": str(home), "LANG": "C.UTF-8"}
    with suppress(KeyError, OSError):
        variables["USER"] = getpass.getuser()  # The image has no entry for the user's id.
    variables |= request.variables
    prefixes = {"PATH": str(target.python.parent)} if target.python else {}
    if route.library_path:
        prefixes |= dict.fromkeys(("LD_LIBRARY_PATH", "LIBRARY_PATH"), route.library_path)
        if own := request.variables.get("LD_LIBRARY_PATH"):
            variables["LD_LIBRARY_PATH"] = f"{own}:{route.library_path}"
    write_request(target, request, variables, prefixes)
    supervisor = ("-I", str(INCELL / "supervise.py"), str(request.scratch))
    complaint = run(["/bin/sh", "-c", _LAUNCH, "sh", *supervisor])
    if _NO_PYTHON in complaint:
        raise StartError(_NO_PYTHON)
    return replace(read_ending(request.scratch, complaint), notes=view.notes)


def find_route(host: Host, routes: Sequence[Route], execute: Execute) -> Route:
    """The first on which the driver answers in a container as it does on the host."""
    if not host.has_gpu and host.driver is None:
        _driver_through(NO_GPU, execute)
        return NO_GPU
    failures = []
    for route in routes:
        try:
            if _driver_through(route, execute) == host.driver:
                return route
            failures.append(f"{route.name}: the host's driver did not answer")
        except MachineError as error:
            failures.append(f"{route.name}: {error}")
    raise MachineError(f"the GPU does not reach a container ({'; '.join(failures)})")


def _driver_through(route: Route, execute: Execute) -> Driver | None:
    names = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
    variables = {name: os.environ[name] for name in names if name in os.environ}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        request = Request((str(INCELL / "driver.py"),), 120, folder, folder, variables=variables)
        try:
            return parse_driver(execute(Target(), request, route).stdout)
        except StartError as error:
            raise MachineError(f"the base image does not work ({error})") from None
