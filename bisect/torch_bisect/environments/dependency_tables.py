"""The requirements in a pyproject.toml, standard or Poetry's, and in a script's block."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from torch_bisect.environments.requirements import Needs, parse_requirement
from torch_bisect.errors import BadInputError


def needs_of_project(content: dict[str, Any], path: Path, extras: Sequence[str]) -> Needs | None:
    try:
        table = dict(content.get("project", {}))
        poetry = content.get("tool", {}).get("poetry", {}).get("dependencies", {})
        if not table and not poetry:
            return None
        if "dependencies" not in table:
            wanted = {name: _from_poetry(value) for name, value in poetry.items()}
            table.setdefault("requires-python", wanted.pop("python", None))
            table["dependencies"] = [name + one for name, one in wanted.items() if one is not None]
        return needs_in_table(table, path, extras)
    except (AttributeError, TypeError, ValueError):
        raise BadInputError(f"{path}: its dependencies are not laid out as a project's.") from None


def needs_in_table(table: dict[str, Any], path: Path, extras: Sequence[str]) -> Needs:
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
    return Needs(tuple(requirement_in(text, path) for text in listed), python=specifier)


def _from_poetry(value: Any) -> str | None:
    """What follows the package's name in a requirement. None for one that is optional."""
    if isinstance(value, list):
        return ""
    table = value if isinstance(value, dict) else {"version": value}
    if table.get("optional"):
        return None
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    version = table.get("version", "*").replace(" ", "")
    if found := re.fullmatch(r"(\^|~)(\d+(?:\.\d+)*)", version):
        parts = [int(part) for part in found[2].split(".")]
        first = next((n for n, part in enumerate(parts) if part), len(parts) - 1)
        place = first if found[1] == "^" else min(1, len(parts) - 1)
        return f"{extras}>={found[2]},<{'.'.join(map(str, [*parts[:place], parts[place] + 1]))}"
    return extras + ("" if version == "*" else re.sub(r"^(?=\d)", "==", version))


def requirement_in(text: str, path: Path) -> str:
    try:
        return parse_requirement(text, path.parent)
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from None
