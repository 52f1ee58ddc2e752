"""How the user's uv and pip reach an index. What they are told to install is no concern here."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import platformdirs

from torch_bisect.catalog.install_lines import TORCH_INDEX
from torch_bisect.errors import BadInputError
from torch_bisect.texts import read_file

if sys.version_info >= (3, 11):
    import tomllib as tomllib
else:
    import tomli as tomllib


@dataclass(frozen=True)
class Settings:
    index: str | None  # In place of PyPI.
    uv_extras: tuple[str, ...]  # The first that has a package is the only one asked for it.
    pip_extras: tuple[str, ...]  # These are pooled with the index.
    proxy: str | None  # Only one that no standard variable names.
    certificates: str | None
    insecure_hosts: tuple[str, ...]


def read_settings() -> Settings:
    """A variable comes before a file, and uv before pip."""
    get, pip, uv = os.environ.get, _pip_settings(), _uv_settings()
    try:
        listed = [one for one in uv.get("index", ()) if not one.get("explicit")]
        defaults = [_address(one) for one in listed if one.get("default")]
        extras = [_address(one) for one in listed if not one.get("default")]
        extras += uv.get("extra-index-url", ())
        insecure = [*uv.get("allow-insecure-host", ()), *pip.get("trusted-host", "").split()]
        indexes = [
            *map(get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")),
            *_not_torchs([*defaults, uv.get("index-url", ""), pip.get("index-url", "")]),
        ]
        has_proxy = any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ)
        return Settings(
            index=next(filter(None, indexes), None),
            uv_extras=_not_torchs(extras),
            pip_extras=_not_torchs(pip.get("extra-index-url", "").split()),
            proxy=None if has_proxy else uv.get("https-proxy") or pip.get("proxy"),
            certificates=get("SSL_CERT_FILE") or pip.get("cert") or get("REQUESTS_CA_BUNDLE"),
            insecure_hosts=(*get("UV_INSECURE_HOST", "").split(), *insecure),
        )
    except (AttributeError, KeyError, TypeError):
        raise BadInputError("The indexes in uv's settings are not laid out as uv's.") from None


def _not_torchs(addresses: list[str]) -> tuple[str, ...]:
    """Each cell says for itself where its torch is from."""
    return tuple(one for one in addresses if one and not one.startswith(TORCH_INDEX))


def _address(index: dict[str, Any]) -> str:
    prefix = f"UV_INDEX_{re.sub(r'[^A-Za-z0-9]', '_', index.get('name', '')).upper()}"
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    return str(index["url"]).replace("://", f"://{login}", 1)


def _pip_settings() -> dict[str, str]:
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    files = [*_usual_places("pip", name), Path("~/.pip", name).expanduser()]
    files += [Path(os.environ[key], name) for key in ("VIRTUAL_ENV",) if key in os.environ]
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
    for key in ("cert", "extra-index-url", "proxy", "trusted-host"):
        found[key] = os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or found.get(key, "")
    return found


def _uv_settings() -> dict[str, Any]:
    files = [Path("/etc/uv/uv.toml"), *_usual_places("uv", "uv.toml"), Path("uv.toml")]
    if named := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(named)]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes"):
        files = []
    found: dict[str, Any] = {}
    for path in filter(os.path.isfile, files):
        try:
            table = tomllib.loads(read_file(path, 1))
            indexes = [*table.get("index", ()), *found.get("index", ())]
            found |= table | table.get("pip", {}) | {"index": indexes}
        except (tomllib.TOMLDecodeError, TypeError, RecursionError):
            raise BadInputError(f"{path} cannot be read as uv's settings.") from None
    return found


def _usual_places(program: str, name: str) -> Iterator[Path]:
    """The last has its way."""
    yield platformdirs.site_config_path(program, appauthor=False) / name
    yield platformdirs.user_config_path(program, appauthor=False, roaming=True) / name
