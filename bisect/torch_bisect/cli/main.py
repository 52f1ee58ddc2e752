"""The entry point: the commands, and errors turned into exit statuses."""

import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from torch_bisect.cli.cache import cache
from torch_bisect.cli.gpu_check import gpu_check
from torch_bisect.cli.report import report
from torch_bisect.cli.run import RUN_HELP, SWEEP_HELP, run
from torch_bisect.errors import EXIT_INTERRUPTED, FatalError, MachineError
from torch_bisect.reports.as_text import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run", help=RUN_HELP)(run)
app.command("sweep", help=SWEEP_HELP)(run)
app.command()(report)
app.command()(cache)
app.command()(gpu_check)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"torch-bisect {version('torch-bisect')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show it.")] = False,
) -> None:
    """Find the PyTorch release where your script broke, or was fixed."""


def main() -> None:
    # Being told to stop cleans up as Ctrl-C does. Under nohup, a hangup stays ignored.
    for number in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="torch-bisect")
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except FatalError as error:
        _fail(error)
    except OSError as error:
        _fail(
            MachineError(f"{error.strerror or error}{f': {error.filename}' * bool(error.filename)}")
        )


def _fail(error: FatalError) -> NoReturn:
    typer.echo(f"Error: {printable(str(error)).strip()}", err=True)
    sys.exit(error.exit_status)
