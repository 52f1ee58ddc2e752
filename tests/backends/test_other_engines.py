"""Docker as it is set up elsewhere: with NVIDIA's toolkit, rootless, or as Snap confines it.

Each test has an engine of its own, which it starts in that way.
"""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support.tools import ROOT, Quiet, cli, missing, write_files
from torch_bisect.backends.docker import DockerBackend
from torch_bisect.backends.engine import connect
from torch_bisect.backends.images import base_image
from torch_bisect.backends.request import Request, StartError, Target
from torch_bisect.host.gpus import Host, find_host

SCRIPT = ROOT / "scripts/test-engine.sh"


@pytest.fixture(scope="module")
def saved_image(tmp_path_factory):
    """Filled by the first test that needs it."""
    return tmp_path_factory.mktemp("image") / "base.tar"


@pytest.fixture
def start_engine(engine, saved_image, monkeypatch):
    """Starts one through a wrapping command, gives it the base image, and makes it the user's."""
    if os.getuid() != 0 or not shutil.which("dockerd"):
        missing("root and dockerd, for a second engine")
    if not saved_image.exists():
        with saved_image.open("wb") as file:
            file.writelines(base_image(engine, Quiet()).save(named=True))
    with ExitStack() as stack:

        def start(*wrapper, **variables):
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
            variables = {**os.environ, **variables, "TORCH_BISECT_ENGINE_DIR": folder}
            stack.callback(subprocess.run, [SCRIPT, "stop"], env=variables, check=True)
            subprocess.run([*wrapper, SCRIPT, "empty"], env=variables, check=True)
            monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/sock")
            client = stack.enter_context(closing(connect(timeout=300)))
            with saved_image.open("rb") as file:
                client.images.load(file)
            return client

        yield start


def execute(backend, source, image=None):
    scratch = Path(tempfile.mkdtemp(dir=Path.cwd().parent))
    return backend.execute(Target(image=image), Request(("-c", source), 60, Path.cwd(), scratch))


def test_with_nvidias_toolkit(start_engine, stand_in, monkeypatch):
    libraries = stand_in(cuda=10090)  # No real driver has this version, so none can pass for it.
    monkeypatch.setenv("LD_LIBRARY_PATH", str(libraries))
    # An engine looks for the toolkit's hook once, when it starts.
    path = f"{ROOT / 'tests/stand_in'}:{os.environ['PATH']}"
    client = start_engine(PATH=path, STAND_IN=str(libraries))
    container = client.containers.create(base_image(client, Quiet()), "true")
    too_new = container.commit(conf={"Env": ["NVIDIA_REQUIRE_CUDA=cuda>=13.0"]}).id
    listing = "import os; os.system('ldconfig -p')"

    with closing(DockerBackend(find_host(None), Quiet())) as backend:
        assert backend.route.name == "NVIDIA's container toolkit"
        assert "/opt/torch-bisect/driver/libcuda.so.1" in execute(backend, listing).stdout
        with pytest.raises(StartError, match=r"unsatisfied condition: cuda>=13\.0"):
            execute(backend, "", too_new)

    (libraries / "refuse").touch()
    with closing(DockerBackend(find_host(None), Quiet())) as backend:
        assert backend.route.name == "mounts of the driver's files"
        kind = "import os; os.system('stat --file-system --format=%T .')"
        assert execute(backend, kind).stdout == "overlayfs\n"


def test_rootless(start_engine, tmp_path):
    if not shutil.which("rootlesskit-docker-proxy"):
        missing("rootlesskit, without which a rootless engine does not start")
    write_files({"old/checkpoint": "1"})
    names = ("ROOTLESSKIT_STATE_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR")
    own = tempfile.mkdtemp(dir=tmp_path.parent)  # It holds sockets, so its path must be short.
    start_engine(*in_a_user_namespace(), **dict.fromkeys(names, own))
    source = """
import os, shutil
shutil.rmtree("old")
os.system("stat --file-system --format=%T .; cat /proc/self/uid_map")
"""
    with closing(DockerBackend(Host(), Quiet())) as backend:
        ending = execute(backend, source)
    assert (ending.stdout.split(), ending.stderr) == (["overlayfs", "0", "0", "65536"], "")
    assert Path("old/checkpoint").exists()


def in_a_user_namespace():
    """A wrapping command. Only a process outside can map more than one id into a namespace."""
    script = """
    once_mapped='until [ "$(id -g)" = 0 ]; do sleep 0.1; done; exec "$@"'
    unshare --user --mount --net sh -c "$once_mapped" sh "$@" &
    until [ "$(readlink /proc/$!/ns/user)" != "$(readlink /proc/$$/ns/user)" ]; do sleep 0.1; done
    echo 0 0 65536 > /proc/$!/uid_map; echo 0 0 65536 > /proc/$!/gid_map; wait $!
    """
    return "bash", "-ec", script, "bash"


def test_with_a_tmp_a_network_and_limits_of_its_own(start_engine, one_build, monkeypatch):
    apart = """
    mount -t tmpfs none /tmp; mkdir -p "$SAME_NAME"; ulimit -Sn 1024; ulimit -Hn 2048
    exec setpriv --bounding-set -sys_resource "$@"
    """
    write_files({"r.py": "import resource as r; assert r.getrlimit(r.RLIMIT_NOFILE)[0] == 1500"})
    hidden = tempfile.TemporaryDirectory(dir="/tmp")
    start_engine("unshare", "--mount", "--net", "bash", "-ec", apart, "bash", SAME_NAME=hidden.name)
    with hidden, tempfile.TemporaryDirectory(dir="/var/tmp") as project:
        for name in (hidden.name, project):
            shutil.copy("r.py", name)
        flags = ("run", "r.py", *one_build, "--backend=docker")
        few_files = ("prlimit", "--nofile=1500:")

        monkeypatch.chdir(hidden.name)
        assert f"cannot see {hidden.name} (Docker from Snap" in cli(*flags, status=3).stderr

        monkeypatch.chdir(project)
        report = json.loads(cli(*flags, "--json", through=few_files).stdout)
        assert report["verdict"] == "always_passes"
        assert "hard limits (ulimit -H -n)" in " ".join(report["notes"])
        assert "cannot reach servers on this machine's localhost" in " ".join(report["notes"])

        refused = cli(*flags, status=3, through=("prlimit", "--nofile=3000:"))
        assert "lower limits than yours (ulimit -n)" in refused.stderr
        refused = cli(*flags, status=3, through=few_files, ftp_proxy="http://localhost:3128")
        assert "localhost, which ftp_proxy names" in refused.stderr
