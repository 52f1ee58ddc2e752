"""The torch releases that the package index has for this machine."""

import os
import platform
import re
import sys
from collections import defaultdict
from datetime import datetime
from urllib.parse import urlsplit

import requests
from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, ProjectPage, PyPISimple
from requests.adapters import HTTPAdapter, Retry

from torch_bisect.catalog.builds import Build, measured_on_linux_x86_64
from torch_bisect.errors import MachineError

_FIRST_RELEASE = Version("1.0.0")
_OLDEST_PYTHON_MINOR = 7  # Every 1.x has a wheel for 3.7, and uv drives nothing older.


def index_url() -> str:
    names = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
    return next(filter(None, map(os.environ.get, names)), PYPI_SIMPLE_ENDPOINT)


def list_builds() -> list[Build]:
    """Oldest first."""
    platforms = set(tags.platform_tags())
    uploads: dict[Version, dict[str, datetime | None]] = defaultdict(dict)
    for package in _torch_page().packages:
        try:
            _, version, _, wheel_tags = parse_wheel_filename(package.filename)
        except InvalidWheelFilename:
            continue
        if package.is_yanked or version.is_prerelease or version.local or version < _FIRST_RELEASE:
            continue
        for python in filter(None, (_python(t) for t in wheel_tags if t.platform in platforms)):
            # A wheel can be uploaded again with a build number, and then the later one is used.
            times = filter(None, (uploads[version].get(python), package.upload_time))
            uploads[version][python] = max(times, default=None)
    if not uploads:
        raise MachineError(f"The index has no torch wheel for {sys.platform} {platform.machine()}.")
    is_measured = (sys.platform, platform.machine()) == ("linux", "x86_64")
    measured = measured_on_linux_x86_64() if is_measured else {}
    return [
        Build(
            version,
            dict(sorted(pythons.items(), key=lambda p: Version(p[0]))),
            measured.get(version),
        )
        for version, pythons in sorted(uploads.items())
    ]


def _python(tag: tags.Tag) -> str | None:
    found = re.fullmatch(r"cp3(\d+)", tag.interpreter)
    if not found or int(found[1]) < _OLDEST_PYTHON_MINOR or tag.abi.endswith("t"):
        return None
    return f"3.{found[1]}"


def _torch_page() -> ProjectPage:
    url = index_url()
    retries = Retry(total=3, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504))
    try:
        with PyPISimple(url) as client:
            for scheme in ("http://", "https://"):
                client.s.mount(scheme, HTTPAdapter(max_retries=retries))
            return client.get_project_page("torch", timeout=30)
    except (requests.RequestException, NoSuchProjectError, ValueError) as error:
        # The error's own text may hold the index's password.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"status {status}" if status else type(error).__name__
        raise MachineError(
            f"Could not list torch's releases at {urlsplit(url).hostname} ({cause}). Check the "
            "network, or name another index in UV_DEFAULT_INDEX or PIP_INDEX_URL."
        ) from None
