"""A local index in the place of PyPI, with wheels that hold a few lines of Python each."""

import hashlib
import sys
import zipfile

PYTHON = "{}.{}".format(*sys.version_info)
# What the probe asks of a torch. Its cuDNN is that of the wheel beside it, as with the real one.
_TORCH = """
from importlib.metadata import version as installed
from types import SimpleNamespace as Names

def _cudnn():
    major, minor, patch = map(int, installed("nvidia-cudnn-cu12").split(".")[:3])
    return major * 10000 + minor * 100 + patch

__version__ = {release!r}
version = Names(cuda={cuda!r}, git_version=None)
backends = Names(cudnn=Names(version=_cudnn))
cuda = Names(is_available=lambda: True)
"""


def add_wheel(root, name, version, files=None, requires=(), tag="py3-none-any"):
    folder, stem = root / "simple" / name, f"{name.replace('-', '_')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    files = (files or {}) | {
        f"{stem}.dist-info/METADATA": "\n".join(metadata),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}",
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join(f"{file},,\n" for file in (*files, record))
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    with (folder / "index.html").open("a") as page:
        page.write(f'<a href="{path.name}#sha256={digest}">{path.name}</a>')


def publish_toy_torch(root, releases):
    """`releases` gives the CUDA and the cuDNN wheel of each, for this Python."""
    tag = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)
    for release, (cuda, cudnn) in releases.items():
        files = {"torch/__init__.py": _TORCH.format(release=release, cuda=cuda)}
        add_wheel(root, "torch", release, files, [f"nvidia-cudnn-cu12=={cudnn}"], tag)
    for cudnn in {cudnn for _, cudnn in releases.values()}:
        add_wheel(root, "nvidia-cudnn-cu12", cudnn)
    for name in ("numpy", "setuptools"):
        add_wheel(root, name, "1.0")
