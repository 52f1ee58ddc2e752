"""Runs a command as on a kernel that lacks some system calls, by refusing them with seccomp."""

import platform

# On x86-64, and on Arm.
NUMBERS = {"mounts": (272, 97), "landlock": (444, 444), "watching": (317, 277)}
_REFUSING = """
import ctypes, errno, os, struct, sys
steps = [(0x20, 0, 0, 0)]
for number in map(int, sys.argv[1].split()):
    steps += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | errno.ENOSYS)]
steps.append((6, 0, 0, 0x7FFF0000))
code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
libc, number = ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, *map(number, (1, 0, 0, 0))) == 0
assert libc.prctl(22, number(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


def lacking(python, *features):
    """The words to put before the command."""
    numbers = (NUMBERS[feature][platform.machine() != "x86_64"] for feature in features)
    return (str(python), "-c", _REFUSING, " ".join(map(str, numbers))) if features else ()
