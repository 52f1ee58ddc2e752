"""Sizes on disk, and as people write them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from torch_bisect.errors import BadInputError


def parse_size(text: str, source: str) -> int:
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?|b)\s*|\s*0\s*", text.lower())
    if not found:
        raise BadInputError(f"{source} is '{text}', which is not a size. Write it like 30GB.")
    power = "kmgt".index(found[2]) + 1 if found[2] else 0
    return int(float(found[1] or 0) * (1024 if found[3] else 1000) ** power)


def show_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def files_under(folder: Path) -> Iterator[os.stat_result]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                yield os.lstat(os.path.join(parent, name))


def size_of(folder: Path) -> int:
    """A file with several hard links counts once."""
    return sum({file.st_ino: file.st_size for file in files_under(folder)}.values())
