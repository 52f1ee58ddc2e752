import pytest

from torch_bisect.symptoms.cuda import read_shortage
from torch_bisect.symptoms.outputs import compare_outputs, kept_output


def differs(first, second, tolerance=1e-4):
    sides = (tuple([side] if isinstance(side, str) else side) for side in (first, second))
    return bool(compare_outputs(*sides, tolerance).changed)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("[-3, 0, 0, 3]", "[-4, -1, 0, 3]"),
        ("count 1000000", "count 1000001"),
        ("loss 0.5", "loss 0.6"),
        ("loss 0.3100", "loss nan"),
        ("1e-05", "2e-05"),
        ("True", "False"),
        ("torch.int64", "torch.int32"),
        ("shape [2, 3]", "shape [2, 3, 1]"),
        ("a\nb", "a"),
        (["run x1 took 0.3: 5", "run k2 took 0.4: 5"], ["run b7 took 0.3: 6", "run c took 0.5: 6"]),
        (["loss 0.31", "loss 0.35"], ["loss nan", "loss nan"]),
        (["retry\nsum 5", "sum 5"], ["sum 6", "sum 6"]),
    ],
)
def test_a_changed_result_is_seen(first, second):
    assert differs(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0.12345678", "0.12345679"),
        ("tensor([0.1234])", "tensor([0.1235])"),
        ("residual 1e-08", "residual 3e-08"),
        ("tensor([1., 2.])", "tensor([ 1.0000,  2.0000])"),
        ("nan -inf", "nan -inf"),
        ("tensor(1., grad_fn=<SumBackward>)", "tensor(1., grad_fn=<SumBackward0>)"),
        ("<Net at 0x7f31a2b4c5d6> 2", "<Net at 0x7f99e0011223> 2"),
        ("2026-01-01 10:00:59 loss 2, took 0.1s", "2026-01-02 10:01:00 loss 2, took 0.9s"),
        ("10%\r100% 5", "20%\r70%\r100% 5"),
        (["random 0.1 sum 5", "random 0.2 sum 5"], ["random 7.1 sum 5", "random 9.2 sum 5"]),
        (["/tmp/a1/x 5", "/tmp/9b_c/x 5"], ["/tmp/zz/x 5", "/tmp/3/x 5"]),
    ],
)
def test_rounding_and_noise_are_no_change(first, second):
    assert not differs(first, second)


def test_the_tolerance_is_the_users():
    assert not differs("1.00", "1.05", tolerance=0.1)
    assert differs("0.12345678", "0.12345679", tolerance=0)


def test_a_cells_own_version_and_folder_are_no_result():
    first, second = (
        kept_output(f"torch {v} at /store/{key}/lib/site-packages/torch: 11.9.0", [v])
        for v, key in (("1.9.0", "ab"), ("1.10.0", "cd"))
    )
    assert first == second
    assert "11.9.0" in first


def test_noise_beside_fixed_words_leaves_nothing_to_compare():
    noisy = ("loss 0.1\ndone", "loss 0.2\ndone")
    assert not compare_outputs(noisy, ("loss 7.3\ndone",), 1e-4).is_telling
    assert compare_outputs(("True",), ("True",), 1e-4).is_telling


@pytest.mark.parametrize(
    ("holders", "others"),
    [
        ("Process 7 has 6.00 GiB memory in use. Including non-PyTorch memory, this process has", 6),
        ("Process 7 has 5.00 GiB memory in use. Process 8 has 2.00 GiB memory in use.", 2),
        ("Process 7 has 7.00 GiB memory in use.", 0),
    ],
)
def test_an_out_of_memory_error_says_what_others_hold(holders, others):
    said = f"Tried to allocate 2.00 MiB. GPU 1 has a total capacity of 8.00 GiB. {holders}"
    shortage = read_shortage(said)
    assert (shortage.gpu, shortage.wanted, shortage.total) == (1, 2**21, 2**33)
    assert shortage.others == others * 2**30
