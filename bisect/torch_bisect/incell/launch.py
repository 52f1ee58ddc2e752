"""Run a script as Python would, and record the exception that ends it.

Usage: launch.py RECORD SCRIPT [ARGUMENTS]. Output alone cannot tell a traceback that was logged
from one that was fatal, nor say where sys.exit was called. Nothing is imported that Python has not
loaded already, so the script's own modules are found as usual.
"""

import os
import sys

KEPT_CHARACTERS = 10000
KEPT_EXCEPTIONS = 20


def describe(error: BaseException) -> object:
    frames = []
    step = error.__traceback__
    while step is not None:
        frames.append((step.tb_frame.f_code.co_filename, step.tb_lineno or 0))
        step = step.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    try:
        message = str(error)
    except Exception:
        message = ""
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        message = ""
    if len(message) > 2 * KEPT_CHARACTERS:
        message = message[:KEPT_CHARACTERS] + "\n" + message[-KEPT_CHARACTERS:]
    return type(error).__name__, message, tuple(frames[-200:])


def write_record(error: BaseException, path: str) -> None:
    """The exception first, then those that led to it."""
    chain = [error]
    for link in chain:
        inner = [link.__cause__ or link.__context__]
        if type(link).__name__.endswith("ExceptionGroup"):
            inner += getattr(link, "exceptions", ())
        for other in inner:
            if other is not None and len(chain) < KEPT_EXCEPTIONS and other not in chain:
                chain.append(other)
    with open(path, "w") as file:
        file.write(ascii([describe(link) for link in chain]))


def run_beside(*path: str) -> None:
    """One of the files beside this one, without a place in sys.modules."""
    file = os.path.join(os.path.dirname(__file__), *path)
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), {"__name__": "torch_bisect_hook"})


def set_hooks() -> None:
    if "TORCH_BISECT_SWITCH" in os.environ:
        run_beside("switch", "sitecustomize.py")
        folders = [os.path.join(os.path.dirname(__file__), "switch"), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    if "TORCH_BISECT_METER" in os.environ:
        run_beside("meter.py")


def main(record: str, script: str) -> None:
    set_hooks()
    module = type(sys)("__main__")
    loader = type(globals()["__loader__"])("__main__", script)
    vars(module).update(
        __file__=script, __cached__=None, __loader__=loader, __builtins__=__builtins__
    )
    sys.modules["torch_bisect_launcher"] = sys.modules["__main__"]  # Keeps this module alive.
    sys.modules["__main__"] = module
    sys.argv[:2] = []
    sys.path[0] = os.path.dirname(script)
    process = os.getpid()
    try:
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec", dont_inherit=True)
        exec(code, vars(module))
    except BaseException as error:
        succeeded = isinstance(error, SystemExit) and error.code in (None, 0)
        if os.getpid() == process and not succeeded:
            write_record(error, record)
        raise


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
