"""torch-bisect run, and torch-bisect sweep, which takes the same options."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from torch_bisect.backends.choose import BackendName
from torch_bisect.cli.options import Json
from torch_bisect.cli.terminal import terminal_progress
from torch_bisect.errors import EXIT_NO_ANSWER, BadInputError
from torch_bisect.reports.as_json import as_json
from torch_bisect.reports.as_text import as_text
from torch_bisect.runs.budget import Budget, read_budget
from torch_bisect.runs.investigate import investigate
from torch_bisect.runs.options import DEFAULT_TIMEOUT, Options, read_share
from torch_bisect.runs.records import Compare
from torch_bisect.search.evidence import DEFAULT_CONFIDENCE

HELP = {
    "run": "Find the release where REPRO breaks, or is fixed.\n\n"
    "Example: torch-bisect run repro.py --good 2.4.0 --bad 2.7.1",
    "sweep": "Run REPRO in every cell.\n\n"
    "Example: torch-bisect sweep repro.py --matrix cuda-versions",
}


def run(
    context: typer.Context,
    repro: Annotated[Path, Argument(help="A Python script that exits with 0 when all is well.")],
    arguments: Annotated[list[str] | None, Argument(help="For the repro, after --.")] = None,
    good: Annotated[str | None, Option(help="A torch version or cell id where it works.")] = None,
    bad: Annotated[str | None, Option(help="A torch version or cell id where it fails.")] = None,
    matrix: Annotated[
        str | None, Option(metavar="FILE|NAME", help="The cells. Default: each release.")
    ] = None,
    backend: Annotated[BackendName, Option(help="Where trials run.")] = BackendName.AUTO,
    gpu: Annotated[
        str | None, Option(metavar="N|none", help="One GPU, or none. Default: all visible.")
    ] = None,
    packages: Annotated[
        list[str] | None, Option("--with", metavar="REQ", help="Add a package to each build.")
    ] = None,
    requirement_files: Annotated[
        list[Path] | None,
        Option("--requirements", "-r", metavar="FILE", help="Add a requirements file's packages."),
    ] = None,
    python: Annotated[
        str | None, Option(metavar="3.N", help="Only builds for this Python. Default: chosen.")
    ] = None,
    variables: Annotated[
        list[str] | None, Option("--env", metavar="NAME[=VALUE]", help="Pass a variable to cells.")
    ] = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="A trial that takes longer is a hang.")
    ] = DEFAULT_TIMEOUT,
    match: Annotated[
        str | None, Option(metavar="REGEX", help="Only a failure with this in its output counts.")
    ] = None,
    deterministic: Annotated[
        bool, Option("--deterministic", help="Trust one trial a cell.")
    ] = False,
    try_ruled_out: Annotated[
        bool, Option("--try-ruled-out", help="Also run builds known not to fit the GPU or driver.")
    ] = False,
    confidence: Annotated[
        str, Option(metavar="P", help="Repeat trials until the answer is this sure.")
    ] = f"{DEFAULT_CONFIDENCE}",
    budget: Annotated[
        str | None, Option(metavar="N|30m|2h", help="Stop after this many trials, or this long.")
    ] = None,
    compare: Annotated[
        Compare | None, Option(help="Look for a change in this, and not for a failure.")
    ] = None,
    tolerance: Annotated[
        str | None,
        Option(metavar="SHARE", help="A smaller change is none. Default: 1e-4 for output, or 20%."),
    ] = None,
    cause: Annotated[
        bool, Option(help="Swap packages across a boundary, to find the guilty one.")
    ] = True,
    switches: Annotated[
        bool | None,
        Option("--switches/--no-switches", help="Look for workarounds. Default: for CUDA errors."),
    ] = None,
    json: Json = False,
) -> None:
    after_dashes = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else 0
    if arguments and len(arguments) > after_dashes:
        raise BadInputError(
            f"Unexpected argument '{arguments[0]}'. Versions go after --good and --bad, and the "
            "repro's own arguments after --."
        )
    options = Options(
        repro=repro,
        arguments=tuple(arguments or ()),
        good=good,
        bad=bad,
        matrix=matrix,
        backend=backend,
        gpu=gpu,
        python=python,
        packages=tuple(packages or ()),
        requirement_files=tuple(requirement_files or ()),
        variables=tuple(variables or ()),
        timeout=timeout,
        match=match,
        deterministic=deterministic,
        sweep=context.info_name == "sweep",
        try_ruled_out=try_ruled_out,
        confidence=read_share(confidence, "--confidence"),
        compare=compare,
        tolerance=None if tolerance is None else read_share(tolerance, "--tolerance"),
        budget=Budget() if budget is None else read_budget(budget),
        cause=cause,
        switches=switches,
    )
    try:
        with terminal_progress() as progress:
            journal = investigate(options, progress)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Give the same command again to resume.", err=True)
        raise
    typer.echo(as_json(journal) if json else f"\n{as_text(journal)}")
    if journal.verdict is None or journal.verdict.kind == "inconclusive":
        raise typer.Exit(EXIT_NO_ANSWER)
