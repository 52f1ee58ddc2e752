"""The faults. Each waits for its moment in a running command, and returns False if none came."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import mirror
from arena import NUMPYS, Arena, command, require, write_matrix

ENGINE = Path(__file__).resolve().parents[1] / "test-engine.sh"
_A_SOUND_TRIAL = r"^\[\d+\] \S+ (pass|fail)"


def _moment(arena: Arena, during: str) -> bool:
    if during == "a download":
        arena.mirror.sending.clear()
        came, spread = arena.until(arena.mirror.sending.is_set), 0.05
    elif during == "an install":
        came, spread = arena.until(lambda: any(arena.store.root.glob("scratch/*/venv"))), 0.4
    elif during == "a trial":
        came, spread = arena.until_said("^  Trial"), 0.6
    elif during == "a journal write":
        length = len(arena.journal())
        came, spread = arena.until(lambda: len(arena.journal()) > length), 0
    else:
        came, spread = True, 2.5
    time.sleep(arena.chance.uniform(0, spread) * came)
    return came and arena.is_running


def stop(number: signal.Signals, during: str, arena: Arena) -> bool:
    """Ctrl-C reaches the whole group, as from a terminal, and SIGKILL only the orchestrator."""
    if not _moment(arena, during):
        return False
    assert arena.process
    (os.killpg if number is signal.SIGINT else os.kill)(arena.process.pid, number)
    arena.until(lambda: False)
    return True


def fill_the_disk(arena: Arena) -> bool:
    if not _moment(arena, "anything"):
        return False
    filler = arena.disk / "filler"
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        spare = arena.chance.choice([0, 0, 10**4, 10**7])
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(arena.disk).free - spare)
    deadline = time.monotonic() + arena.chance.uniform(0.3, 3)
    arena.until(lambda: time.monotonic() > deadline)
    filler.unlink()
    return True


def upset_the_index(fault: str, arena: Arena) -> bool:
    before, arena.mirror.fault = arena.mirror.faults_served, fault
    if arena.until(lambda: arena.mirror.faults_served > before):
        deadline = time.monotonic() + arena.chance.uniform(0, 3)
        arena.until(lambda: time.monotonic() > deadline)
    arena.mirror.fault = None
    return arena.mirror.faults_served > before


def restart_the_engine(arena: Arena) -> bool:
    if arena.backend != "docker" or not _moment(arena, "a trial"):
        return False
    pid = int(Path(os.environ["TORCH_BISECT_ENGINE_DIR"], "pid").read_text())
    os.kill(pid, signal.SIGTERM)
    with suppress(OSError):
        while Path(f"/proc/{pid}/cmdline").read_bytes():
            time.sleep(0.05)
    subprocess.run([ENGINE], check=True, capture_output=True)
    return True


def damage(arena: Arena, delete: bool) -> bool:
    if not _moment(arena, "anything"):
        return False
    own = [one.path for one in arena.store.contents() if one.path.name not in arena.kept]
    newest = f"environments/{own[-1].name}" if own else "none"
    numpy = f"{newest}/lib/*/site-packages/numpy"
    patterns = [
        *(f"{numpy}/{end}" for end in ("__init__.py", "core/mult*.so", "core/__pycache__/num*")),
        *(f"{newest}/{end}" for end in ("torch-bisect*", "pyvenv.cfg")),
        *("uv/archive-v*/*/numpy/__init__.py", "memos/*", "pythons/*/lib/python3.7/random.py"),
        *[newest] * delete,
    ]
    found = sorted(arena.store.root.glob(arena.chance.choice(patterns)))
    if not found:
        return False
    path = arena.chance.choice(found)
    try:
        if delete:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            os.truncate(path, arena.chance.randrange(path.stat().st_size))
    except (OSError, ValueError):
        return False
    # Two in a row would be taken for the repro's own doing.
    arena.until_said(_A_SOUND_TRIAL)
    return True


def share_the_store(arena: Arena) -> bool:
    """With a second run whose cap is so low that it evicts all that it may."""
    if not _moment(arena, "anything"):
        return False
    other = arena.disk / "other"
    other.mkdir(exist_ok=True)
    (other / "r.py").write_text("import numpy, torch")
    write_matrix(other / "m.yaml", tuple(arena.chance.sample(NUMPYS, 2)))
    variables = arena.variables | {"TORCH_BISECT_CACHE_LIMIT": "1MB"}
    words = command("sweep", "--deterministic", f"--backend={arena.backend}")
    done = subprocess.run(words, cwd=other, env=variables, capture_output=True, text=True)
    require(not done.returncode, f"The second run failed: {done.stderr}")
    outcomes = {one["outcome"] for one in json.loads(done.stdout)["trials"]}
    require(outcomes == {"pass"}, f"The second run had a false trial: {done.stderr}")
    return True


def order(what: str, arena: Arena) -> bool:
    """Has the repro do it."""
    given, taken = arena.project / "mail/orders" / what, arena.project / "mail/taken" / what
    taken.unlink(missing_ok=True)
    given.touch()
    came = arena.until(taken.exists)
    given.unlink(missing_ok=True)
    return came


def run_out_of_memory(arena: Arena) -> bool:
    """The kernel kills it, in a control group of its own. Twice in a cell would be a finding."""
    if any("killed from outside" in line for line in arena.lines) or not order("hog", arena):
        return False
    old = Path("/sys/fs/cgroup/memory")
    top, limit = (old, "memory.limit_in_bytes") if old.exists() else (old.parent, "memory.max")
    group = top / f"torch-bisect-soak-{os.getpid()}"
    group.mkdir()
    try:
        (group / limit).write_text(str(50 * 10**6))
        with suppress(OSError):
            (group / "memory.swap.max").write_text("0")
        for process in arena.processes(str(arena.project / "r.py")):
            (group / "cgroup.procs").write_text(str(process.pid))
        (arena.project / "mail/taken" / "hog").unlink()
        return arena.until_said("killed from outside")
    finally:
        while (group / "cgroup.procs").read_text():
            time.sleep(0.05)
        group.rmdir()


FAULTS: dict[str, Callable[[Arena], bool]] = {
    **{
        f"{name} during {during}": partial(stop, number, during)
        for name, number in (("SIGKILL", signal.SIGKILL), ("Ctrl-C", signal.SIGINT))
        for during in ("a download", "an install", "a trial", "a journal write")
    },
    "a full disk": fill_the_disk,
    **{f"index: {fault}": partial(upset_the_index, fault) for fault in mirror.FAULTS},
    "the engine restarts": restart_the_engine,
    "a store file is damaged": partial(damage, delete=False),
    "a store file is deleted": partial(damage, delete=True),
    "another run evicts": share_the_store,
    "the repro forks": partial(order, "fork"),
    "the repro leaves a daemon": partial(order, "daemon"),
    "the repro writes to site-packages": partial(order, "scribble"),
    "the repro is killed for memory": run_out_of_memory,
}
