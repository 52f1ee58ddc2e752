"""A command as the repro."""

import os
import shutil
import signal
import subprocess
import sys
from typing import List

SKIP_STATUS = 125


def main(words: List[str]) -> None:
    if words[0] == "python":
        words[0] = sys.executable  # An interpreter's folder need not have one of that name.
    if not shutil.which(words[0]):
        print("torch-bisect: this cell has no command", words[0], file=sys.stderr)
        sys.exit(SKIP_STATUS)
    # Ctrl-C in a shell, and the signal that asks a hung trial where it is, are for the command.
    process = subprocess.Popen(words)
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGABRT, lambda number, _: process.send_signal(number))
    status = process.wait()
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
