"""Which backend a run gets."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import Enum

from torch_bisect.backends.request import Backend
from torch_bisect.backends.venv import VenvBackend
from torch_bisect.errors import BadInputError, MachineError
from torch_bisect.host.gpus import Host
from torch_bisect.matrix.cells import Cell
from torch_bisect.progress import Progress


class BackendName(str, Enum):
    AUTO = "auto"
    DOCKER = "docker"
    VENV = "venv"


@dataclass(frozen=True)
class Backends:
    main: Backend
    on_host: Backend  # An existing interpreter needs the host's libraries, so it runs there.
    notes: tuple[str, ...] = ()


@contextmanager
def open_backends(
    choice: BackendName, cells: Sequence[Cell], host: Host, progress: Progress
) -> Iterator[Backends]:
    venv = VenvBackend(host)
    image = next((cell.id for cell in cells if cell.image), None)
    interpreters = [cell.id for cell in cells if cell.interpreter]
    all_on_host = len(interpreters) == len(cells)
    if choice is BackendName.VENV and image:
        raise BadInputError(f"The cell '{image}' is an image, so it needs --backend docker.")
    if choice is BackendName.VENV or (choice is BackendName.AUTO and all_on_host):
        yield Backends(venv, venv)
        return

    from torch_bisect.backends.docker import DockerBackend  # The SDK is slow to import.

    try:
        docker = DockerBackend(host, progress)
    except MachineError as error:
        if choice is BackendName.DOCKER or image:
            way_out = f"The cell '{image}' needs it." if image else "--backend venv needs none."
            raise type(error)(f"Cannot use containers: {error}. {way_out}") from None
        docker, notes = None, [f"Using plain virtual environments (venv), as {error}."]
    if docker is None:
        yield Backends(venv, venv, tuple(notes))
        return
    notes = [f"The GPU reaches containers through {docker.route.name}."] if host.has_gpu else []
    if interpreters:
        notes.append(f"Existing interpreters run outside containers: {', '.join(interpreters)}.")
    with closing(docker):
        yield Backends(venv if all_on_host else docker, venv, tuple(notes))
