"""The CUDA driver that the caller's own programs would load, and its files."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from torch_bisect.errors import MachineError
from torch_bisect.resources import INCELL

_STUB_LIBRARY = 34
NO_DEVICE = 100


@dataclass(frozen=True)
class Driver:
    """libcuda's answers. Two drivers are equal if they answer alike, wherever their files are."""

    version: int  # 12040 is CUDA 12.4.
    status: int  # What cuInit returned.
    devices: int
    library: str | None = field(default=None, compare=False)
    card_ids: Sequence[str] = field(default=(), compare=False)  # Of those that CUDA sees, in order.

    @property
    def cuda(self) -> str:
        return f"{self.version // 1000}.{self.version % 1000 // 10}"

    @property
    def broken(self) -> bool:
        return self.status not in (0, NO_DEVICE)


def parse_driver(output: str) -> Driver | None:
    """From the output of incell/driver.py."""
    try:
        answer = json.loads(output.splitlines()[-1])
    except (ValueError, IndexError):
        return None
    return Driver(**answer) if answer and answer["status"] != _STUB_LIBRARY else None


def ask_driver(variables: Mapping[str, str] | None = None) -> Driver | None:
    # In a process of its own, as a faulty driver can hang or crash its caller.
    command = [sys.executable, "-I", str(INCELL / "driver.py")]
    try:
        asked = subprocess.run(
            command, env=variables, capture_output=True, text=True, timeout=120, check=True
        )
    except subprocess.SubprocessError as error:
        how = "hung" if isinstance(error, subprocess.TimeoutExpired) else "crashed"
        raise MachineError(
            f"The NVIDIA driver {how} when asked for its GPUs. Check nvidia-smi, or use --gpu none."
        ) from None
    return parse_driver(asked.stdout)
