"""The user's extra packages, from --with, -r and a matrix."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from torch_bisect.errors import BadInputError

# Each build decides these, so a frozen version of one would rule out every other build.
_COMES_WITH_TORCH = re.compile(r"torch|triton|nvidia-(cu|nccl|nv(jit|tx|shmem)).*")
_FOLLOWS_TORCH = ("torchaudio", "torchdata", "torchtext", "torchvision")


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def read_requirement(text: str, folder: Path) -> str:
    """One requirement from --with or a matrix. A wheel's path is relative to `folder`."""
    requirement = _parse(text, folder)
    if name_of(requirement) == "torch":
        raise BadInputError(f"'{text}' cannot be added: each cell has its own torch.")
    return requirement


def read_requirements_file(path: Path) -> tuple[list[str], list[str]]:
    """The requirements, and notes on the lines that were set aside."""
    kept, aside = [], []
    for file, line in _lines(path, ()):
        if re.match(r"(-i|-f|--(extra-)?index-url|--find-links|--trusted-host|--pre)\b", line):
            aside.append(re.split(r"[\s=]", line)[0])  # The address may hold a password.
            continue
        try:
            requirement = _parse(re.sub(r"\s+--hash[= ]\S+", "", line), file.parent)
        except BadInputError as error:
            raise BadInputError(f"{file}: {error}") from None
        name = name_of(requirement)
        if _COMES_WITH_TORCH.fullmatch(name):
            aside.append(requirement)
        elif name in _FOLLOWS_TORCH and requirement != name:
            aside.append(f"the version in {requirement}")
            kept.append(name)
        else:
            kept.append(requirement)
    note = f"Set aside from {path.name}, as each cell decides them: {', '.join(aside)}."
    return kept, [note] if aside else []


def _lines(path: Path, parents: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    if path.resolve() in parents:
        raise BadInputError(f"{path} includes itself.")
    try:
        data = path.read_bytes()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise BadInputError(f"{path} is not text in UTF-8 or UTF-16.") from None
    for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line):
            yield from _lines(path.parent / included[1], (*parents, path.resolve()))
        elif line:
            yield path, line


def _parse(text: str, folder: Path) -> str:
    if text.endswith(".whl") and "://" not in text:
        wheel = (folder / Path(text).expanduser()).resolve()
        try:
            name = parse_wheel_filename(wheel.name)[0]
            # The hash makes a rebuilt wheel a different requirement.
            return (
                f"{name} @ {wheel.as_uri()}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}"
            )
        except OSError as error:
            raise BadInputError(f"Cannot read {wheel}: {error.strerror}.") from None
        except InvalidWheelFilename:
            raise BadInputError(f"'{wheel.name}' is not a wheel's file name.") from None
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        raise BadInputError(
            f"'{text}' is not a requirement. Write 'name', 'name==1.2', 'name @ URL' or a wheel's "
            "path; for a project's folder, build its wheel first."
        ) from None
