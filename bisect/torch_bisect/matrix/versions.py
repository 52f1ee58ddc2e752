"""Versions as people type them become builds."""

import re
from collections.abc import Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from torch_bisect.catalog.builds import Build
from torch_bisect.errors import BadInputError


def parse_version(text: str) -> Version | None:
    try:
        return Version(text.strip().lower().removeprefix("torch").removeprefix("=="))
    except InvalidVersion:
        return None


def parse_cuda(text: str) -> str:
    """'11.8', '11.8.0' and 'cu118' are all '11.8'."""
    word = text.strip().lower()
    found = re.fullmatch(r"(\d+)\.(\d)(?:\.\d+)?", word) or re.fullmatch(r"cu(\d+)(\d)", word)
    if not found:
        raise BadInputError(f"'{text}' is not a CUDA version. Write it as 11.8 or cu118.")
    return f"{found[1]}.{found[2]}"


def named_by(wanted: Version, versions: Sequence[Version]) -> Version | None:
    """The release that a version stands for: 2.1.0 is itself, and 2.1 its last patch."""
    if len(wanted.release) == 2:
        return max((v for v in versions if v.release[:2] == wanted.release), default=None)
    return next((v for v in versions if Version(v.public) == Version(wanted.public)), None)


def neighbours(wanted: Version, versions: Sequence[Version]) -> str:
    """A sentence that offers the releases on either side of one that does not exist."""
    below = max((v for v in versions if v < wanted), default=None)
    above = min((v for v in versions if v > wanted), default=None)
    return f"Nearest: {' and '.join(str(v) for v in (below, above) if v)}."


def one_build(text: str, builds: Sequence[Build]) -> Build:
    versions = [build.version for build in builds]
    wanted = parse_version(text)
    if wanted is None or len(wanted.release) < 2:
        raise BadInputError(
            f"'{text}' is not a torch version. Give one from {versions[0]} to {versions[-1]}."
        )
    found = named_by(wanted, versions)
    if found is None:
        raise BadInputError(
            f"The index has no torch {text} for this platform. {neighbours(wanted, versions)}"
        )
    build = builds[versions.index(found)]
    if wanted.local and build.cuda and wanted.local != f"cu{build.cuda.replace('.', '')}":
        raise BadInputError(
            f"torch {text} is not on PyPI, whose {found} is built with CUDA {build.cuda}. Give "
            f"{found} for that build, or list your own install in a matrix, as an interpreter."
        )
    return build


def select_builds(text: str, builds: Sequence[Build]) -> list[Build]:
    """One version, a series ('2.x', '2.1.*') or a specifier ('>=1.13,<2.3')."""
    word = text.strip()
    if series := re.fullmatch(r"v?(\d+(?:\.\d+)?)\.[x*]", word, re.IGNORECASE):
        word = f"=={series[1]}.*"
    elif not word.startswith(tuple("<>=!~")):
        return [one_build(word, builds)]
    try:
        specifier = SpecifierSet(word)
    except InvalidSpecifier:
        raise BadInputError(f"'{text}' is not a version specifier like '>=1.13,<2.3'.") from None
    selected = [build for build in builds if build.version in specifier]
    if not selected:
        raise BadInputError(
            f"No torch release matches '{text}'. "
            f"Releases run from {builds[0].version} to {builds[-1].version}."
        )
    return selected
