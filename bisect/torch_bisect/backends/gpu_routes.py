"""The ways in which a GPU can reach a container. docs/gpu.md gives the source for each."""

from dataclasses import dataclass, field
from pathlib import Path

from docker.types import DeviceRequest

from torch_bisect.host.driver import Driver, driver_files

_DRIVER_FOLDER = "/opt/torch-bisect/driver"
_CDI_DEVICE = "nvidia.com/gpu=all"
_WSL_FOLDER = "/usr/lib/wsl"


@dataclass(frozen=True)
class Route:
    name: str
    requests: tuple[DeviceRequest, ...] = ()
    # Both map a path in the container to one on the host.
    devices: dict[str, Path] = field(default_factory=dict)
    mounts: dict[str, Path] = field(default_factory=dict)
    library_path: str | None = None
    names: tuple[str, ...] = ()  # CDI devices, which Podman takes among the others.
    flags: tuple[str, ...] = ()  # Apptainer's.


NO_GPU = Route("no GPU")


def routes(driver: Driver | None, root: Path = Path("/")) -> list[Route]:
    """In the order to try them. An engine may ignore one in silence, so each must be checked."""
    toolkit = DeviceRequest(count=-1, capabilities=[["gpu", "compute", "utility"]])
    cdi = DeviceRequest(driver="cdi", device_ids=[_CDI_DEVICE])
    found = [Route("NVIDIA's container toolkit", (toolkit,)), Route("CDI", (cdi,))]
    return [*found, _by_mounts(driver, root)]


def podman_routes(driver: Driver | None) -> list[Route]:
    return [Route("CDI", names=(_CDI_DEVICE,)), _by_mounts(driver, Path("/"))]


def apptainer_routes(driver: Driver | None) -> list[Route]:
    """--nv finds only a driver that ldconfig knows. The host's /dev is there either way."""
    nv = Route("Apptainer's --nv", library_path="/.singularity.d/libs", flags=("--nv",))
    return [nv, _by_mounts(driver, Path("/"))]


def _by_mounts(driver: Driver | None, root: Path) -> Route:
    if (root / "dev/dxg").exists():
        # The libraries in lib/ are loaders for those in drivers/, so the whole folder is needed.
        devices, mounts = {"/dev/dxg": root / "dev/dxg"}, {_WSL_FOLDER: root / _WSL_FOLDER[1:]}
        return Route("WSL2's /dev/dxg", (), devices, mounts, f"{_WSL_FOLDER}/lib")
    nodes = sorted([*root.glob("dev/nvidia*"), *root.glob("dev/nvidia-caps/*")])
    devices = {f"/{node.relative_to(root)}": node for node in nodes if node.is_char_device()}
    files = driver_files(driver) if driver else {}
    mounts = {f"{_DRIVER_FOLDER}/{name}": path for name, path in files.items()}
    return Route("mounts of the driver's files", (), devices, mounts, _DRIVER_FOLDER)
