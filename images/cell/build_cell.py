"""Rebuild an exported cell. Usage: build_cell.py FOLDER PREFIX

FOLDER holds cell.json and requirements.txt. Python comes from conda-forge, through py-rattler, and
the wheels through uv. A PREFIX that was built from the same files is left as it is.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler
from uv import find_uv_bin


async def from_conda(specs: list[str], cuda: str | None, prefix: Path, cache: Path) -> None:
    # The machine that builds need have no driver.
    os.environ["CONDA_OVERRIDE_CUDA"] = cuda or ""
    virtual = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=virtual)
    await rattler.install(records, prefix, cache_dir=cache / "conda", show_progress=False)


def main(folder: Path, prefix: Path) -> None:
    description, wheels = (
        (folder / name).read_text() for name in ("cell.json", "requirements.txt")
    )
    stamp = prefix / "built-from"
    if stamp.exists():
        if stamp.read_text() == description + wheels:
            return
        shutil.rmtree(prefix)
    prefix.mkdir(parents=True)
    stamp.touch()
    cell = json.loads(description)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
        settings = {"UV_CACHE_DIR": cache, "UV_NO_CONFIG": "1", "UV_HTTP_TIMEOUT": "300"}
        if index := os.environ.get("PIP_INDEX_URL"):
            settings["UV_DEFAULT_INDEX"] = index

        def uv(*arguments: str | Path) -> None:
            command = [find_uv_bin(), *arguments]
            subprocess.run(command, cwd=folder, env=settings | os.environ, check=True)

        if cell["conda"]:
            asyncio.run(from_conda(cell["conda"], cell["cuda"], prefix, Path(cache)))
        else:
            base = prefix / "python"
            asyncio.run(from_conda([f"python {cell['python']}.*"], None, base, Path(cache)))
            uv("venv", "--no-project", "--allow-existing", "--python", base / "bin/python", prefix)
        if wheels:
            python = prefix / "bin/python"
            uv("pip", "install", "--no-deps", "--python", python, "-r", "requirements.txt")
    stamp.write_text(description + wheels)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
