"""The files of the host's NVIDIA driver, apart from whatever else is in their folders."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from torch_bisect.host.driver import Driver

# NVIDIA's own names. libGL and libEGL are not among them: those belong to the host's system, and
# may need a newer glibc than a container has. Nor are a toolkit's, such as libcudart and libnvrtc.
_LIBRARY = re.compile(
    r"lib(cuda|cudadebugger|dxcore|nvcuvid|nvoptix|nvidia-[\w-]+|\w+_nvidia)\.so[.\d]*"
)


def driver_files(driver: Driver | None) -> dict[str, Path]:
    """Its libraries by the names that they are loaded under, and nvidia-smi."""
    if driver is None or driver.library is None:
        return {}
    cuda = Path(driver.library)
    # cuDNN 8 loads libcuda.so and Triton links with it, but the loader does not always know it.
    files = dict.fromkeys(("libcuda.so.1", "libcuda.so"), cuda.resolve())
    for folder in dict.fromkeys((cuda.parent, cuda.resolve().parent, *_library_folders())):
        for path in sorted(folder.glob("lib*.so*")) if folder.name != "stubs" else ():
            if _LIBRARY.fullmatch(path.name) and path.is_file():
                files.setdefault(path.name, path.resolve())
    if program := shutil.which("nvidia-smi"):
        files["nvidia-smi"] = Path(program).resolve()
    return files


def _library_folders() -> Iterator[Path]:
    """Where the loader would find the driver's other libraries, in its order."""
    yield from map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)))
    with suppress(OSError):
        known = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True).stdout
        for name, path in re.findall(r"(\S+) \(\w+,\w+-?64.*\) => (.+)", os.fsdecode(known)):
            if _LIBRARY.fullmatch(name):
                yield Path(path).parent
