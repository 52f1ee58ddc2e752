"""Real packages, swapped one at a time across a boundary between real wheels."""

import json
from pathlib import Path

import pytest

from support.tools import cli, cli_json, x86_64_only

pytestmark = x86_64_only
OLD = {"id": "old", "torch": "1.8.1", "with": ["six==1.12.0", "idna==2.9", "toml==0.10.0"]}
NEW = {"id": "new", "torch": "1.9.0", "with": ["six==1.15.0", "idna==2.10"]}
HEAD = """from pkg_resources import parse_version, working_set
def since(name, version):
    return name in working_set.by_key and (
        working_set.by_key[name].parsed_version >= parse_version(version))
"""


def boundary_of(body, cells=(OLD, NEW), flags=("--deterministic",)):
    Path("m.yaml").write_text(json.dumps({"cells": [{"python": "3.7"} | c for c in cells]}))
    Path("r.py").write_text(HEAD + body)
    [boundary] = cli_json("run", "r.py", "--matrix", "m.yaml", "--gpu=none", *flags)["boundaries"]
    return boundary


def test_a_dependency_is_blamed_and_narrowed_to_a_version_that_neither_side_has():
    boundary = boundary_of("assert not since('numpy', '1.20.2')", flags=())
    assert boundary["differences"]["numpy"] == ["1.20.1", "1.20.3"]
    assert boundary["cause"] == "numpy"
    versions = boundary["blame"]["versions"]
    assert (versions["before"], versions["after"], versions["untested"]) == ("1.20.1", "1.20.2", [])
    said = cli("report").stdout
    assert "The cause is numpy, not torch." in said
    assert "pip install numpy==1.20.1" in said


@pytest.mark.parametrize(
    ("fails", "cause", "kind", "suspects"),
    [
        ("not since('six', '1.14')", "six", "alone", ["six"]),
        ("not since('toml', '0.1')", "toml", "alone", ["toml"]),
        ("since('six', '1.15') and since('torch', '1.9')", None, "together", ["torch", "six"]),
        ("since('six', '1.15') or since('torch', '1.9')", None, "also", ["six"]),
        pytest.param(
            "1 / (since('six', '1.15') == since('torch', '1.9')) and since('six', '1.15')", None,
            "among", ["six", "torch"], marks=pytest.mark.slow),
    ],
)  # fmt: skip
def test_the_cause_is_named_only_when_one_thing_carries_the_change(fails, cause, kind, suspects):
    boundary = boundary_of(f"assert not ({fails})")
    assert (boundary["cause"], boundary["blame"]["kind"]) == (cause, kind)
    assert set(boundary["blame"]["suspects"]) == set(suspects)


def test_a_version_that_the_bad_cell_cannot_take_is_not_offered_as_its_cure():
    body = (
        "1 / (since('six', '1.15') or not since('torch', '1.9'))\nassert not since('six', '1.13')"
    )
    boundary = boundary_of(body)
    assert (boundary["cause"], boundary["blame"]["versions"]["after"]) == ("six", "1.13.0")
    assert boundary["blame"]["install"] is None


@pytest.mark.slow
def test_python_is_a_suspect_too():
    cells = [{"id": f"p{minor}", "torch": "1.9.0", "python": f"3.{minor}"} for minor in (7, 8)]
    assert boundary_of("import sys\nassert sys.version_info < (3, 8)", cells)["cause"] == "python"


@pytest.mark.slow
def test_a_changed_output_has_a_cause():
    flags = ("--compare", "output", "--deterministic")
    assert boundary_of("print(since('idna', '2.10'))", flags=flags)["cause"] == "idna"
    both = boundary_of("print(since('idna', '2.10'), since('torch', '1.9'))", flags=flags)
    assert (both["cause"], both["blame"]["kind"]) == (None, "also")


def test_torch_is_not_blamed_for_what_its_cuda_may_have_done():
    cells = [{"torch": "1.2.0"}, {"torch": "1.3.0"}]
    boundary = boundary_of("import torch\nassert torch.version.cuda < '10.1'", cells)
    assert boundary["cause"] is None
    assert {"torch", "cuda"} <= set(boundary["blame"]["suspects"])
