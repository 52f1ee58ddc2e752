"""The small script that a cuDNN error prints to repeat itself.

Anyone may have written a log, so only the statements that torch prints are taken from it.
They are those of `repro_from_args` in torch's aten/src/ATen/native/cudnn/ConvShared.cpp.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice

_ANNOUNCEMENT = re.compile("using the following code snippet", re.IGNORECASE)
_FIRST_LINE, _LAST_LINE = "import torch", "torch.cuda.synchronize()"
_MOST_ANNOUNCEMENTS = 100
_MOST_CHARACTERS = 20_000  # Of one snippet, with what other ranks print between its lines.
_SHOWN_LINES, _SHOWN_CHARACTERS = 10, 200

# These patterns describe a statement as `ast.unparse` writes it.
_TYPE = "float|double|half|bfloat16|unsupported"
_INTEGERS = r"-?\d+(?:, -?\d+)*"
_LITERAL = (
    rf"-?\d+|\[{_INTEGERS}\]|\({_INTEGERS},?\)|True|False|'(?:cpu|cuda(?::\d+)?)'"
    rf"|torch\.(?:{_TYPE}|float(?:16|32|64)|channels_last(?:_3d)?)"
)
_ARGUMENT = (
    r"(?:(?:dtype|device|requires_grad|memory_format|kernel_size|padding|stride|dilation|groups)=)?"
    rf"(?:{_LITERAL})"
)
_ARGUMENTS = rf"\((?:{_ARGUMENT}(?:, {_ARGUMENT})*)?\)"
_CONVERSION = rf"(?:\.(?:cuda|to|{_TYPE}){_ARGUMENTS})"
_STATEMENT = re.compile(
    r"import torch"
    r"|torch\.backends\.(?:cuda\.matmul\.allow_tf32|cudnn\.(?:benchmark|deterministic|allow_tf32))"
    r" = (?:True|False)"
    rf"|data = torch\.randn{_ARGUMENTS}{_CONVERSION}*"
    rf"|net = torch\.nn\.Conv[123]d{_ARGUMENTS}{_CONVERSION}*"
    rf"|net = net{_CONVERSION}+"
    r"|out = net\(data\)"
    r"|out\.backward\(torch\.randn_like\(out\)\)"
    r"|torch\.cuda\.synchronize\(\)"
)
# A comment, an escape or a look-alike letter would be in the text, but not in what is checked.
_PLAIN_CHARACTERS = re.compile(r"""[A-Za-z0-9_ \n.,:=()\[\]'"-]*""")


class RefusedSnippetError(Exception):
    """Its message says why the snippet is not run, and is safe to print."""


def announces_snippet(log: str) -> bool:
    return _ANNOUNCEMENT.search(log) is not None


def read_snippet(log: str) -> str | None:
    """The first snippet that is as torch prints it, or None if no snippet is whole.

    Raises RefusedSnippetError if there are whole snippets, and none of them may be run.
    """
    refusals = []
    for announcement in islice(_ANNOUNCEMENT.finditer(log), _MOST_ANNOUNCEMENTS):
        after = log[announcement.end() : announcement.end() + _MOST_CHARACTERS]
        try:
            if snippet := _snippet_at_start_of(after):
                return snippet
        except RefusedSnippetError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    return None


def snippet_in(output: str) -> str | None:
    """A snippet that may be run, if the output has one."""
    with suppress(RefusedSnippetError):
        return read_snippet(output)
    return None


def _snippet_at_start_of(text: str) -> str | None:
    lines = _without_prefixes(_plain_lines(text))
    last = next((n for n, line in enumerate(lines) if line.startswith(_LAST_LINE)), None)
    if last is None:
        return None
    statements = list(_statements(lines[: last + 1]))
    if foreign := [statement for statement in statements if not _is_torchs_own(statement)]:
        raise RefusedSnippetError(f"it has lines that torch never prints:\n{_shown(foreign)}")
    if not _is_whole(statements):
        return None
    snippet = "".join(f"{statement}\n" for statement in statements)
    if "unsupported" not in snippet:
        return snippet
    # torch names only three types in a snippet, but the parameters below it name the real one.
    if "data_type = CUDNN_DATA_BFLOAT16" not in map(str.strip, lines[last:]):
        raise RefusedSnippetError(
            "torch wrote 'unsupported' in place of the tensors' type, so it would fail in every "
            "release."
        )
    return snippet.replace("unsupported", "bfloat16")


def _plain_lines(text: str) -> list[str]:
    """The lines below the announcement, as they were before a logger or a forum changed them."""
    if rf"\n{_FIRST_LINE}\n" in text.partition("\n")[0]:  # The error is in JSON, or is a repr.
        text = text.partition("\n")[0].replace(r"\n", "\n").replace(r"\'", "'")
    text = re.sub(r"\x1b\[[0-9;]*[mK]|\0", "", text)
    text = re.sub("[\u2018\u2019]", "'", text).replace("\xa0", " ")
    return [line.rstrip() for line in text.splitlines()[1:]]


def _without_prefixes(lines: Sequence[str]) -> list[str]:
    """From the snippet's first line on, the lines that have the same prefix as that one.

    A prefix may hold a time or a rank. Several ranks print at once, so repeats are dropped.
    """
    first = next((n for n, line in enumerate(lines) if line.endswith(_FIRST_LINE)), None)
    if first is None:
        return []
    between_numbers = re.split(r"(?<! ) *\d+", lines[first].removesuffix(_FIRST_LINE))
    prefixed = re.compile(r" *\d+(?!\d)".join(map(re.escape, between_numbers)) + "(.+)")
    found = (prefixed.fullmatch(line) for line in lines[first:])
    return list(dict.fromkeys(match[1] for match in found if match))


def _statements(lines: Sequence[str]) -> Iterator[str]:
    """A terminal may have wrapped a long call."""
    gathered, open_brackets = [], 0
    for line in lines:
        gathered.append(line)
        open_brackets += line.count("(") - line.count(")")
        if open_brackets <= 0:
            yield "\n".join(gathered)
            gathered, open_brackets = [], 0
    yield from gathered


@lru_cache(maxsize=_MOST_CHARACTERS)  # The text after one announcement is often after the next too.
def _is_torchs_own(statement: str) -> bool:
    if not _PLAIN_CHARACTERS.fullmatch(statement):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(statement, "snippet", "exec")  # Only this finds a keyword that is repeated.
            return _STATEMENT.fullmatch(ast.unparse(ast.parse(statement))) is not None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _is_whole(statements: Sequence[str]) -> bool:
    """With a line lost, it would raise a NameError in every release, or test nothing."""
    defined: set[str] = set()
    for statement in statements:
        target, _, value = statement.partition("=")
        if not defined.issuperset(re.findall(r"\b(?:data|net|out)\b", value or target)):
            return False
        defined.add(target.strip())
    return "net" in defined


def _shown(statements: Sequence[str]) -> str:
    lines = "\n".join(statements).split("\n")
    shown = [
        line[:_SHOWN_CHARACTERS].encode("unicode_escape").decode()
        + (" ..." if len(line) > _SHOWN_CHARACTERS else "")
        for line in lines[:_SHOWN_LINES]
    ]
    if len(lines) > _SHOWN_LINES:
        shown.append(f"... and {len(lines) - _SHOWN_LINES} more")
    return "\n".join(f"    {line}" for line in shown)
