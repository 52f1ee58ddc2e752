"""The packages that a repro needs, from wherever the user has written them down."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch_bisect.environments.addresses import UnusableSourceError
from torch_bisect.environments.declared import (
    read_declared,
    read_inline,
    read_lines,
    with_sources_of_project,
    without_own_projects,
)
from torch_bisect.environments.requirements import Needs, name_of, read_requirement
from torch_bisect.errors import BadInputError
from torch_bisect.matrix.package_sources import PackageSources
from torch_bisect.paths import expand_home
from torch_bisect.repros.imports import imported_by
from torch_bisect.repros.repro import Repro

# These are added when they are imported, in the version that goes with each cell's torch.
ADDED_IF_IMPORTED = {"torchvision": "torchvision", "torchaudio": "torchaudio", "IPython": "ipython"}


def given_needs(packages: Sequence[str], files: Sequence[Path]) -> Needs:
    """From --with and -r."""
    needs = Needs(tuple(read_requirement(text, Path()) for text in packages))
    in_files = sum((read_declared(expand_home(path)) for path in files), Needs())
    return _over(needs, without_own_projects(in_files))


def find_needs(
    repro: Repro, packages: Sequence[str], files: Sequence[Path], discover: bool
) -> Needs:
    needs = given_needs(packages, files)
    if discover and repro.kind != "snippet":
        try:
            needs = _over(needs, _discovered(repro, beside_it=not files))
            for folder in dict.fromkeys([*repro.project, Path.cwd()]):
                if not _is_ours(project := folder / "pyproject.toml"):
                    needs = with_sources_of_project(needs, project)
        except UnusableSourceError:
            raise  # To leave the file unread would be no cure.
        except BadInputError as error:
            raise BadInputError(f"{error} --no-discover leaves it unread.") from None
    surely = imported_by(repro, surely=True)
    own = [name for name in repro.packages if name in ("pytest", "ipython")]
    own += [
        package
        for module, package in ADDED_IF_IMPORTED.items()
        if module in surely or (module != "IPython" and module in imported_by(repro, surely=False))
    ]
    return _over(needs, Needs(tuple(dict.fromkeys(own))))


def sources_declared_here() -> PackageSources:
    """Those of the project in the current folder, for a command that has no repro."""
    listed, project = Path("requirements.txt"), Path("pyproject.toml")
    needs = read_declared(listed) if listed.is_file() else Needs()
    return (needs if _is_ours(project) else with_sources_of_project(needs, project)).sources


def with_projects(variables: dict[str, str], needs: Needs) -> dict[str, str]:
    """So that a project is imported from where it lies, as if installed with `pip install -e`."""
    folders = [
        *filter(None, [variables.get("PYTHONPATH")]),
        *map(str, dict.fromkeys(needs.folders)),
    ]
    return variables | {"PYTHONPATH": os.pathsep.join(folders)} if folders else variables


def _discovered(repro: Repro, beside_it: bool) -> Needs:
    """What a script says of itself stands alone. A notebook's installs add to its project's."""
    source = repro.sources().get(repro.path, b"").decode("utf-8-sig", errors="replace")
    if inline := read_inline(source, repro.path):
        return _announced(inline, f"the top of {repro.path.name}")
    needs = Needs()
    if repro.kind == "notebook":
        lines = [line for line in repro.packages if line != "ipython"]
        needs = _announced(read_lines(lines, repro.path), f"{repro.path.name}'s pip lines")
    for folder in dict.fromkeys([*repro.project] if beside_it else []):
        for path in filter(Path.is_file, (folder / "requirements.txt", folder / "pyproject.toml")):
            if not _is_ours(path) and (found := read_declared(path)) != Needs():
                return without_own_projects(_over(needs, _announced(found, str(_short(path)))))
    return needs


def _is_ours(path: Path) -> bool:
    """`make bisect` runs in a clone, whose own packages are not the repro's."""
    return path.is_file() and bool(re.search(rb'(?m)^name = "torch-bisect"', path.read_bytes()))


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _announced(needs: Needs, source: str) -> Needs:
    names = list(dict.fromkeys(map(name_of, needs.packages)))
    some = ", ".join(names[:8]) + f" and {len(names) - 8} more" * (len(names) > 8)
    note = f"Packages from {source}: {some}. --no-discover leaves them out."
    return Needs(notes=(note,) * bool(names)) + needs


def _over(first: Needs, second: Needs) -> Needs:
    """Where both name a package, the first has its way."""
    named = set(map(name_of, first.packages))
    rest = tuple(one for one in second.packages if name_of(one) not in named)
    return first + replace(second, packages=rest)
