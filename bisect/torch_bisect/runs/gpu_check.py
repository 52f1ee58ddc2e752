"""The same small GPU workload in two builds, through each backend."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch_bisect.backends.choose import BackendName
from torch_bisect.catalog.builds import Build, surely_runs
from torch_bisect.environments.index import list_builds
from torch_bisect.errors import MachineError, NoEngineError
from torch_bisect.host.gpus import Host, find_host
from torch_bisect.progress import Progress
from torch_bisect.resources import INCELL
from torch_bisect.runs.investigate import investigate
from torch_bisect.runs.journal import Journal
from torch_bisect.runs.options import Options
from torch_bisect.search.evidence import Outcome


@dataclass(frozen=True)
class Checked:
    backend: BackendName
    journal: Journal | None = None
    error: MachineError | None = None

    @property
    def absent(self) -> bool:
        """The machine has no such backend, or the matrix has no cell for it."""
        if self.journal:
            return self.journal.started.backend != self.backend.value
        return isinstance(self.error, NoEngineError)

    @property
    def passed(self) -> bool:
        trials = self.journal.trials if self.journal else []
        return bool(trials) and all(trial.outcome is Outcome.PASS for trial in trials)


def check_gpu(
    gpu: str | None, matrix: str | None, progress: Progress
) -> tuple[Host, list[Checked]]:
    host = find_host(gpu)
    if not host.has_gpu and gpu is None:
        raise MachineError("No NVIDIA GPU was found. --gpu none tries the same steps on the CPU.")
    with tempfile.TemporaryDirectory() as folder:
        if matrix is None:
            matrix = str(Path(folder, "gpu-check.yaml"))
            versions = [str(build.version) for build in two_builds(list_builds(), host)]
            Path(matrix).write_text(json.dumps({"torch": versions}))
        results = []
        for backend in (BackendName.DOCKER, BackendName.VENV):
            options = Options(
                repro=INCELL / "gpu_check.py",
                arguments=("cuda" if host.has_gpu else "cpu",),
                matrix=matrix,
                backend=backend,
                gpu=gpu,
                deterministic=True,
                sweep=True,
            )
            try:
                results.append(Checked(backend, investigate(options, progress)))
            except MachineError as error:
                results.append(Checked(backend, error=error))
    return host, results


def two_builds(builds: Sequence[Build], host: Host) -> list[Build]:
    """The newest build known to fit the card and driver, and the newest with another CUDA."""
    capability = host.gpus[0].compute_capability if host.gpus else None
    if host.driver and capability:
        builds = [build for build in builds if surely_runs(build, host.driver.cuda, capability)]
    elif host.has_gpu:
        builds = []
    if len(builds) < 2:
        raise MachineError(f"No two builds are known to fit {host}. Name your own with --matrix.")
    *older, newest = builds
    return [([build for build in older if build.cuda != newest.cuda] or older)[-1], newest]
