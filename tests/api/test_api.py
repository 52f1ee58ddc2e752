from pathlib import Path

import pytest

from support.tools import cli, write_files
from torch_bisect import api
from torch_bisect.cli.main import _COMMANDS


def test_a_run_is_typed_and_can_be_loaded_again(two_cells):
    write_files({"r.py": "import os; assert os.environ['TORCH_BISECT_CELL'] != os.environ['BAD']"})
    lines = []
    run = api.run(
        "r.py",
        matrix=Path("matrix.yaml"),
        gpu="none",
        env={"BAD": "c1"},
        deterministic=True,
        progress=lines.append,
    )
    [boundary] = run.boundaries
    assert (run.verdict, boundary.after.id, boundary.after.torch) == ("changed", "c1", "1.9.0")
    assert "AssertionError" in run.trials[-1].log.read_text()
    assert "Trial 1 in c0" in lines
    assert api.load() == run
    assert run.report("markdown") == cli("report", "--format", "markdown").stdout.rstrip()


def test_the_advice_is_that_of_the_commands():
    assert api.recommend("RTX 2080", driver="410.48", os="linux").recommended.cuda == "10.0"
    assert (
        api.doctor("AssertionError: Torch not compiled with CUDA enabled").cause == "cpu_only_build"
    )
    assert api.driver_check("590", ["V100"], driver="535").safe is False


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: api.run("gone.py"), "does not exist"),
        (lambda: api.sweep("r.py", god="2.1"), "Did you mean 'good'"),
        (lambda: api.run("r.py", backend="dokcer"), "Did you mean 'docker'"),
        (lambda: api.export("bad", "zip"), "no format 'zip'"),
        (lambda: api.snapshot(python="false"), "not a Python that has torch"),
    ],
)
def test_bad_input_raises_one_kind_of_error(call, said):
    with pytest.raises(api.BadInputError, match=said):
        call()


@pytest.mark.parametrize("command", _COMMANDS)
def test_each_commands_help_has_an_example(command):
    example = cli(command, "--help").stdout.partition("Example:")[2]
    assert f"torch-bisect {command}" in " ".join(example.split())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sn", ["snapshot"]),
        ("run r.py --bad 1.13", ["1.13.0", "1.13.1"]),
        ("run --matrix cla", ["classic"]),
    ],
)
def test_the_shell_completes_commands_releases_and_matrices(typed, offered):
    words = {"COMP_WORDS": f"torch-bisect {typed}", "COMP_CWORD": len(typed.split())}
    assert cli(_TORCH_BISECT_COMPLETE="complete_bash", **words).stdout.split() == offered
