"""Keeps a trial on the host from changing the user's files, and then starts its supervisor.

Usage: confine.py FOLDER, with the plan in FOLDER/confine.json. Linux only.
"""

import ctypes
import json
import os
import struct
import sys
from contextlib import suppress
from typing import Any, List

REFUSED_STATUS = 97
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_REC, MS_SLAVE = 0x1000, 0x4000, 0x80000
PR_SET_NO_NEW_PRIVS = 38
# Landlock's system calls, which have these numbers on x86-64 and on Arm, and its rights.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
WRITE_FILE, CHANGE_FOLDER, TRUNCATE = 1 << 1, 0x3FF0, 1 << 14

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    words = [os.fsencode(word) for word in (source, target, kind)]
    checked(libc.mount(*words, ctypes.c_ulong(flags), options.encode()))


def own_mounts() -> bool:
    """Whether it took a user namespace to get them."""
    if libc.unshare(CLONE_NEWNS) == 0:
        return False
    user, group = os.geteuid(), os.getegid()
    checked(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open("/proc/self/" + name, "w") as file:
            file.write(text)
    return True


def overlay(layers: List[List[str]], writable: List[str]) -> None:
    """Each layer is a folder, with the two in which what is written to it is kept."""
    folder, group = os.getcwd(), os.getegid()
    owners = [os.stat(layer[0]) for layer in layers]
    of_another_group = any(s.st_uid == os.geteuid() and s.st_gid != group for s in owners)
    unprivileged = own_mounts()
    if unprivileged and of_another_group:
        raise OSError("a user namespace cannot write to the files of another group")
    mount("none", "/", "", MS_REC | MS_SLAVE)
    # Opened first, as an overlay hides what is below it. Nor can these names hold a comma.
    paths = {path for layer in layers for path in layer}.union(writable)
    opened = {path: f"/proc/self/fd/{os.open(path, os.O_PATH)}" for path in paths}
    by_target = {layer[0]: layer for layer in layers}
    for path in sorted({*by_target, *writable}):
        if path in by_target:
            folders = [opened[one] for one in by_target[path]]
            options = "lowerdir={},upperdir={},workdir={}".format(*folders)
            mount("overlay", path, "overlay", 0, options + ",userxattr" * unprivileged)
        elif any(path.startswith(os.path.join(top, "")) for top in by_target):
            mount(opened[path], path, "", MS_BIND | MS_REC)
    os.chdir(folder)


def forbid_writes(protected: List[str], writable: List[str]) -> None:
    """Landlock can only allow, so it is given everything that lies beside the way to them."""
    version = checked(libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), 1))
    if version < 2:
        raise OSError("this Landlock forbids moving a file between folders")
    to_files = WRITE_FILE | (TRUNCATE if version > 2 else 0)
    rights = struct.pack("=Q", to_files | CHANGE_FOLDER)
    rules = checked(libc.syscall(CREATE_RULESET, rights, ctypes.c_size_t(len(rights)), 0))

    def allow(path: str) -> None:
        opened = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", to_files | (CHANGE_FOLDER if os.path.isdir(path) else 0), opened)
        libc.syscall(ADD_RULE, rules, 1, rule, 0)
        os.close(opened)

    def allow_around(path: str) -> None:
        if path in protected or os.path.islink(path):
            return
        with suppress(OSError):
            if any(one.startswith(os.path.join(path, "")) for one in protected):
                for name in os.listdir(path):
                    allow_around(os.path.join(path, name))
            else:
                allow(path)

    allow_around("/")
    for path in writable:
        allow(path)
    checked(libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    checked(libc.syscall(RESTRICT_SELF, rules, 0))


def main(folder: str) -> None:
    with open(os.path.join(folder, "confine.json")) as file:
        plan: Any = json.load(file)
    writable = [*plan["writable"], os.path.realpath(os.environ["TORCH_BISECT_TEMPORARY"])]
    try:
        if "layers" in plan:
            overlay(plan["layers"], writable)
        else:
            forbid_writes(plan["protected"], writable)
    except OSError:
        sys.exit(REFUSED_STATUS)
    supervisor = os.path.join(os.path.dirname(__file__), "supervise.py")
    os.execv(sys.executable, [sys.executable, "-I", supervisor, folder])


if __name__ == "__main__":
    main(sys.argv[1])
