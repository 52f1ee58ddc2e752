"""The base image, and the images that a matrix names."""

import hashlib

from docker import DockerClient
from docker.errors import APIError, BuildError, ImageNotFound
from docker.models.images import Image

from torch_bisect.backends.variables import proxies
from torch_bisect.errors import MachineError
from torch_bisect.progress import Progress
from torch_bisect.resources import shipped


def base_image(client: DockerClient, progress: Progress) -> Image:
    """Its tag follows the Dockerfile's content; scripts/test-engine.sh makes the same tag."""
    folder = shipped("images")
    digest = hashlib.sha256((folder / "Dockerfile").read_bytes()).hexdigest()
    tag = f"torch-bisect-base:{digest[:12]}"
    try:
        return client.images.get(tag)
    except ImageNotFound:
        progress.doing("Building the base image, once")
    try:
        return client.images.build(
            path=str(folder),
            tag=tag,
            network_mode="host",
            buildargs=proxies(),
            rm=True,
            forcerm=True,
        )[0]
    except (BuildError, APIError) as error:
        raise MachineError(f"the base image did not build: {error}") from None


def named_image(client: DockerClient, name: str, progress: Progress) -> Image:
    try:
        return client.images.get(name)
    except ImageNotFound:
        progress.doing(f"Pulling {name}")
    return client.images.pull(name)
