"""The repro as an export runs it: its command, its variables and the files that it needs."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch_bisect.backends.copies import sort_files
from torch_bisect.backends.files import within
from torch_bisect.repros.places import strings_in
from torch_bisect.resources import INCELL
from torch_bisect.runs.records import Invocation

_OF_A_PROJECT = (".cfg", ".cpp", ".cu", ".h", ".ini", ".py", ".toml", ".yaml", ".yml")
_MARKS = ("pyproject.toml", "requirements.txt", "setup.py")
_AS_IN_A_TRIAL = {"MPLBACKEND": "Agg", "PYTHONFAULTHANDLER": "1", "PYTHONUNBUFFERED": "1"}


@dataclass(frozen=True)
class Portable:
    top: Path  # The folder that holds the repro and the folder that it runs in.
    cwd: Path
    was: Invocation

    @classmethod
    def of(cls, was: Invocation) -> "Portable":
        project, cwd = Path(was.project), Path(was.cwd)
        if project.is_relative_to(cwd):
            return cls(cwd, cwd, was)
        return cls(project, cwd if cwd.is_relative_to(project) else project, was)

    def words(self, helpers: str) -> list[str]:
        """`helpers` is the folder that `write_helpers` wrote to."""
        was = self.was
        if was.kind in ("notebook", "snippet"):
            runner = [f"{helpers}/run_notebook.py"] * (was.kind == "notebook")
            return ["python", *runner, f"{helpers}/repro.py", *map(self.moved, was.words[1:])]
        words = list(map(self.moved, was.words))
        if was.kind == "script":
            words[1] = re.sub("^-", "./-", os.path.relpath(was.path, self.cwd))
        return words

    @property
    def variables(self) -> dict[str, str]:
        """Without secrets, and without the choice of one of this host's GPUs."""
        kept = {k: v for k, v in self.was.variables.items() if v is not None}
        if kept.get("CUDA_VISIBLE_DEVICES"):
            del kept["CUDA_VISIBLE_DEVICES"]
        return _AS_IN_A_TRIAL | {name: self.moved(value) for name, value in kept.items()}

    def write_helpers(self, folder: Path) -> None:
        if self.was.kind in ("notebook", "snippet"):
            code = self.was.sources.get(self.was.path, "")
            (folder / "repro.py").write_text(code, encoding="utf-8")
        if self.was.kind == "notebook":
            shutil.copy(INCELL / "run_notebook.py", folder)

    def copy_to(self, folder: Path, is_export: Callable[[Path], bool]) -> list[str]:
        """Its code and what that names, and not all that lies beside it. Returns notes."""
        sources = {Path(path): text for path, text in self.was.sources.items()}
        texts = {*strings_in({p: t.encode() for p, t in sources.items()}), *self.was.words}
        texts |= {word.partition("=")[2] for word in self.was.words}
        starts = {re.split(r"[*{%\n\0]|::", text)[0] for text in texts} - {""}
        bases = (self.cwd, Path(self.was.path).parent, Path(self.was.project))
        named = {Path(os.path.normpath(base / start)) for base in bases for start in starts}
        named = {path for path in named if os.path.exists(path) and self.top in path.parents}
        named -= {*bases, *self.cwd.parents}
        project = Path(self.was.project)
        is_project = any((project / mark).is_file() for mark in _MARKS)
        left_out = []
        for path, small in sort_files(self.top, [*named, *sources]):
            inside = path.relative_to(self.top)
            is_code = is_project and path.suffix in _OF_A_PROJECT and project in path.parents
            hidden = any(part.startswith(".") for part in inside.parts)
            if hidden or any(map(is_export, path.parents)) or not (is_code or within(path, named)):
                continue
            if not small or (path.is_symlink() and not path.is_file()):
                left_out.append(str(inside))
            elif path.is_dir():
                (folder / inside).mkdir(parents=True, exist_ok=True)
            else:
                (folder / inside).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder / inside)
        (folder / self.cwd.relative_to(self.top)).mkdir(parents=True, exist_ok=True)
        for path, text in sources.items():  # As they were in the run, whatever became of them.
            is_derived = str(path) == self.was.path and self.was.kind in ("notebook", "snippet")
            if path.is_relative_to(self.top) and not is_derived and path.suffix != ".txt":
                place = folder / path.relative_to(self.top)
                place.parent.mkdir(parents=True, exist_ok=True)
                if "\ufffd" in text and path.is_file():  # It is not in UTF-8.
                    shutil.copy(path, place)
                else:
                    place.write_bytes(text.encode())
        outside = [path for path in self.was.shared if not within(Path(path), [self.top])]
        return [
            f"{why}, so mount it with -v if the repro needs it: {', '.join(paths[:5])}."
            for why, paths in (("Too large to include", left_out), ("Outside the project", outside))
            if paths
        ]

    def moved(self, text: str) -> str:
        """With each whole path that is in the project made relative."""
        parts = re.split(f"([={os.pathsep}])", text)
        own = (
            os.path.relpath(p, self.cwd) if Path(p).is_relative_to(self.top) else p for p in parts
        )
        return "".join(own)
