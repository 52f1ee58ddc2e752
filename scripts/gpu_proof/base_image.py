"""A base image made of this machine's own shell, compiler and system libraries."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

PROGRAMS = (
    *("sh", "bash", "cat", "cp", "env", "grep", "ls", "mkdir", "rm", "sed", "sort", "uname"),
    *("gcc", "g++", "cc", "c++", "as", "ld", "objcopy", "objdump"),
    *("ldconfig", "ldconfig.real", "ldd", "lscpu", "openssl", "whereis"),
)
# Those that a wheel may take for granted.
LIBRARIES = re.compile(r"lib(c|crypt|dl|gcc_s|gomp|m|nsl|pthread|resolv|rt|stdc\+\+|util|z)\.so\.")
SEARCHED = f"/usr/bin:/usr/sbin:/bin:/sbin:{os.environ['PATH']}"


def make_base_image(root: Path, python: Path) -> None:
    """`python` is the folder of one that runs anywhere. It supervises the trials."""
    for folder in ("dev", "etc/ld.so.conf.d", "proc", "sys", "tmp", "usr/local/bin", "var/tmp"):
        (root / folder).mkdir(parents=True)
    programs = {name: found for name in PROGRAMS if (found := shutil.which(name, path=SEARCHED))}
    known = re.findall(r"(\S+) \(\S+x86-64.*\) => (.+)", _output("/sbin/ldconfig", "-p"))
    libraries = [path for name, path in known if LIBRARIES.match(name)]
    wanted = ["/bin/sh", "/sbin/ldconfig", "/usr/lib/locale/C.utf8", *programs.values(), *libraries]
    if "g++" in programs:
        wanted += _files_of_compiler(programs["g++"], root / "tmp" / "a.out")
    copied: set[Path] = set()
    for path in wanted:
        _copy(Path(path), root, copied)
    for name, path in programs.items():
        if not path.startswith(("/usr/bin/", "/usr/sbin/", "/usr/local/bin/")):
            (root / "usr/local/bin" / name).symlink_to(path)
    shutil.copytree(python, root / "opt/python", symlinks=True)
    (root / "usr/local/bin/python3").symlink_to("/opt/python/bin/python3")
    for name in ("group", "hosts", "passwd", "resolv.conf"):  # The engine mounts over these.
        (root / "etc" / name).touch()
    folders = sorted({os.path.dirname(path) for path in libraries})
    (root / "etc/ld.so.conf").write_text("\n".join(["include ld.so.conf.d/*.conf", *folders]))
    subprocess.run(["/sbin/ldconfig", "-X", "-r", root], check=True)


def _files_of_compiler(compiler: str, output: Path) -> Iterator[str]:
    """Its own folders, and every header folder and file that it says it uses for a program."""
    yield os.path.dirname(_output(compiler, "-print-libgcc-file-name"))
    yield os.path.dirname(_output(compiler, "-print-prog-name=cc1plus"))
    flags = ("-xc++", "-", "-v", "-fopenmp", "-Wl,--trace", "-o", str(output))
    said = _output(compiler, *flags, given="int main() {}")
    output.unlink(missing_ok=True)
    yield from re.findall(r"(?m)^ ?(/\S+)$", said)


def _copy(path: Path, root: Path, copied: set[Path]) -> None:
    """With each link on the way to it, all that is in it, and the libraries that it needs."""
    if not path.exists():
        return
    real = Path("/")
    for part in path.parts[1:]:
        real = real.parent if part == ".." else real / part
        if real.is_symlink():
            link, target = root / real.relative_to("/"), real.readlink()
            if not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
                if real.is_file():  # It may lead to another link.
                    _copy(real.parent / target, root, copied)
            real = real.resolve()
    if real in copied:
        return
    copied.add(real)
    place = root / real.relative_to("/")
    if real.is_dir():
        place.mkdir(parents=True, exist_ok=True)
        inside = list(real.iterdir())
    else:
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(real, place)
        is_linked = os.access(real, os.X_OK) or ".so" in real.name
        needed = re.findall(r"(/\S+) \(0x", _output("ldd", str(real))) if is_linked else []
        inside = list(map(Path, needed))
    for other in inside:
        _copy(other, root, copied)


def _output(*command: str, given: str = "") -> str:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, input=given, text=True, **streams).stdout.strip()
