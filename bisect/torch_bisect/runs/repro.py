"""The user's script, and the modules of theirs that it imports."""

import ast
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from torch_bisect.errors import BadInputError, nearest
from torch_bisect.resources import INCELL, LAUNCHER
from torch_bisect.symptoms.statements import nodes_of, statement_start

# A store or a venv can sit inside the user's folder, and so does the scratch of a trial.
_NOT_THEIRS = re.compile(r"/(site-packages|dist-packages|lib/python\d[\d.]*|\.torch-bisect)/")
_OURS = (LAUNCHER, INCELL / "meter.py", INCELL / "switch" / "sitecustomize.py")


class Repro:
    def __init__(self, given: Path) -> None:
        self.path = Path(os.path.expanduser(given)).resolve()
        self.folder = self.path.parent
        if self.path.is_dir():
            raise BadInputError(f"The repro {given} is a folder. Name the script in it.")
        if not self.path.is_file():
            scripts = [str(given.with_name(p.name)) for p in sorted(self.folder.glob("*.py"))]
            raise BadInputError(f"The repro {given} does not exist. {nearest(str(given), scripts)}")
        if not os.access(self.path, os.R_OK):
            raise BadInputError(f"The repro {given} cannot be read: permission denied.")
        if self.path.suffix in (".ipynb", ".json", ".md", ".sh", ".toml", ".txt", ".yaml", ".yml"):
            raise BadInputError(
                f"The repro must be a Python script, not a {self.path.suffix} file."
            )
        for name in ("torch.py", "torch/__init__.py"):
            if (self.folder / name).exists():
                raise BadInputError(
                    f"{self.folder / name} would be imported instead of each cell's torch. "
                    "Rename it, or move the repro."
                )

    def digest(self) -> str:
        """Changes when the script, or a module of the user's that it imports, is edited."""
        return hashlib.sha256(repr(sorted(self.sources().items())).encode()).hexdigest()

    def sources(self) -> dict[Path, bytes]:
        sources: dict[Path, bytes] = {}
        waiting = [self.path]
        while waiting:
            path = waiting.pop()
            if path not in sources:
                with suppress(OSError):
                    sources[path] = path.read_bytes()
                    waiting += self._imported_by(path, sources[path])
        return sources

    def locate(self, file: str, line: int) -> str | None:
        """'name.py:12' for a traceback's frame in the user's own code."""
        path = Path(file)
        top = next((top for top in (self.folder, Path.cwd()) if path.is_relative_to(top)), None)
        if (
            top is None
            or path in _OURS
            or _NOT_THEIRS.search(f"/{path.relative_to(top).as_posix()}")
        ):
            return None
        try:
            return f"{path.relative_to(top).as_posix()}:{statement_start(path.read_bytes(), line)}"
        except OSError:
            return None

    def _imported_by(self, path: Path, source: bytes) -> Iterator[Path]:
        # Scripts in a subfolder often put the current folder on sys.path.
        roots = [self.folder, Path.cwd()]
        for node in nodes_of(source):
            if isinstance(node, ast.Import):
                tops, names = roots, [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
                tops = [path.parents[node.level - 1]] if node.level else roots
                names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            else:
                continue
            for module, name in product(tops, names):
                for part in filter(None, name.split(".")):
                    module /= part
                    yield from (module.with_suffix(".py"), module / "__init__.py")
