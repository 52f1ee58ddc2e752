"""Run a repro as Python would, and record the exception that ends it.

Usage: launch.py RECORD [--module | --notebook | --pytest | --command] WHAT [ARGUMENTS]. Output
alone cannot tell a traceback that was logged from one that was fatal, nor say where sys.exit was
called. For a script nothing is imported that Python has not loaded already, so the script's own
modules are found as usual.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict

HERE = os.path.dirname(os.path.abspath(__file__))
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


def run_beside(name: str) -> "Dict[str, Any]":
    """One of the files beside this one, without a place in sys.modules."""
    file = os.path.join(HERE, name)
    names = {"__name__": "torch_bisect_hook", "__file__": file}
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), names)
    return names


def set_hooks() -> None:
    run_beside("hooks.py")
    # So that the repro's children get them too.
    folders = [os.path.join(HERE, "site"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    if "TORCH_BISECT_METER" in os.environ:
        run_beside("meter.py")


def new_main() -> "Dict[str, Any]":
    module = type(sys)("__main__")
    sys.modules["torch_bisect_launcher"] = sys.modules["__main__"]  # Keeps this module alive.
    sys.modules["__main__"] = module
    vars(module)["__builtins__"] = __builtins__
    return vars(module)


def run_script(script: str) -> None:
    names = new_main()
    loader = type(globals()["__loader__"])("__main__", script)
    names.update(__file__=script, __cached__=None, __loader__=loader)
    sys.path[0] = os.path.dirname(script)
    with open(script, "rb") as file:
        code = compile(file.read(), script, "exec", dont_inherit=True)
    exec(code, names)


def run_kind(kind: str, record: str) -> None:
    del sys.path[0]
    if kind == "module":
        import runpy

        sys.path.insert(0, os.getcwd())
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        return
    if kind != "pytest":
        run_beside("installers.py")["disarm"](os.path.dirname(record))
    runner = run_beside("run_" + kind + ".py")["main"]
    sys.path.insert(0, os.getcwd())
    if kind == "notebook":
        runner(sys.argv[0], new_main())
    else:
        runner(sys.argv[:])


def main(record: str, what: str) -> None:
    set_hooks()
    is_script = not what.startswith("--")
    del sys.argv[: 2 if is_script else 3]
    process = os.getpid()
    try:
        if is_script:
            run_script(what)
        else:
            run_kind(what[2:], record)
    except BaseException as error:
        succeeded = isinstance(error, SystemExit) and error.code in (None, 0)
        if os.getpid() == process and not succeeded:
            write_record(error, record)
        raise


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
