"""A real regression, bisected by a user with no root and no Docker."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.tools import ROOT, edges, missing, x86_64_only
from torch_bisect.environments.pythons import fetch_python, python_in

pytestmark = [x86_64_only, pytest.mark.slow]


def test_through_slurm_with_apptainer(cluster):
    if os.getuid():
        missing("root, to become another user")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        home = Path(name)
        fetch_python("3.12", Path.cwd(), home / "python")  # Root's own may be closed to others.
        python = python_in(home / "python")
        subprocess.run(
            [
                sys.executable,
                "-m",
                "uv",
                "pip",
                "install",
                "--link-mode=copy",
                "--python",
                python,
                ROOT,
            ],
            check=True,
        )
        shutil.copy(ROOT / "examples/mish.py", home)
        subprocess.run(["chown", "-R", "nobody", home], check=True)
        flags = ("--good=1.9.0", "--bad=1.8.1", "--backend=slurm", "--no-cause", "--json")
        done = subprocess.run(
            [python, "-m", "torch_bisect", "run", "mish.py", *flags],
            cwd=home,
            env=os.environ | {"HOME": name, "TORCH_BISECT_CACHE": f"{name}/store"},
            user="nobody",
            group="nogroup",
            extra_groups=[],
            stdout=subprocess.PIPE,
            check=True,
        )
    report = json.loads(done.stdout)
    assert edges(report, "torch") == [("fixed", "1.8.1", "1.9.0")]
    assert "Jobs run their trials in Apptainer." in report["notes"]
