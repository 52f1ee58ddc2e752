"""The CUDA, cuDNN and source axes, over the catalog's builds."""

import pytest
from packaging.version import Version

from torch_bisect.catalog.builds import known_builds
from torch_bisect.catalog.cards import Card, capability_of, parse_card
from torch_bisect.catalog.rules import Machine
from torch_bisect.errors import BadInputError
from torch_bisect.matrix.expand import expand, releases_entry
from torch_bisect.matrix.offer import Offer
from torch_bisect.matrix.parse import parse_matrix

CUDNNS = [Version(text) for text in ("8.5.0.96", "8.9.2.26", "8.9.6.50", "9.1.0.70", "9.10.2.21")]
OFFICIAL = Offer(known_builds("linux"), cudnns=lambda build: CUDNNS)
UNREACHED = Offer([b for b in known_builds("linux") if b.source != "pytorch"], fallback=True)


def made(text, *cards, driver=None, offer=OFFICIAL):
    machine = Machine("linux", tuple(map(parse_card, cards)), driver) if cards else None
    return expand(parse_matrix(text.encode()), offer, "3.11", machine)


def ids(*arguments, **options):
    return [cell.id for cell in made(*arguments, **options).cells]


def test_cuda_is_an_axis_and_pypi_is_preferred_for_its_own_variant():
    cells = made("torch: 2.1.2\ncuda: [12.1, cu118, cpu]").cells
    assert [(cell.id, cell.source) for cell in cells] == [
        ("2.1.2-cpu", "pytorch"),
        ("2.1.2-cu118", "pytorch"),
        ("2.1.2-cu121", "pypi"),
    ]


def test_conda_forge_stands_in_only_when_asked_or_when_the_official_variant_is_out_of_reach():
    assert ids("torch: 2.1.2\ncuda: 11.8", offer=UNREACHED) == ["2.1.2-cu118-conda"]
    assert ids("torch: 2.1.2\ncuda: 11.8\nsource: conda-forge") == ["2.1.2-cu118-conda"]
    assert ids("torch: 2.1.2", "T4", driver="535", offer=UNREACHED) == ["2.1.2-cu121"]


@pytest.mark.parametrize(
    ("releases", "cards", "driver"),
    [
        (">=2.4,<2.8", ["RTX 4090"], "570"),
        (">=1.13,<2.1", ["RTX 4090"], "570"),  # Its FFTs fail, as they do for its owner.
        (">=2.5,<2.11", ["A40"], "530.30.02"),  # By minor-version compatibility.
        (">=2.6,<2.11", ["RTX 3090", "GTX 1080"], "580"),  # The second card is for the screen.
        (">=1.0", ["GPU 0"], "580"),
    ],
)
def test_a_plain_version_is_the_build_that_pip_gives_wherever_that_runs(releases, cards, driver):
    machine = Machine("linux", tuple(Card(name, capability_of(name)) for name in cards), driver)
    found = expand(parse_matrix(f"torch: '{releases}'".encode()), OFFICIAL, "3.11", machine)
    assert {cell.source for cell in found.cells} == {"pypi"}
    assert not found.ruled_out


@pytest.mark.parametrize(
    ("release", "cards", "driver", "pips", "nearest"),
    [
        ("2.4.0", ["RTX 3090"], "470.82.01", "cu121", "cu118"),
        ("2.8.0", ["GTX 1080"], "580", "cu128", "cu126"),
        ("2.8.0", ["GTX 1080", "RTX 3090"], "580", "cu128", "cu126"),
        ("2.7.1", ["RTX 5090"], "570", "cu126", "cu128"),
        ("2.7.1", ["RTX 5090", "GTX 1080"], "570", "cu126", "cu128"),
        ("2.11.0", ["RTX 4090"], "570", "cu130", "cu129"),
        ("1.3.1", ["RTX 2080"], "410.48", "cu101", "cu100"),
        ("1.12.1", ["A100"], "535", "cu102", "cu113"),
    ],
)
def test_the_nearest_variant_takes_the_place_of_one_that_cannot_run(
    release, cards, driver, pips, nearest
):
    found = made(f"torch: {release}", *cards, driver=driver)
    assert [cell.variant for cell in found.cells] == [nearest]
    assert [(row.cell.source, row.cell.variant) for row in found.ruled_out] == [("pypi", pips)]


@pytest.mark.parametrize("cards", [(), (parse_card("RTX 4090"),)])
@pytest.mark.parametrize(
    ("good", "bad", "variants"),
    [
        ("2.5.1+cu118", "2.7.0+cu118", ["cu118", "cu118", "cu118"]),
        ("2.5.1", "2.7.0+cu118", ["cu124", "cu124", "cu118"]),
        ("2.5.1+cu118", "2.7.0", ["cu118", "cu124", "cu126"]),
    ],
)
def test_the_releases_between_two_ends_get_a_variant_only_if_both_name_it(
    cards, good, bad, variants
):
    entry = releases_entry(good, bad, OFFICIAL.releases)
    found = expand([entry], OFFICIAL, "3.11", Machine("linux", cards, "570") if cards else None)
    assert [cell.variant for cell in found.cells] == variants


def test_a_variant_that_was_named_is_ruled_out_and_never_replaced():
    found = made("torch: 2.8.0+cu128", "GTX 1080", driver="580")
    assert [(row.cell, row.reason) for row in found.ruled_out] == [(found.cells[0], "arch_dropped")]


def test_a_build_is_kept_while_one_of_the_cards_can_run_it():
    found = made("torch: 2.8.0+cu128", "GTX 1080", "RTX 3090", driver="580")
    assert not found.ruled_out
    assert "GTX 1080" in found.caveats["2.8.0-cu128"][0]


def test_cudnn_is_an_axis_and_a_short_version_is_its_last():
    assert ids("torch: 1.13.1\ncudnn: [8.9, 8.5.0]") == [
        "1.13.1-cu117-cudnn8.5.0",
        "1.13.1-cu117-cudnn8.9.6",
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("torch: 1.9.0+cu102\ncudnn: 8.5", "its own cuDNN 7.6.5 is linked statically"),
        ("torch: 2.4.0\ncudnn: 8.9.6", "built against cuDNN 9, another major"),
        ("torch: 2.1.0+cu121\ncudnn: 8.5", "built against cuDNN 8.9, and refuses an older one"),
        ("torch: 1.13.1\ncudnn: 8.9.9", r"not published for its CUDA \(nearest: 8.9.6\)"),
        ("torch: 2.1.0+cpu\ncudnn: 8.9", "a CPU build has no cuDNN"),
    ],
)
def test_an_impossible_pair_is_refused_with_the_reason(text, reason):
    with pytest.raises(BadInputError, match=reason):
        made(text)


def test_an_impossible_pair_among_possible_ones_is_left_out_and_named():
    found = made("torch: [1.13.1, 2.4.0]\ncudnn: 8.9.6")
    assert [cell.torch for cell in found.cells] == ["1.13.1"]
    assert found.notes[0].startswith("cuDNN 8.9.6 cannot go under 2.4.0-cu121:")


def test_a_cudnn_that_dropped_the_card_is_ruled_out():
    offer = Offer(known_builds("linux"))
    found = made("torch: 2.6.0+cu124\ncudnn: [9.10.2, 9.11.0]", "V100", driver="580", offer=offer)
    assert [(row.cell.cudnn, row.reason) for row in found.ruled_out] == [("9.11.0", "arch_dropped")]
