"""Files that the user keeps to themselves. No journal, report or export has their content."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

# What a journal keeps of one, and so what a report shows in its place.
LEFT_OUT = "# Left out, because only its owner may read this file, or git ignores it.\n"
_GIT_FAILED = 128


def private_among(paths: Iterable[Path], project: Path) -> set[Path]:
    """Those that only their owner may read, and those that git ignores."""
    private = set()
    by_folder: dict[Path, list[Path]] = {}
    for path in filter(os.path.exists, paths):
        # The project's own folder is often its owner's alone, which says nothing of one file.
        folders = [folder for folder in path.parents if project in folder.parents]
        if any(map(_is_for_its_owner, (path, *folders))):
            private.add(path)
        else:
            by_folder.setdefault(path.parent, []).append(path)
    # One folder at a time, as each may belong to another repository.
    for folder, some in by_folder.items():
        ignored = _ignored(folder, [path.name for path in some], project)
        private.update(path for path in some if path.name in ignored)
    return private


def _is_for_its_owner(path: Path) -> bool:
    return not path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)


def _ignored(folder: Path, names: list[str], project: Path) -> set[str]:
    asked = b"\0".join(os.fsencode(f"./{name}") for name in names)
    question = ("check-ignore", "--stdin", "-z")
    try:
        answer = _git(folder, question, asked)
        if answer.returncode == _GIT_FAILED:
            # There is no repository, or git does not trust its owner. A .gitignore still counts.
            top = project if folder.is_relative_to(project) else folder
            with tempfile.TemporaryDirectory() as empty:
                _git(Path(empty), ("init", "--bare", "--template="))
                answer = _git(
                    folder, (f"--git-dir={empty}", f"--work-tree={top}", *question), asked
                )
    except FileNotFoundError:  # git is not installed.
        return set()
    return {os.fsdecode(name).removeprefix("./") for name in answer.stdout.split(b"\0")}


def _git(
    folder: Path, arguments: Iterable[str], given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    # Inside a hook of git's, these would point at the hook's repository.
    hidden = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    command = ["git", "-c", "core.fsmonitor=", *arguments]
    return subprocess.run(command, cwd=folder, env=variables, input=given, capture_output=True)
