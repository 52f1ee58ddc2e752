"""Trials in containers: one for each, gone when it ends."""

import getpass
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from select import select
from typing import Any

import docker
from docker.errors import APIError, DockerException
from docker.models.images import Image
from docker.utils.socket import frames_iter

from torch_bisect.backends.files import empty_home, overlays_wanted
from torch_bisect.backends.gpu_routes import NO_GPU, Route, routes
from torch_bisect.backends.images import base_image, named_image
from torch_bisect.backends.mounts import View, copied, overlaid
from torch_bisect.backends.owners import has_ended, this_process
from torch_bisect.backends.request import Request, StartError, Target, read_ending, write_request
from torch_bisect.backends.terminal import connect_terminal
from torch_bisect.backends.variables import for_downloads, isolation
from torch_bisect.errors import MachineError, NoEngineError
from torch_bisect.host.driver import Driver, parse_driver
from torch_bisect.host.gpus import Host
from torch_bisect.progress import Progress
from torch_bisect.resources import INCELL
from torch_bisect.symptoms.symptom import Ending

LABEL = "torch-bisect"
_GRACE_SECONDS = 60
_NO_PYTHON = "no python or python3 on the image's PATH"
_LAUNCH = f'p=$(command -v python || command -v python3) && exec "$p" "$@"; echo "{_NO_PYTHON}"'


class DockerBackend:
    """Making one proves that the engine can run a trial here, with the GPU if there is one."""

    name = "docker"

    def __init__(self, host: Host, progress: Progress) -> None:
        if sys.platform != "linux":
            raise NoEngineError("containers need a Linux host, such as WSL2")
        self._progress = progress
        self._overlays = overlays_wanted()  # Until the engine refuses one.
        try:
            self._client = docker.from_env()
            self._info = self._client.info()
        except (DockerException, OSError) as error:
            denied = "Permission denied" in str(error)
            raise NoEngineError(
                "you may not use the Docker engine's socket"
                if denied
                else "no Docker engine answers"
            ) from None
        with _engine_faults():
            self._remove_abandoned()
            self._base = base_image(self._client, progress)
        self.route = self._find_route(host)

    def close(self) -> None:
        self._client.close()

    def execute(self, target: Target, request: Request) -> Ending:
        return self._execute(target, request, self.route)

    def _find_route(self, host: Host) -> Route:
        """The first on which the driver answers in a container as it does on the host."""
        if not host.has_gpu and host.driver is None:
            self._driver_through(NO_GPU)
            return NO_GPU
        failures = []
        for route in routes(host.driver):
            try:
                if self._driver_through(route) == host.driver:
                    return route
                failures.append(f"{route.name}: the host's driver did not answer")
            except MachineError as error:
                failures.append(f"{route.name}: {error}")
        raise MachineError(f"the GPU does not reach a container ({'; '.join(failures)})")

    def _driver_through(self, route: Route) -> Driver | None:
        names = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
        variables = {name: os.environ[name] for name in names if name in os.environ}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            request = Request(
                (str(INCELL / "driver.py"),), 120, folder, folder, variables=variables
            )
            return parse_driver(self._execute(Target(), request, route).stdout)

    def _execute(self, target: Target, request: Request, route: Route) -> Ending:
        with _engine_faults():
            image = self._image(target)
            if self._overlays and (view := overlaid(target, request, route)):
                try:
                    return self._in_view(view, image, target, request, route)
                except APIError as error:
                    if not re.search("mount|volume", str(error.explanation)):
                        raise
                    self._overlays = False
        view = copied(target, request, route)
        with _engine_faults():
            return self._in_view(view, image, target, request, route)

    def _in_view(
        self, view: View, image: Image, target: Target, request: Request, route: Route
    ) -> Ending:
        write_request(target, request, _variables(image, target, request, route, view))
        complaint = self._run_container(image, view, request, route)
        if _NO_PYTHON in complaint:
            raise StartError(_NO_PYTHON)
        return replace(read_ending(request.scratch, complaint), notes=view.notes)

    def _image(self, target: Target) -> Image:
        try:
            return (
                named_image(self._client, target.image, self._progress)
                if target.image
                else self._base
            )
        except APIError as error:
            raise StartError(f"the image could not be pulled: {error.explanation}") from None

    def _run_container(self, image: Image, view: View, request: Request, route: Route) -> str:
        """Returns what the supervisor printed."""
        api = self._client.api
        # Under a rootless engine, the container's root is the calling user.
        rootless = any("rootless" in option for option in self._info.get("SecurityOptions") or ())
        tty = request.timeout is None and os.isatty(0) and os.isatty(1)
        container = self._client.containers.create(
            image,
            entrypoint=["/bin/sh", "-c", _LAUNCH, "sh"],
            command=["-I", str(INCELL / "supervise.py"), str(request.scratch)],
            user="0:0" if rootless else f"{os.getuid()}:{os.getgid()}",
            group_add=[] if rootless else [str(group) for group in os.getgroups()],
            userns_mode="host",
            working_dir=str(request.folder),
            mounts=view.mounts,
            devices=[f"{source}:{path}:rwm" for path, source in route.devices.items()],
            device_requests=list(route.requests),
            network_mode="host",
            shm_size=self._info["MemTotal"] // 2,  # As on the host; a DataLoader outgrows 64 MB.
            security_opt=["label=disable"],  # Else SELinux refuses the mounts.
            labels={LABEL: this_process()},
            # If this process is killed, the engine closes the input, and the supervisor exits.
            stdin_open=True,
            tty=tty,
            auto_remove=True,
        )
        assert container.id
        with ExitStack() as stack:
            stack.callback(self._remove, container.id)
            stream: Any = api.attach_socket(
                container.id, params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            )
            stack.callback(stream._response.close)
            container.start()
            if request.timeout is None:
                connect_terminal(stream, container.resize if tty else None)
                return ""
            frames = frames_iter(stream, tty=False)  # type: ignore[no-untyped-call]
            output = b""
            # A process stuck inside the driver cannot be killed, and its container never ends.
            while select([stream], [], [], request.timeout + _GRACE_SECONDS)[0]:
                if (frame := next(frames, None)) is None:
                    break
                output += frame[1]
        return output.decode(errors="replace")

    def _remove(self, container: str) -> None:
        with suppress(DockerException, OSError):
            with suppress(APIError):  # The engine may be removing it already.
                self._client.api.remove_container(container, force=True, v=True)
            for _ in range(1000):
                self._client.api.inspect_container(container)  # Raises once it is gone.
                time.sleep(0.01)

    def _remove_abandoned(self) -> None:
        """Left by a run that was killed before it had started one, or by an engine that stopped."""
        for container in self._client.api.containers(all=True, filters={"label": LABEL}):
            ended = has_ended(container["Labels"][LABEL])
            is_stale = container["State"] != "running" and container["Created"] < time.time() - 60
            if is_stale if ended is None else ended:
                self._remove(container["Id"])


