"""Symptoms are read from what a real Python prints, wherever one can print it."""

import subprocess
import sys
from pathlib import Path

import pytest

from torch_bisect.runs.repro import Repro
from torch_bisect.symptoms.compare import same_failure
from torch_bisect.symptoms.symptom import Ending, Symptom, matches, read_symptom


def failure(source, *arguments, python=sys.executable):
    Path("r.py").write_text(source)
    repro = Repro(Path("r.py"))
    done = subprocess.run([python, repro.path, *arguments], capture_output=True, text=True)
    ending = Ending(0, done.returncode, stdout=done.stdout, stderr=done.stderr)
    return read_symptom(ending, repro.locate), ending


def raised(name, message, line=3):
    stderr = (
        f'Traceback (most recent call last):\n  File "r.py", line {line}, in f\n{name}: {message}'
    )
    return read_symptom(Ending(0, 1, stderr=stderr), lambda file, number: f"{file}:{number}")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import json\njson.loads('{')", ("JSONDecodeError", ("r.py:2",))),
        ("try:\n  1/0\nexcept Exception:\n  raise KeyError('k')", ("KeyError", ("r.py:4",))),
        ("def f():\n  assert False\nf()", ("AssertionError", ("r.py:3", "r.py:2"))),
        ("x = 1\nx = = 2", ("SyntaxError", ("r.py:2",))),
        ("import sys\nsys.stderr.write('50%|##')\n1/0", ("ZeroDivisionError", ("r.py:3",))),
        (
            "class A:\n  def __del__(self): 1/0\na = A()\nraise OSError('real')",
            ("OSError", ("r.py:4",)),
        ),
        (
            "import atexit\natexit.register(lambda: 1/0)\nraise OSError('real')",
            ("OSError", ("r.py:3",)),
        ),
    ],
)
def test_the_exception_that_ended_the_repro_is_the_symptom(source, expected):
    symptom, _ = failure(source)
    assert (symptom.name, symptom.stack) == expected


def test_a_call_over_several_lines_is_one_place_in_old_and_new_pythons(real_torch):
    source = "x = [int(\n    'a',\n    10,\n) for _ in 'a']\n"
    old, new = failure(source, python=real_torch.python)[0], failure(source)[0]
    assert old.stack == new.stack == ("r.py:1",)


def test_an_error_in_a_dataloader_worker_is_placed_in_the_users_dataset(real_torch):
    source = """import torch
class Data:
    def __len__(self): return 1
    def __getitem__(self, i): raise ValueError("bad row")
list(torch.utils.data.DataLoader(Data(), num_workers=1))
"""
    assert str(failure(source, python=real_torch.python)[0]) == "ValueError at r.py:4: bad row"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("RuntimeError", "bad shape [2, 3] at 0x7f01"), ("RuntimeError", "sizes do not match")),
        (("ImportError", "cannot import name 'a'"), ("ModuleNotFoundError", "No module named 'b'")),
        (("RuntimeError", "matrix is singular"), ("torch._C._LinAlgError", "matrix is singular")),
        (
            ("RuntimeError", "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", 3),
            ("torch.AcceleratorError", "CUDA error: an illegal memory access was encountered", 9),
        ),
        (
            ("RuntimeError", "CUDA out of memory. Tried to allocate 2 GiB", 3),
            ("torch.OutOfMemoryError", "CUDA out of memory. Tried to allocate 20 MiB", 4),
        ),
    ],
)
def test_rewording_does_not_make_another_failure(first, second):
    assert same_failure(raised(*first), raised(*second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("RuntimeError", "no", 3), ("RuntimeError", "no", 4)),
        (("RuntimeError", "bad shape"), ("TypeError", "unexpected keyword")),
        (
            ("AttributeError", "module 'torch' has no attribute 'linalg'"),
            ("AttributeError", "module 'torch.linalg' has no attribute 'solve'"),
        ),
        (
            ("RuntimeError", "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
            ("RuntimeError", "The NVIDIA driver on your system is too old (found version 10000)."),
        ),
        (
            ("RuntimeError", "CUDA error: no kernel image is available for execution"),
            ("RuntimeError", "CUDA error: unspecified launch failure"),
        ),
    ],
)
def test_another_fault_is_another_failure(first, second):
    assert not same_failure(raised(*first), raised(*second))


def test_one_helper_failing_for_two_callers_is_two_failures():
    source = "import sys\ndef check(ok): assert ok\ncheck(sys.argv[1] != 'a')\ncheck(False)"
    assert not same_failure(failure(source, "a")[0], failure(source, "b")[0])


def test_exits_are_told_apart_by_status_and_by_last_words():
    source = "import sys, warnings\nwarnings.warn(sys.argv[2])\nsys.exit(eval(sys.argv[1]))"

    def leaving(value, warning="old"):
        return failure(source, repr(value), warning)[0]

    assert same_failure(leaving("loss is 3.1"), leaving("loss is 7.5", "new"))
    assert same_failure(leaving(3), leaving(3, "new"))
    assert not same_failure(leaving("loss is 3.1"), leaving("dataset missing"))
    assert not same_failure(leaving(3), leaving(4))


def test_signals_and_hangs_are_not_each_other():
    kinds = [Symptom("signal", "SIGSEGV"), Symptom("signal", "SIGKILL"), Symptom("hang")]
    assert [[same_failure(a, b) for b in kinds] for a in kinds] == [
        [True, False, False],
        [False, True, False],
        [False, False, True],
    ]


def test_match_reads_all_output_but_not_the_code_that_a_traceback_quotes():
    symptom, ending = failure("print('step 7')\nMish = 1/0\n")
    assert matches(r"step \d", ending, symptom)
    assert matches("ZeroDivision", ending, symptom)
    assert not matches("Mish", ending, symptom)


def test_a_traceback_from_a_distributed_rank_is_read():
    lines = ["Traceback (most recent call last):", '  File "r.py", line 2, in f', "KeyError: 'a'"]
    ending = Ending(0, 1, stderr="".join(f"[rank0]: {line}\n" for line in lines))
    assert str(read_symptom(ending, lambda f, n: f"{f}:{n}")) == "KeyError at r.py:2: 'a'"
