"""Line numbers that mean the same in every Python."""

import ast
import warnings


def statement_start(source: bytes, line: int) -> int:
    """The first line of the statement that covers a line.

    For a call that spans lines, Python 3.7 blames the last of them and 3.8 the first.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return line
    return max(
        (
            node.lineno
            for node in ast.walk(tree)
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ),
        default=line,
    )
