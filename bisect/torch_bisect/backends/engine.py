"""The connection to a Docker or Podman engine, and its faults in our own words."""

import os
import re
import socket
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import docker
from docker import DockerClient
from docker.auth import AuthConfig
from docker.constants import DEFAULT_DOCKER_API_VERSION, DEFAULT_TIMEOUT_SECONDS
from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException

from torch_bisect.errors import MachineError, NoEngineError, UnseenFolderError


def connect(address: str | None = None, timeout: int = DEFAULT_TIMEOUT_SECONDS) -> DockerClient:
    """With no `address`, the engine is the one that the user's `docker` command would use."""

    def client(version: str) -> DockerClient:
        if address:
            return DockerClient(address, version=version, timeout=timeout)
        return docker.from_env(version=version, timeout=timeout)

    try:
        # The SDK leaves a socket open when it cannot connect, so the first try is our own.
        # A client that is told its version has not connected yet.
        with closing(client(DEFAULT_DOCKER_API_VERSION)) as unconnected:
            path = getattr(unconnected.api.adapters.get("http+docker://"), "socket_path", None)
        if path:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(path)
        connected = client("auto")
    except PermissionError:
        raise NoEngineError("you may not use the Docker engine's socket") from None
    except (DockerException, OSError):
        raise NoEngineError("no Docker engine answers") from None
    api: Any = connected.api
    api._auth_configs = _ReadableLogins(api._auth_configs)
    return connected


class _ReadableLogins(AuthConfig):
    """The user's logins, less those whose helper is missing or broken, as is common under WSL2.

    A public image needs none, and the registry of a private one will say that it does.
    """

    def _resolve_authconfig_credstore(self, registry: str | None, name: str) -> Any:
        with _ignoring_a_broken_helper():
            return super()._resolve_authconfig_credstore(registry, name)  # type: ignore[misc]

    def get_all_credentials(self) -> dict[str, Any]:
        with _ignoring_a_broken_helper():
            logins = super().get_all_credentials()  # type: ignore[no-untyped-call]
            return {name: login for name, login in logins.items() if login}
        return dict(self.auths)


@contextmanager
def _ignoring_a_broken_helper() -> Iterator[None]:
    with warnings.catch_warnings(), suppress(StoreError, DockerException, ValueError, KeyError):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        absent = re.search("bind source path does not exist: (.*)", str(error.explanation))
        if absent and os.path.exists(absent[1]):
            raise UnseenFolderError(absent[1]) from None
        raise MachineError(f"the container engine refused: {error.explanation}") from None
    except (DockerException, OSError) as error:
        raise MachineError(f"the container engine failed: {error}") from None
