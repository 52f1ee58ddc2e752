"""Packages as a project declares them: requirements files, pyproject.toml and PEP 723."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from torch_bisect.environments.requirements import Needs, fit_to_cells, parse_requirement
from torch_bisect.environments.settings import tomllib
from torch_bisect.errors import BadInputError
from torch_bisect.texts import read_file

_MEGABYTES = 5  # A file with hashes can pass one.
_MOST_FILES, _MOST_LINES = 100, 5000
_INLINE = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*|\r)?\n)+?)# ///\r?$")
# These say where packages come from, or how. An address may hold a password, so none is repeated.
_OPTION = re.compile(r"-[cif]|--(?!editable|requirement)[\w-]+")


def read_declared(path: Path) -> Needs:
    reader = _Reader()
    return fit_to_cells(reader.file(path, ()), path.name, reader.aside)


def read_lines(lines: Iterable[str], source: Path) -> Needs:
    """What a notebook installs. A line that cannot be read would not have stopped it."""
    reader, needs = _Reader(), Needs()
    for line in lines:
        try:
            needs += reader.line(line, source, ())
        except BadInputError:
            needs += Needs(notes=(f"Not installed, as it cannot be read: pip install {line}",))
    return fit_to_cells(needs, source.name, reader.aside)


def read_inline(source: str, path: Path) -> Needs | None:
    if (block := _INLINE.search(source)) is None:
        return None
    table = _toml(re.sub(r"(?m)^# ?", "", block[1]), f"The script block of {path}")
    return fit_to_cells(_from_table(table, path, ()), path.name)


class _Reader:
    def __init__(self) -> None:
        self.aside: list[str] = []
        self._files = 0

    def file(self, path: Path, parents: Sequence[Path], extras: Sequence[str] = ()) -> Needs:
        self._files += 1
        if path.resolve() in parents:
            raise BadInputError(f"{path} includes itself.")
        if self._files > _MOST_FILES:
            raise BadInputError(f"{path}: at most {_MOST_FILES} files may be included.")
        text = read_file(path, _MEGABYTES)
        if path.suffix.lower() == ".toml":
            needs = _project(_toml(text, str(path)), path, extras)
        else:
            lines = (re.sub(r"(^|\s)#.*", "", raw) for raw in text.replace("\\\n", " ").split("\n"))
            wanted = list(filter(None, map(str.strip, lines)))
            if len(wanted) > _MOST_LINES:
                raise BadInputError(f"{path} is too large: {_MOST_LINES} requirements at most.")
            inside = (*parents, path.resolve())
            needs = sum((self.line(line, path, inside) for line in wanted), Needs())
        return needs if needs == Needs() else Needs(files=(path,)) + needs

    def line(self, line: str, path: Path, parents: Sequence[Path]) -> Needs:
        if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line):
            return self.file(path.parent / included[1], parents)
        if option := _OPTION.match(line):
            self.aside.append(option[0])
            return Needs()
        line = re.sub(r"^(-e|--editable)[\s=]*|\s+--hash[= ]\S+", "", line)
        local = re.fullmatch(r"(?:file:)?(\.[^\[]*|/[^\[]*)(?:\[(.*)\])?", line)
        if local and os.path.isdir(folder := (path.parent / local[1]).resolve()):
            project, extras = folder / "pyproject.toml", re.findall(r"[\w.-]+", local[2] or "")
            own = self.file(project, parents, extras) if project.is_file() else Needs()
            return replace(own, folders=_importable(folder))
        # conda's `pip freeze` names the folders in which its packages were built.
        built = re.fullmatch(r"([\w.-]+) @ file://(\S+)", line)
        if built and not os.path.exists(built[2].partition("#")[0]):
            line = built[1]
        return Needs((_requirement(line, path),))


def _project(content: dict[str, Any], path: Path, extras: Sequence[str]) -> Needs:
    try:
        table = dict(content.get("project", {}))
        poetry = content.get("tool", {}).get("poetry", {}).get("dependencies", {})
        if not table and not poetry:
            return Needs()
        if "dependencies" not in table:
            wanted = {name: _from_poetry(value) for name, value in poetry.items()}
            table.setdefault("requires-python", wanted.pop("python", None))
            table["dependencies"] = [name + one for name, one in wanted.items() if one is not None]
        return replace(_from_table(table, path, extras), folders=_importable(path.parent.resolve()))
    except (AttributeError, TypeError, ValueError):
        raise BadInputError(f"{path}: its dependencies are not laid out as a project's.") from None


def _from_table(table: dict[str, Any], path: Path, extras: Sequence[str]) -> Needs:
    listed, python = table.get("dependencies", []), table.get("requires-python")
    if not isinstance(listed, list) or not all(isinstance(text, str) for text in listed):
        raise BadInputError(f"{path}: 'dependencies' must be a list of requirements.")
    listed += [
        text for extra in extras for text in table.get("optional-dependencies", {}).get(extra, ())
    ]
    try:
        specifier = str(SpecifierSet(str(python))) if python else None
    except InvalidSpecifier:
        raise BadInputError(f"{path}: '{python}' is not a range of Pythons like '>=3.9'.") from None
    return Needs(tuple(_requirement(text, path) for text in listed), python=specifier)


def _from_poetry(value: Any) -> str | None:
    """What follows the package's name in a requirement. None for one that is optional."""
    if isinstance(value, list):
        return ""
    table = value if isinstance(value, dict) else {"version": value}
    if table.get("optional") or "path" in table:
        return None
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    if "git" in table:
        revision = table.get("rev") or table.get("tag") or table.get("branch")
        return f"{extras} @ git+{table['git']}{f'@{revision}' if revision else ''}"
    version = table.get("version", "*").replace(" ", "")
    if found := re.fullmatch(r"(\^|~)(\d+(?:\.\d+)*)", version):
        parts = [int(part) for part in found[2].split(".")]
        first = next((n for n, part in enumerate(parts) if part), len(parts) - 1)
        place = first if found[1] == "^" else min(1, len(parts) - 1)
        return f"{extras}>={found[2]},<{'.'.join(map(str, [*parts[:place], parts[place] + 1]))}"
    return extras + ("" if version == "*" else re.sub(r"^(?=\d)", "==", version))


def _importable(project: Path) -> tuple[Path, ...]:
    return tuple(folder for folder in (project / "src", project) if folder.is_dir())


def _requirement(text: str, path: Path) -> str:
    try:
        return parse_requirement(text, path.parent)
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from None


def _toml(text: str, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{where} is not valid TOML: {error}.") from None
    except RecursionError:
        raise BadInputError(f"{where} is nested too deeply.") from None
