"""Print what the CUDA driver says of itself. Run on the host and in a container, to compare."""

import ctypes
import json
import os
import sys
import uuid
from typing import Any, Dict, List

RTLD_DI_LINKMAP = 2


class LoadedLibrary(ctypes.Structure):
    """The start of glibc's `struct link_map`."""

    _fields_ = (("address", ctypes.c_void_p), ("path", ctypes.c_char_p))


def path_of(library: ctypes.CDLL) -> str:
    """Where the loader found it. Under WSL2 it goes on to load a second file of the same name."""
    loaded = ctypes.POINTER(LoadedLibrary)()
    handle = ctypes.c_void_p(library._handle)
    ctypes.CDLL("libdl.so.2").dlinfo(handle, RTLD_DI_LINKMAP, ctypes.byref(loaded))
    return os.path.abspath(os.fsdecode(loaded.contents.path))


def card_ids(cuda: ctypes.CDLL, count: int) -> List[str]:
    """In CUDA's own order, and spelt as NVML spells them. Drivers before CUDA 9.2 cannot say."""
    found = []
    for number in range(count if hasattr(cuda, "cuDeviceGetUuid") else 0):
        device, raw = ctypes.c_int(), ctypes.create_string_buffer(16)
        if cuda.cuDeviceGet(ctypes.byref(device), number) or cuda.cuDeviceGetUuid(raw, device):
            return []
        found.append(f"GPU-{uuid.UUID(bytes=raw.raw)}")
    return found


def ask() -> Dict[str, Any]:
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return {}
    version, devices = ctypes.c_int(), ctypes.c_int()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    # On the host, cuInit also creates the device nodes that a container will be given.
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(devices))
    return {
        "version": version.value,
        "status": status,
        "devices": devices.value,
        "library": path_of(cuda) if sys.platform == "linux" else None,
        "card_ids": card_ids(cuda, devices.value),
    }


if __name__ == "__main__":
    print(json.dumps(ask()))
