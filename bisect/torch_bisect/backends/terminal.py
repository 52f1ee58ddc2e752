"""Joins this process's input and output to a container's."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from docker.errors import APIError
from docker.utils.socket import frames_iter


def connect_terminal(stream: Any, resize: Callable[[int, int], object] | None) -> None:
    """Until the container ends. `resize` is given if the container has a terminal."""
    with ExitStack() as stack:
        if resize:
            import termios
            import tty

            def follow_size(*_: object) -> None:
                with suppress(APIError, OSError):
                    resize(*reversed(os.get_terminal_size()))

            stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
            stack.callback(
                signal.signal, signal.SIGWINCH, signal.signal(signal.SIGWINCH, follow_size)
            )
            tty.setraw(0, termios.TCSADRAIN)
            follow_size()
        threading.Thread(target=_send_input, args=[stream._sock], daemon=True).start()
        for number, data in frames_iter(stream, tty=bool(resize)):  # type: ignore[no-untyped-call]
            output = (sys.stderr if number == 2 else sys.stdout).buffer
            output.write(data)
            output.flush()


def _send_input(connection: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
