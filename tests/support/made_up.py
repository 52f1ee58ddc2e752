"""Secrets for tests. They are put together at run time, so that no scanner takes them for real."""

import hashlib
from pathlib import Path


def made_up(seed, length=20):
    return "q7" + hashlib.sha512(seed.encode()).hexdigest()[: length - 2]


def everything_in(*folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return "\n".join(path.read_bytes().decode(errors="replace") for path in files)
