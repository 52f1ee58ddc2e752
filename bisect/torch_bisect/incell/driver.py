"""Print what the CUDA driver says of itself. Run on the host and in a container, to compare."""

import ctypes
import json
import sys
from typing import Any, Dict


def ask() -> Dict[str, Any]:
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return {}
    version, devices = ctypes.c_int(), ctypes.c_int()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    # On the host, cuInit also creates the device nodes that a container will be given.
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(devices))
    answer: Dict[str, Any] = {"version": version.value, "status": status, "devices": devices.value}
    if sys.platform == "linux":
        with open("/proc/self/maps") as maps:
            paths = [line[line.index("/") :].rstrip("\n") for line in maps if "/libcuda.so" in line]
        answer["library"] = paths[0] if paths else None
    return answer


if __name__ == "__main__":
    print(json.dumps(ask()))
