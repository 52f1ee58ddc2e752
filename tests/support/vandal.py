"""A repro that changes files at random. Usage: vandal.py SEED TOP_IN_HEX python|programs

It prints what came of each change, and what its folders then hold.
"""

import hashlib
import os
import random
import shutil
import subprocess
import sys

chance, top = random.Random(sys.argv[1]), bytes.fromhex(sys.argv[2]).decode()
FOLDERS = [".", "many", f"{top}/project/out", "../beside", f"{top}/far/run1", "link"]
NAMES = ["a", "b", "large", "new", "sub", "sub/a"]


def write(path, mode):
    with open(path, mode) as file:
        file.write("x")


IN_PYTHON = {
    "write": lambda path, _: write(path, "w"),
    "append": lambda path, _: write(path, "a"),
    "truncate": lambda path, _: os.truncate(path, 1),
    "chmod": lambda path, _: os.chmod(path, 0o750),
    "remove": lambda path, _: os.remove(path),
    "rmtree": lambda path, _: shutil.rmtree(path + "/."),
    "mkdir": lambda path, _: os.mkdir(path),
    "rename": os.replace,
    "link": lambda path, other: (os.link(path, other), write(other, "r+"), os.remove(path)),
    "symlink": lambda path, other: (os.symlink(os.path.abspath(path), other), write(other, "a")),
}
IN_PROGRAMS = {
    "write": 'printf x >"$1"',
    "append": 'printf x >>"$1"',
    "chmod": 'chmod 750 "$1"',
    "remove": 'rm -r "$1"',
    "mkdir": 'mkdir "$1"',
    "rename": 'mv -T "$1" "$2"',
    "edit": 'sed -i s/1/2/ "$1"',
}


def contents(path):
    if not os.path.isfile(path):
        return os.path.isdir(path)
    with open(path, "rb") as file:
        return os.path.getsize(path), hashlib.md5(file.read(100)).hexdigest()[:6]


for _ in range(30):
    paths = [os.path.join(chance.choice(FOLDERS), chance.choice(NAMES)) for _ in range(2)]
    if sys.argv[3] == "programs" and chance.random() < 0.4:
        name = chance.choice(sorted(IN_PROGRAMS))
        is_done = subprocess.call(["sh", "-c", IN_PROGRAMS[name], "sh", *paths]) == 0
    else:
        name, is_done = chance.choice(sorted(IN_PYTHON)), True
        try:
            IN_PYTHON[name](*paths)
        except OSError as error:
            is_done = False
            print(error, file=sys.stderr)
    print(name, *(path.replace(top, "") for path in paths), is_done)
for folder in FOLDERS:
    print([contents(os.path.join(folder, name)) for name in NAMES])
