"""How the user's uv and pip reach an index. What they are told to install is no concern here."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from torch_bisect.environments.credentials import put_back
from torch_bisect.environments.pip_options import indexes_at
from torch_bisect.environments.source_tables import read_uv_indexes
from torch_bisect.errors import BadInputError
from torch_bisect.matrix.package_sources import PackageSources
from torch_bisect.texts import read_file

if sys.version_info >= (3, 11):
    import tomllib as tomllib
else:
    import tomli as tomllib

_ACTIVE_ENVIRONMENTS = ("CONDA_PREFIX", "VIRTUAL_ENV")
_PIP_KEYS = (
    *("index-url", "extra-index-url", "find-links", "no-index", "constraint"),
    *("cert", "keyring-provider", "proxy", "trusted-host"),
)


@dataclass(frozen=True)
class Settings:
    index: str | None  # In place of PyPI, with its credentials.
    uv_sources: PackageSources
    pip_sources: PackageSources
    constraint_files: tuple[str, ...]  # They may name sources too.
    proxy: str | None  # Only one that no standard variable names.
    certificates: str | None
    insecure_hosts: tuple[str, ...]
    uses_keyring: bool


def read_settings() -> Settings:
    """A variable comes before a file, and uv before pip."""
    get, pip, uv_files = os.environ.get, _pip_settings(), _uv_files()
    try:
        uv: dict[str, Any] = {}
        for table in uv_files.values():
            uv = table | table.get("pip", {}) | uv
        in_files = [read_uv_indexes(table, path.parent) for path, table in uv_files.items()]
        in_variables = read_uv_indexes(_uv_variables(), Path())
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInputError("The indexes in uv's settings are not laid out as uv's.") from None
    uv_sources = sum((one.others for one in (in_variables, *in_files)), PackageSources())
    pips_index = indexes_at([pip["index-url"]], Path())
    defaults = [
        in_variables.default,
        *(pips_index if get("PIP_INDEX_URL") else ()),
        *(one.default for one in in_files),
        *pips_index,
    ]
    index = next(filter(None, defaults), None)
    # Where pip and uv have different indexes, the one that is not used for torch may be private.
    uvs_index = tuple(filter(None, (one.default for one in (in_variables, *in_files))))[:1]
    pip_sources = PackageSources(
        indexes=(
            *indexes_at(_places(pip["find-links"]), Path(), is_flat=True),
            *indexes_at(pip["extra-index-url"].split(), Path()),
            *(other for other in (*pips_index, *uvs_index) if other != index),
        ),
        replaces_public=_is_on(pip["no-index"]),
        flat_only=_is_on(pip["no-index"]),
    )
    has_proxy = any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ)
    keyrings = (get("UV_KEYRING_PROVIDER"), uv.get("keyring-provider"), pip["keyring-provider"])
    return Settings(
        index=put_back(index.address) if index else None,
        uv_sources=uv_sources,
        pip_sources=pip_sources,
        constraint_files=(*get("UV_CONSTRAINT", "").split(), *pip["constraint"].split()),
        proxy=None if has_proxy else uv.get("https-proxy") or pip["proxy"],
        certificates=get("SSL_CERT_FILE") or pip["cert"] or get("REQUESTS_CA_BUNDLE"),
        insecure_hosts=(*uv_sources.insecure_hosts, *pip["trusted-host"].split()),
        uses_keyring=any(provider not in (None, "", "disabled") for provider in keyrings),
    )


def _places(value: str) -> list[str]:
    """They are separated by spaces, but a single folder may have a space in its name."""
    return [value] if value.strip() and os.path.isdir(value) else value.split()


def _is_on(value: str) -> bool:
    return value.strip().lower() in ("1", "on", "t", "true", "y", "yes")


def _pip_settings() -> dict[str, str]:
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    files = [*_usual_places("pip", name), Path("~/.pip", name).expanduser()]
    files += [Path(os.environ[key], name) for key in _ACTIVE_ENVIRONMENTS if key in os.environ]
    named = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser()
    parser.optionxform = lambda key: key.lower().replace("_", "-")  # type: ignore[method-assign, assignment]
    for path in [] if named == os.devnull else [Path("/etc", name), *files, Path(named)]:
        try:
            parser.read_string(read_file(path, 1) if os.path.isfile(path) else "")
        except configparser.Error:  # Its text may hold a password.
            raise BadInputError(f"{path} cannot be read as pip's settings.") from None
    sections = filter(parser.has_section, ("global", "install"))
    found = {key: value for section in sections for key, value in parser.items(section)}
    return {
        key: os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or found.get(key, "")
        for key in _PIP_KEYS
    }


def _uv_variables() -> dict[str, Any]:
    """Laid out as uv.toml is."""
    get = os.environ.get

    def entry(text: str, is_default: bool) -> dict[str, Any]:
        name, address = re.findall(r"^(?:([\w.-]+)=)?(.*)", text)[0]
        return {"name": name, "url": address, "default": is_default}

    defaults = filter(None, map(get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL")))
    return {
        "index": [
            *(entry(text, is_default=True) for text in defaults),
            *(entry(text, is_default=False) for text in get("UV_INDEX", "").split()),
        ],
        "extra-index-url": get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": get("UV_FIND_LINKS", "").split(","),
        "allow-insecure-host": get("UV_INSECURE_HOST", "").split(),
    }


def _uv_files() -> dict[Path, dict[str, Any]]:
    """The first has its way."""
    files = [Path("/etc/uv/uv.toml"), *_usual_places("uv", "uv.toml"), Path("uv.toml")]
    if named := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(named)]
    elif _is_on(os.environ.get("UV_NO_CONFIG", "")):
        files = []
    tables = {}
    for path in filter(os.path.isfile, reversed(files)):
        try:
            tables[path] = tomllib.loads(read_file(path, 1))
        except (tomllib.TOMLDecodeError, RecursionError):
            raise BadInputError(f"{path} cannot be read as uv's settings.") from None
    return tables


def _usual_places(program: str, name: str) -> Iterator[Path]:
    """The last has its way."""
    yield platformdirs.site_config_path(program, appauthor=False) / name
    yield platformdirs.user_config_path(program, appauthor=False, roaming=True) / name
