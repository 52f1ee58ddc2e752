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
    """A file with several hard links comes once."""
    waiting, seen = [str(folder)], set()
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    elif entry.inode() not in seen:
                        seen.add(entry.inode())
                        yield os.lstat(entry.path)


def size_of(folder: Path) -> int:
    return sum(file.st_size for file in files_under(folder))
