"""Which process a container is for, so that another can tell when it has been abandoned."""

import os
from datetime import date
from pathlib import Path


def this_process() -> str:
    return f"{_world()} {os.getpid()} {_start_of(str(os.getpid()))}"


def has_ended(owner: str) -> bool | None:
    """None if its processes cannot be seen from here."""
    world, _, process = owner.partition(" ")
    pid, _, start = process.partition(" ")
    return _start_of(pid) != start if world == _world() and pid.isdigit() else None


def boot() -> str:
    """Changes when the machine restarts, or else daily."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(date.today())


def _world() -> str:
    return f"{boot()}/{os.stat('/proc/self/ns/pid').st_ino}/{os.getuid()}"


def _start_of(pid: str) -> str | None:
    try:
        state, *rest = Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state == "Z" else rest[18]
