import subprocess
import sys

import pytest

from torch_bisect.environments.sizes import parse_size, size_of
from torch_bisect.environments.store import Store
from torch_bisect.environments.uv import run_uv
from torch_bisect.errors import BadInputError


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "a store", limit=10**9)


def add(store, key, *packages):
    with store.lease(key), store.changing() as scratch:
        target = ("--python", sys.executable, "--target", scratch / "new")
        run_uv(store.uv_cache, scratch, "pip", "install", "--no-deps", *target, *packages)
        store.add(key, scratch / "new", key)


def labels(store):
    return [stored.label for stored in store.contents()]


def test_the_least_recently_used_goes_first_and_its_wheels_go_with_it(store):
    add(store, "a", "pygments==2.17.0")
    add(store, "b", "pygments==2.18.0")
    add(store, "c", "six==1.16.0")
    with store.lease("a"):
        pass
    before, freed = store.size(), size_of(store.path("b"))
    store.limit = before - 1
    store.trim()
    assert labels(store) == ["c", "a"]
    assert store.size() <= before - freed


def test_a_shared_wheel_is_stored_once_and_outlives_one_of_its_users(store):
    add(store, "a", "pygments==2.18.0", "idna==3.7")
    alone = store.size()
    add(store, "b", "pygments==2.18.0")
    assert store.size() - alone < size_of(store.path("b")) / 10
    store.limit = store.size() - 1
    store.trim()
    assert labels(store) == ["b"]
    assert (store.path("b") / "pygments/lexer.py").stat().st_nlink == 2


def test_an_evicted_wheel_can_be_installed_again(store):
    add(store, "a", "six==1.16.0")
    store.evict_until(lambda: False)
    add(store, "a", "six==1.16.0")
    assert "1.16.0" in (store.path("a") / "six.py").read_text()


def test_one_in_use_by_another_process_stays_until_that_process_dies(store):
    add(store, "a", "six==1.16.0")
    holder = """
import sys, pathlib
from torch_bisect.environments.store import Store
with Store(pathlib.Path(sys.argv[1]), 0).lease("a"):
    print(flush=True)
    input()
"""
    command = [sys.executable, "-c", holder, store.root.parent]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        store.clear()
        assert labels(store) == ["a"]
        process.kill()
    store.clear()
    assert store.size() == 0


def test_an_environment_with_a_damaged_record_is_not_used(store):
    add(store, "a", "six==1.16.0")
    (store.path("a") / "torch-bisect.json").write_text("{")
    assert not store.has("a")
    add(store, "a", "six==1.16.0")
    assert store.has("a")


def test_clearing_leaves_what_else_is_in_the_folder(store):
    theirs = store.root.parent / "thesis.tex"
    theirs.write_text("x")
    store.clear()
    assert theirs.exists()


def test_sizes_need_a_unit():
    sizes = [parse_size(text, "cap") for text in ("30GB", "1.5 gb", "2GiB", "500M", "0")]
    assert sizes == [30 * 10**9, 15 * 10**8, 2**31, 5 * 10**8, 0]
    for text in ("30", "lots", "-1GB"):
        with pytest.raises(BadInputError, match="like 30GB"):
            parse_size(text, "cap")
