"""Child processes that must not outlive this one."""

import ctypes
import signal
import sys
from collections.abc import Callable
from functools import partial

_PR_SET_PDEATHSIG = 1


def dying_with_us() -> Callable[[], object] | None:
    """For Popen's `preexec_fn`. Linux only."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
