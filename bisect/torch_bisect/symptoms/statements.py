"""Line numbers that mean the same in every Python."""

import ast
import warnings
from collections.abc import Iterable


def nodes_of(source: bytes) -> Iterable[ast.AST]:
    """Every node of the user's code, or none if this Python cannot parse it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.walk(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return ()


def statement_start(source: bytes, line: int) -> int:
    """The first line of the statement that covers a line.

    For a call that spans lines, Python 3.7 blames the last of them and 3.8 the first.
    """
    return max(
        (
            node.lineno
            for node in nodes_of(source)
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ),
        default=line,
    )
