"""What is needed from the user's Python code, which is parsed once however often it is asked."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

_REMEMBERED_FILES = 10_000


@dataclass(frozen=True)
class Import:
    module: str  # Empty in `from . import name`.
    names: tuple[str, ...] = ()  # What is taken from the module.
    level: int = 0  # The number of dots before the module.
    is_at_top: bool = False  # It is in no function, condition or `try`.


@dataclass(frozen=True)
class Outline:
    """The syntax tree itself is not kept, because it can be a hundred times the code's size."""

    imports: tuple[Import, ...] = ()
    strings: tuple[str, ...] = ()  # `Path.home() / "data"` gives "~/data" too.
    statements: tuple[tuple[int, int], ...] = ()  # The first and the last line of each.
    functions: frozenset[str] = frozenset()
    used_names: frozenset[str] = frozenset()  # Of variables and of attributes.


@lru_cache(maxsize=_REMEMBERED_FILES)
def outline_of(source: bytes) -> Outline:
    """It is empty if this Python cannot parse the code."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Outline()
    at_top = set(tree.body)
    imports: list[Import] = []
    strings, statements, functions, used_names = [], [], set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                strings.append(node.value)
        elif isinstance(node, ast.Name):
            used_names.add(node.id)
        elif isinstance(node, ast.Attribute):
            used_names.add(node.attr)
        elif isinstance(node, ast.BinOp):
            strings += _paths_under_home(node)
        elif isinstance(node, ast.stmt):
            statements.append((node.lineno, node.end_lineno or 0))
            imports += _imports_of(node, node in at_top)
            if isinstance(node, ast.FunctionDef):
                functions.add(node.name)
    return Outline(
        tuple(dict.fromkeys(imports)),
        tuple(strings),
        tuple(statements),
        frozenset(functions),
        frozenset(used_names),
    )


def statement_start(source: bytes, line: int) -> int:
    """The first line of the statement that covers a line, which is the same in every Python.

    For a call that spans lines, Python 3.7 blames the last of them and 3.8 the first.
    """
    covering = (first for first, last in outline_of(source).statements if first <= line <= last)
    return max(covering, default=line)


def _imports_of(statement: ast.stmt, is_at_top: bool) -> Iterator[Import]:
    if isinstance(statement, ast.Import):
        yield from (Import(alias.name, is_at_top=is_at_top) for alias in statement.names)
    elif isinstance(statement, ast.ImportFrom):
        names = tuple(alias.name for alias in statement.names)
        yield Import(statement.module or "", names, statement.level, is_at_top)


def _paths_under_home(operation: ast.BinOp) -> Iterator[str]:
    called = operation.left.func if isinstance(operation.left, ast.Call) else None
    is_home = isinstance(called, ast.Attribute) and called.attr == "home"
    if is_home and isinstance(operation.right, ast.Constant):
        yield f"~/{operation.right.value!s}"
