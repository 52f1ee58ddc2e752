"""A cell becomes an environment in the store."""

import hashlib
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from torch_bisect.catalog.builds import SOURCES
from torch_bisect.environments import conda, sharing
from torch_bisect.environments.locks import Lock
from torch_bisect.environments.pythons import fetch_python, host_python, python_in
from torch_bisect.environments.resolve import resolve
from torch_bisect.environments.sizes import show_size
from torch_bisect.environments.store import Store
from torch_bisect.environments.uv import run_uv
from torch_bisect.errors import MachineError
from torch_bisect.matrix.cells import Cell
from torch_bisect.progress import Progress

_UNPACKED_PER_BYTE = 2.2
_LITTLE = 10**8
_UNSIZED_BUILD = 5 * 10**9  # download.pytorch.org does not give a wheel's size.


@dataclass(frozen=True)
class Environment:
    python: Path
    folders: tuple[Path, ...]  # What a container needs mounted to run it.
    lock: Lock
    note: str | None


class Installer:
    def __init__(self, store: Store, progress: Progress, for_container: bool) -> None:
        self._store = store
        self._progress = progress
        self._for_container = for_container
        self._unmeasured = 0  # Bytes downloaded since the store was last trimmed.

    @contextmanager
    def environment(self, cell: Cell, lock: Lock | None = None) -> Iterator[Environment]:
        """Safe from eviction while it is open. With no `lock`, one is resolved."""
        assert cell.python
        store, note = self._store, None
        with store.lease("pythons"):
            base = self._python(cell.python)
            if lock is None:
                self._progress.doing(f"Locking {cell.id}")
                with self._changing() as scratch:
                    lock, note = resolve(cell, base, store.uv_cache, scratch)
            key = hashlib.sha256(f"{base}\n{lock.text}".encode()).hexdigest()[:16]
            with store.lease(key):
                if not store.has(key):
                    with self._changing() as scratch:
                        if not store.has(key):  # Another run may just have built it.
                            self._install(cell, base, lock, scratch, store.path(key))
                            store.add(key, scratch / "venv", _label(cell))
                    # Measuring the store takes longer than a swap, which adds next to nothing.
                    if cell.pins is None or self._unmeasured > _LITTLE:
                        store.trim()
                        self._unmeasured = 0
                folders = (store.path(key), store.pythons)
                yield Environment(_python_of(store.path(key), lock), folders, lock, note)

    def lock(self, cell: Cell) -> Lock:
        """Without installing it."""
        assert cell.python
        with self._store.lease("pythons"):
            base = self._python(cell.python)
            self._progress.doing(f"Locking {cell.id}")
            with self._changing() as scratch:
                return resolve(cell, base, self._store.uv_cache, scratch)[0]

    def _changing(self) -> AbstractContextManager[Path]:
        return self._store.changing(
            lambda: self._progress.doing("Waiting for another run's install")
        )

    def _python(self, version: str) -> Path:
        # The host's Python needs the host's libraries, which a container does not have.
        if not self._for_container and (found := host_python(version)):
            return found
        prefix = self._store.pythons / version
        if not python_in(prefix).exists():
            with self._changing() as scratch:
                if not python_in(prefix).exists():
                    self._progress.doing(f"Downloading Python {version} from conda-forge")
                    shutil.rmtree(prefix, ignore_errors=True)
                    fetch_python(version, scratch, prefix)
        return python_in(prefix)

    def _install(self, cell: Cell, base: Path, lock: Lock, scratch: Path, final: Path) -> None:
        stored = (one.path for one in self._store.contents())
        shared = {} if lock.conda else sharing.donors(lock.hashes, base, stored)
        sizes = {name: size for name, size in lock.download_sizes.items() if name not in shared}
        self._make_room(cell, sum(sizes.values()), "torch" in shared)
        (scratch / "pylock.toml").write_text(lock.text, encoding="utf-8")
        cache, venv = self._store.uv_cache, scratch / "venv"
        pending: dict[str, str] = {}

        def watch(line: str) -> None:
            if started := re.fullmatch(r"Downloading (\S+) \((.+)\)", line):
                pending[started[1]] = started[2]
            elif not pending.pop(line.removeprefix("Downloaded "), None):
                return
            largest = max(pending, key=lambda name: sizes.get(name, 0), default=None)
            if largest is None:
                self._progress.doing(f"Installing {cell.id}")
            elif sizes.get(largest, 0) > 50e6:
                self._progress.doing(f"Downloading for {cell.id}: {largest} ({pending[largest]})")

        total = sum(sizes.values())
        self._unmeasured += total if "torch" in shared else _UNSIZED_BUILD
        self._progress.doing(f"Fetching {cell.id}{f' (up to {show_size(total)})' * (total > 1e6)}")
        if lock.conda:
            conda.install(lock.conda, scratch, venv, final)
        else:
            run_uv(cache, scratch, "venv", "--no-project", "--relocatable", "--python", base, venv)
            for dist_info in shared.values():
                sharing.link_package(dist_info, venv)
        if lock.wheels:
            # Bytecode is compiled now because a container mounts the environment read-only.
            flags = ("--compile-bytecode", "--python", _python_of(venv, lock))
            run_uv(cache, scratch, "pip", "install", "-r", "pylock.toml", *flags, watch=watch)
        if not lock.conda:
            sharing.offer_packages(lock.hashes, base, venv)

    def _make_room(self, cell: Cell, download: int, has_torch: bool) -> None:
        needed = int(download * _UNPACKED_PER_BYTE)
        if cell.source == "pytorch" and cell.cuda and not has_torch:
            needed = max(needed, _UNSIZED_BUILD)

        def free() -> int:
            return shutil.disk_usage(self._store.root).free

        if free() < needed <= free() + self._store.size():
            self._store.evict_until(lambda: free() >= needed)
        if free() < needed:
            raise MachineError(
                f"{cell.id} needs about {show_size(needed)}, and {self._store.root.parent} has "
                f"{show_size(free())} free. Free some space, or set TORCH_BISECT_CACHE."
            )


def _label(cell: Cell) -> str:
    build = "" if cell.source == "pypi" else f"+{cell.variant} from {SOURCES[cell.source]}"
    cudnn = f", cuDNN {cell.cudnn}" if cell.cudnn else ""
    mixed = "" if cell.pins is None else ", with swapped packages"
    return f"torch {cell.torch}{build}{cudnn}, Python {cell.python}{mixed}"


def _python_of(venv: Path, lock: Lock) -> Path:
    if lock.conda:
        return python_in(venv)
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
