"""CUDA's errors, which are told apart by their text and not by where they surface."""

import re
from typing import Literal

Family = Literal["driver_too_old", "no_code_for_gpu", "no_gpu", "out_of_memory", "asynchronous"]

# The first match wins.
_FAMILIES: tuple[tuple[Family, str], ...] = (
    ("driver_too_old", r"driver on your system is too old|driver version is insufficient"),
    ("no_code_for_gpu", r"no kernel image is available|CU\w+_STATUS_ARCH_MISMATCH"),
    (
        "no_gpu",
        r"Found no NVIDIA driver|No CUDA GPUs are available|no CUDA-capable device"
        r"|not compiled with CUDA",
    ),
    ("out_of_memory", r"cuda\b.*out of memory|CU\w+_STATUS_ALLOC_FAILED"),
    (
        # A faulty kernel is reported by whichever call comes next, in that call's words.
        "asynchronous",
        r"cuda\b.*(illegal memory access|illegal instruction|misaligned address|unknown error"
        r"|unspecified launch failure|device-side assert triggered|launch timed out)"
        r"|CU(DNN|BLAS)_STATUS_(EXECUTION_FAILED|INTERNAL_ERROR|MAPPING_ERROR)"
        r"|cublas runtime error : the GPU program failed",
    ),
)


def cuda_family(message: str) -> Family | None:
    for family, pattern in _FAMILIES:
        if re.search(pattern, message, re.IGNORECASE):
            return family
    return None