@contextmanager
def _engine_faults() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise MachineError(f"the Docker engine refused: {error.explanation}") from None
    except (DockerException, OSError) as error:
        raise MachineError(f"the Docker engine failed: {error}") from None


def _variables(
    image: Image, target: Target, request: Request, route: Route, view: View
) -> dict[str, str | None]:
    own = dict(pair.partition("=")[::2] for pair in image.attrs["Config"].get("Env") or ())
    home = empty_home(request.scratch, {root: root for root in view.roots})
    variables = isolation(request.scratch) | for_downloads(request.scratch)
    variables |= {"HOME": str(home), "LANG": "C.UTF-8"}
    with suppress(KeyError, OSError):
        variables["USER"] = getpass.getuser()  # The image has no entry for the user's id.
    if target.python:
        variables["PATH"] = f"{target.python.parent}:{own.get('PATH', '/usr/bin:/bin')}"
    if route.library_path:
        for name in ("LD_LIBRARY_PATH", "LIBRARY_PATH"):
            variables[name] = ":".join(filter(None, (route.library_path, own.get(name))))
    variables |= request.variables
    if route.library_path and "LD_LIBRARY_PATH" in request.variables:
        variables["LD_LIBRARY_PATH"] = (
            f"{request.variables['LD_LIBRARY_PATH']}:{route.library_path}"
        )
    return variables
