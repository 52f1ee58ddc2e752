"""A notebook becomes a script, for incell/run_notebook.py."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

from torch_bisect.errors import BadInputError
from torch_bisect.repros.repro import CELL_MARK, Repro
from torch_bisect.resources import INCELL
from torch_bisect.texts import read_file

_MEGABYTES = 200
# These only run the rest of their cell, which is then transformed like any other.
_WRAPPER = re.compile(r"%%(capture(\s+--\S+)*|prun.*|python3?|time|timeit(\s+-\S+(\s+\d+)?)*)\s*")
_PIP_INSTALL = re.compile(
    r"(?!\s*#)(?:\s*[!%]?|.*\s-m\s+|.*&&\s*|\s*[!%]uv\s+)pip3?\s+install\s(.*)"
)
_NAMES_A_FILE = ("-r", "--requirement", "-e", "--editable", "-c", "--constraint")
_NAMES_A_SOURCE = re.compile(
    r"-[fi]|--((default-|extra-)?index(-url)?|find-links|trusted-host|allow-insecure-host)"
)
# With %env, os.environ or pip's own command, a notebook can also name a source in the settings.
_SETS_A_SOURCE = re.compile(
    r"(?:\b(?:PIP|UV)_|\bconfig (?:--\w+ )?set (?:--\w+ )?\w+\.)"
    r"(?P<key>(?:extra[_-]|default_)?index(?:[_-]url)?|find[_-]links|no[_-]index)"
    r"""(?:['"]\]? *[=,:](?!=)| *=| ) *(?:f?(['"])(?P<quoted>.*?)\2|(?P<bare>[^\s'"]+))""",
    re.IGNORECASE,
)
_TAKES_A_VALUE = re.compile(r"-t|--((no|only)-binary|target|proxy|cert|index-strategy)")


def read_notebook(path: Path, arguments: tuple[str, ...], cwd: Path) -> Repro:
    parts: list[str] = []
    packages: list[str] = []
    settings: list[str] = []
    for number, cell in enumerate(_cells(path), 1):
        tags = cell.get("metadata", {}).get("tags", ())
        if cell["cell_type"] != "code" or "skip-execution" in tags or not cell["source"].strip():
            continue
        code = _as_python(cell["source"])
        if "raises-exception" in tags:
            code = f"try: exec({code!r})\nexcept Exception: pass\n"
        parts.append(f"{CELL_MARK.format(number)}\n{code}")
        settings += _sources_set_by(cell["source"])
        packages += _installed_by(cell["source"], settings)
    if not parts:
        raise BadInputError(f"The notebook {path.name} has no code to run.")
    code = "\n".join(parts)
    magics = set(re.findall(r"\.run_(?:line|cell)_magic\('(\w+)'", code))
    if magics - _own_magics():
        packages.append("ipython")
    return Repro("notebook", str(path), arguments, (path,), cwd, code, tuple(packages))


def _cells(path: Path) -> list[Any]:
    text = read_file(path, _MEGABYTES)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            json.loads(text)  # For the line of a mistake.
            reader: Any = nbformat
            notebook = reader.convert(reader.reader.reads(text), 4)
        cells = [{**cell, "source": cell["source"] + ""} for cell in notebook["cells"]]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        if not all(isinstance(cell["cell_type"], str) for cell in cells):
            raise TypeError
    except json.JSONDecodeError as error:
        raise BadInputError(f"{path} is not a notebook: line {error.lineno} is not JSON.") from None
    except RecursionError:
        raise BadInputError(f"{path} is nested too deeply to be a notebook.") from None
    except Exception:  # nbformat raises whatever a wrong shape leads to.
        raise BadInputError(f"{path} is not a notebook, or is damaged.") from None
    if not str(language).lower().startswith("python"):
        raise BadInputError(f"{path} is a notebook in {language}, not in Python.")
    return cells


def _as_python(source: str) -> str:
    """Each line stays where it is in its cell."""
    lines = re.sub(r"\r\n?", "\n", source).encode(errors="replace").decode().split("\n")
    skipped = 0
    while skipped < len(lines) and (
        not lines[skipped].strip() or _WRAPPER.fullmatch(lines[skipped])
    ):
        skipped += 1
    transformer: Any = TransformerManager
    rest = "\n".join(lines[skipped:])
    with warnings.catch_warnings(), suppress(SyntaxError, RuntimeError):
        warnings.simplefilter("ignore")
        rest = transformer().transform_cell(rest)
    # A mark of the user's own would be taken for the start of a cell.
    return "\n" * skipped + re.sub(r"(?m)^(# In\[\d+\]:)$", r"\1 ", rest).rstrip() + "\n"


def _sources_set_by(source: str) -> Iterator[str]:
    """As options of pip's. A computed address is no source that exists, so it stops the run."""
    for found in _SETS_A_SOURCE.finditer(re.sub(r"(?m)^[ \t]*#.*", "", source)):
        option = f"--{found['key'].lower().replace('_', '-')}"
        values = (found["quoted"] or found["bare"] or "").split()
        if option != "--no-index":
            yield from (f"{option}={value}" for value in values)
        elif values and values[0].lower() not in ("0", "false", "no", "off"):
            yield option


def _installed_by(source: str, settings: Sequence[str]) -> Iterator[str]:
    """Each as a line of a requirements file. Its command's package sources follow " -- "."""
    lines = source.replace("\\\n", " ").split("\n")
    for install in filter(None, map(_PIP_INSTALL.match, lines)):
        with suppress(ValueError):
            command = re.split(r"\s(?:&&|\|\|?|[12&]?>\s*[/&]|>+\s|#)|;\s", f" {install[1]}")[0]
            words, wanted, sources = iter(shlex.split(command)), [], [*settings]
            for given in words:
                word = re.sub(r"^-[qUv]+(?=[cefir]$)", "-", given)  # As in -qr requirements.txt.
                if word in _NAMES_A_FILE:
                    wanted.append(f"{word} {next(words, '')}")
                elif _NAMES_A_SOURCE.fullmatch(word):
                    sources += [word, next(words, "")]
                elif _NAMES_A_SOURCE.match(word) and not word.startswith("--index-strategy"):
                    sources.append(word)  # Its value is in the same word.
                elif word == "--no-index":
                    sources.append(word)
                elif _TAKES_A_VALUE.fullmatch(word):
                    next(words, "")
                elif not word.startswith("-"):
                    wanted.append(word)
            for line in wanted:
                yield f"{line} -- {shlex.join(sources)}" if sources else line


def _own_magics() -> set[str]:
    """Those that the runner lists at its top."""
    tree = ast.parse((INCELL / "run_notebook.py").read_bytes())
    lists = (
        ast.literal_eval(node.value)
        for node in tree.body
        if isinstance(node, ast.Assign)
        and ast.unparse(node.targets[0]) in ("IGNORED", "ALIASES", "OWN")
    )
    return {name for names in lists for name in names.split()}
