"""What a process inherits on the host and not in a container: its limits, umask and CPUs."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from torch_bisect.errors import MachineError

# By Linux's name, each with its option of `ulimit`.
_OPTIONS = {
    "as": "-v",
    "core": "-c",
    "cpu": "-t",
    "data": "-d",
    "fsize": "-f",
    "memlock": "-l",
    "msgqueue": "-q",
    "nice": "-e",
    "nofile": "-n",
    "nproc": "-u",
    "rss": "-m",
    "rtprio": "-r",
    "sigpending": "-i",
    "stack": "-s",
}
# No engine lowers these, and its own programs might not start under the user's.
_LEFT_TO_THE_SUPERVISOR = ("as", "cpu", "data", "fsize", "rss")

Limits = Mapping[str, Sequence[int]]  # The soft and the hard limit, by name. Unlimited is -1.


def own_limits() -> Limits:
    import resource  # Windows has none.

    return {
        name: resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}")) for name in _OPTIONS
    }


def inherited_settings() -> dict[str, object]:
    """For incell/supervise.py, which takes them on before it starts the repro."""
    # os.umask() can only read it by changing it, under the feet of other threads.
    umask = re.search(rb"Umask:\s*(\d+)", Path("/proc/self/status").read_bytes())
    return {
        "limits": own_limits(),
        "umask": int(umask[1], 8) if umask else None,
        "cpus": sorted(os.sched_getaffinity(0)),
    }


def limits_to_ask_for() -> Limits:
    """Only an engine can raise a hard limit. The supervisor then sets the soft ones."""
    return {
        name: (hard, hard)
        for name, (_, hard) in own_limits().items()
        if name not in _LEFT_TO_THE_SUPERVISOR
    }


def compare_limits(in_container: Limits) -> list[str]:
    """A lower soft limit would change results, so it is an error. A lower hard one gets a note."""
    lower_soft, lower_hard = [], []
    seen = attainable(in_container)
    for name, (soft, hard) in attainable(own_limits()).items():
        if name == "core":  # A trial leaves no core dump.
            continue
        if seen[name][0] != soft:
            lower_soft.append(f"ulimit {_OPTIONS[name]}")
        elif seen[name][1] != hard:
            lower_hard.append(f"ulimit -H {_OPTIONS[name]}")
    if lower_soft:
        raise MachineError(
            f"the container engine was started with lower limits than yours "
            f"({', '.join(lower_soft)}), and cannot raise them"
        )
    if lower_hard:
        return [
            f"The container engine cannot give trials your hard limits ({', '.join(lower_hard)}). "
            "That matters only if the repro raises its own limits."
        ]
    return []


def most_processes() -> int:
    """No one can have more processes and threads than there are ids for them."""
    return int(Path("/proc/sys/kernel/pid_max").read_text())


def attainable(limits: Limits) -> Limits:
    """Podman lowers its own limit on processes to the most that there can be."""
    most = most_processes()
    return {
        name: [most if name == "nproc" and not 0 <= one <= most else one for one in pair]
        for name, pair in limits.items()
    }
