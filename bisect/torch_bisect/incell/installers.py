"""Keeps the shell lines of a notebook or a command from installing anything."""

import os
import shlex
import shutil

PROGRAMS = ("apt", "apt-get", "conda", "mamba", "micromamba", "pip", "pip3", "uv")
STAND_IN = """#!/bin/sh
for word do
  case $word in add|create|install|purge|remove|sync|uninstall|update|upgrade)
    echo "torch-bisect: not run, as each cell's packages are fixed: {name} $*"
    exit 0
  esac
done
PATH={path} exec {name} "$@"
"""


def disarm(scratch: str) -> None:
    if not shutil.which("sh"):
        return
    folder, path = os.path.join(scratch, "bin"), os.environ.get("PATH", os.defpath)
    os.mkdir(folder)
    for name in PROGRAMS:
        with open(os.path.join(folder, name), "wb") as file:
            file.write(os.fsencode(STAND_IN.format(name=name, path=shlex.quote(path))))
        os.chmod(os.path.join(folder, name), 0o755)
    os.environ["PATH"] = folder + os.pathsep + path
