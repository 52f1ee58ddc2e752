"""Runs a notebook that has been turned into Python, a cell at a time, with no IPython installed.

Usage: run_notebook.py SCRIPT. A magic that is not known here goes to the real IPython.
"""

import ast
import builtins
import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import Any, Dict, List

# torch_bisect/repros/notebooks.py adds IPython to a cell for any magic that is in none of these.
IGNORED = (
    "aimport autoreload autosave colors conda config history html HTML javascript js latex "
    "load_ext lsmagic mamba markdown matplotlib pdb pinfo pinfo2 pip precision reload_ext svg "
    "tensorboard uv who whos xmode"
)
ALIASES = "cat cp ls mkdir mv pwd rm rmdir"
OWN = "bash cd env run set_env sh system sx time timeit writefile"

# Jupyter goes on after a shell line fails. If that line runs Python, though, it is the repro.
RUNS_PYTHON = re.compile(
    r"(?m)(^|[;&|]\s*)(\w+=\S*\s+)*(\S*/)?(python[\d.]*|torchrun|accelerate|deepspeed|pytest)\s"
)
AWAIT = getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0)
COROUTINE = 0x80


class Lines(List[str]):
    """What `x = !command` gives."""

    s = property(lambda self: " ".join(self))
    n = property(lambda self: "\n".join(self))


class Shell:
    def __init__(self, names: Dict[str, Any]) -> None:
        self.user_ns = names
        self.extensions: List[str] = []

    def expand(self, text: str, local: Dict[str, Any]) -> str:
        def value(found: Any) -> str:
            if found.group() in ("{{", "}}", "$$"):
                return str(found.group()[0])
            with suppress(Exception):
                return str(eval(found.group(1) or found.group(2), self.user_ns, local))
            return str(found.group())

        return re.sub(r"\{\{|\}\}|\$\$|\$(\w[\w.]*)|\{([^{}]+)\}", value, text)

    def call(self, command: str, **options: Any) -> str:
        shell = "/bin/bash" if os.path.exists("/bin/bash") else None
        done = subprocess.run(command, shell=True, executable=shell, **options)
        if RUNS_PYTHON.search(command):
            done.check_returncode()
        return str((done.stdout or b"").decode(errors="replace"))

    def system(self, command: str) -> None:
        self.call(self.expand(command, dict(sys._getframe(1).f_locals)))

    def getoutput(self, command: str) -> Lines:
        command = self.expand(command, dict(sys._getframe(1).f_locals))
        said = self.call(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return Lines(said.splitlines())

    def run_line_magic(self, name: str, line: str) -> Any:
        local = sys._getframe(1).f_locals
        if name in ("time", "timeit"):
            code = re.sub(r"^(\s*-([nrp]\s*\d+|[tcqo]\b))*\s*", "", line)
            is_value = isinstance(ast.parse(code).body[-1], ast.Expr) and ";" not in code
            return (eval if is_value else exec)(code, self.user_ns, local)
        words = self.expand(line, dict(local)).strip()
        if name == "load_ext":
            self.extensions.append(words)
        elif name in ALIASES.split():
            return os.getcwd() if name == "pwd" else self.call(name + " " + words) or None
        elif name in ("system", "sx"):
            return Lines(self.call(words, stdout=subprocess.PIPE).splitlines())
        elif name == "cd":
            self.change_folder(re.sub(r"^-q\s+", "", words).strip("'\""))
        elif name in ("env", "set_env"):
            key, *value = re.split(r"\s*=\s*|\s+", words, maxsplit=1)
            if not value:
                return os.environ.get(key)
            os.environ[key] = value[0]
        elif name == "run" and words.partition(" ")[0].endswith(".py"):
            self.run_file(shlex.split(words))
        elif name not in IGNORED.split():
            return self.real().run_line_magic(name, line)
        return None

    def run_cell_magic(self, name: str, line: str, body: str) -> Any:
        if name in ("bash", "sh"):
            subprocess.run([name, "-c", body], check=True)
        elif name == "writefile":
            *flags, path = shlex.split(self.expand(line, {}))
            with open(os.path.expanduser(path), "a" if flags else "w", encoding="utf-8") as file:
                file.write(body)
        elif name not in IGNORED.split():
            return self.real().run_cell_magic(name, line, body)
        return None

    def change_folder(self, folder: str) -> None:
        try:
            os.chdir(os.path.expanduser(folder or "~"))
        except OSError as error:
            print(error)  # IPython too goes on.
        else:
            sys.path[0] = os.getcwd()

    def run_file(self, words: List[str]) -> None:
        argv, path = sys.argv, sys.path[:]
        sys.argv = words
        sys.path.insert(0, os.path.dirname(os.path.abspath(words[0])))
        try:
            made = runpy.run_path(os.path.abspath(words[0]), run_name="__main__")
            self.user_ns.update({k: v for k, v in made.items() if not k.startswith("__")})
        except SystemExit as error:
            if error.code:
                raise
        finally:
            sys.argv, sys.path[:] = argv, path

    def real(self) -> Any:
        def reraise(*_: Any, **__: Any) -> None:
            raise  # IPython would print the error and go on, and the trial would pass.

        shell = __import__("IPython").InteractiveShell.instance(user_ns=self.user_ns)
        shell.showtraceback = shell.showsyntaxerror = reraise
        self.user_ns["get_ipython"] = lambda: self
        while self.extensions:
            with suppress(ImportError):
                shell.extension_manager.load_extension(self.extensions.pop(0))
        return shell


def display(*values: Any, **_: Any) -> None:
    for value in values:
        print(repr(value))


def run_cell(source: str, script: str, names: Dict[str, Any]) -> None:
    def run(tree: Any, mode: str) -> Any:
        code = compile(tree, script, mode, flags=AWAIT, dont_inherit=True)
        value = eval(code, names)
        if code.co_flags & COROUTINE:
            return __import__("asyncio").run(value)
        return value

    tree = ast.parse(source, script)
    last = tree.body[-1] if tree.body and not source.rstrip().endswith(";") else None
    if not isinstance(last, ast.Expr):
        run(tree, "exec")
        return
    tree.body.pop()
    run(tree, "exec")
    # Showing a tensor waits for the GPU, which is often what brings an error out.
    value = run(ast.Expression(last.value), "eval")
    if value is not None:
        names["_"] = value
        display(value)


def main(script: str, names: Dict[str, Any]) -> None:
    shell = Shell(names)
    vars(builtins).update(get_ipython=lambda: shell, display=display)
    with open(script, encoding="utf-8") as file:
        parts = re.split(r"(?m)^(# In\[\d+\]:)$", file.read())
    lines = 0
    for source in parts[::2]:
        run_cell("\n" * lines + source, script, names)
        lines += source.count("\n")


if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = os.getcwd()
    runner = sys.modules["__main__"]
    sys.modules["__main__"] = type(sys)("__main__")
    main(sys.argv[0], vars(sys.modules["__main__"]))
