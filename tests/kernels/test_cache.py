import os
from pathlib import Path

import commands
import pytest

from grape.kernels import cache

SCRIPT = """
import helper, grape
from numba.core import event

@grape.kernel
def answer():
    return helper.double(helper.BASE)

with event.install_recorder("numba:compile") as recorder:
    print(f"<{answer()} {'compiled' if recorder.buffer else 'loaded'}>")
"""
HELPER = "import grape\nBASE = {}\n@grape.kernel\ndef double(x):\n    return {} * x\n"


def printed(folder, base=10, factor=2, ranks=1, **settings):
    commands.write("helper.py", HELPER.format(base, factor))
    environment = os.environ | {"GRAPE_CACHE_DIR": folder, "PYTHONDONTWRITEBYTECODE": "1"} | settings
    text, status = commands.python(commands.write("script.py", SCRIPT), ranks=ranks, env=environment)
    assert status == 0, text
    return sorted(part.split(">")[0] for part in text.split("<")[1:])


def test_one_rank_compiles_and_an_edit_in_another_file_is_never_missed():
    assert printed("cache", ranks=3) == ["20 compiled", "20 loaded", "20 loaded"]
    assert printed("cache", NUMBA_NUM_THREADS="1") == ["20 loaded"]
    assert printed("cache", base=11) == ["22 compiled"]
    assert printed("cache", factor=3) == ["30 compiled"]
    for path in Path("cache").rglob("*.kernel"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    assert printed("cache") == ["20 compiled"]


@pytest.fixture
def folders(monkeypatch):
    """Empty ones in place of the package's and the user's."""
    prebuilt, users = Path("prebuilt"), Path("users")
    prebuilt.mkdir()
    users.mkdir()
    monkeypatch.setattr(cache, "PREBUILT", prebuilt)
    monkeypatch.setattr(cache, "user_folder", lambda: users)
    return prebuilt, users


def test_an_entry_that_is_cut_short_moved_or_has_any_bit_flipped_is_not_read(folders):
    name, other = Path("a.kernel"), Path("b.kernel")
    cache.write(name, b"code")
    data = (folders[1] / name).read_bytes()
    for folder in reversed(folders):
        (folder / name).write_bytes(data)
        assert cache.read(name) == b"code"
        (folder / other).write_bytes(data)
        assert cache.read(other) is None
        for at in range(len(data)):
            for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
                (folder / name).write_bytes(damaged)
                assert cache.read(name) is None


def test_the_user_s_cache_makes_up_for_a_damaged_entry_of_the_package(folders):
    name = Path("a.kernel")
    (folders[0] / name).write_bytes(b"damaged")
    cache.write(name, b"code")
    assert cache.read(name) == b"code"
    assert (folders[0] / name).read_bytes() == b"damaged"


def test_an_entry_that_another_user_could_have_written_is_made_again(folders):
    name = Path("a.kernel")
    cache.write(name, b"code")
    (folders[1] / name).chmod(0o666)
    assert cache.read(name) is None
    cache.write(name, b"code")
    assert cache.read(name) == b"code"


def test_kernels_run_where_no_cache_can_be_written():
    assert printed(commands.write("a-file", "") + "/cache") == ["20 compiled"]


VARIED = """
import numpy as np, grape

@grape.kernel
def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)

@grape.kernel
def varied(g):
    a, b, seen = g.neighbors(0), g.neighbors(1), {"x": 1.5}
    np.random.seed(1)
    either = a if len(a) < len(b) else np.sort(b)[::-1].copy()
    shared = np.intersect1d(a, b).size + len(set(a) & set(b)) + np.searchsorted(a, a[-1]) + (a[0] in b)
    rest = np.concatenate((a, b[1:])).size + either.size + (a + 1).size + g.index[a].size + len(list(a))
    return shared, rest, np.dot(g.weights(0), g.weights(0)), seen["x"], depth(3), np.random.randint(1), a

class Varied(grape.Algorithm):
    def peval(self, g):
        self.found = varied(g), varied.__wrapped__(g)
    def partial(self, g):
        return all(np.array_equal(*pair) for pair in zip(*self.found))

print(grape.run(Varied, "karate").value)
"""


def test_varied_kernels_give_plain_python_s_answer_compiled_and_from_the_cache():
    environment = os.environ | {"GRAPE_CACHE_DIR": "cache"}
    for _ in range(2):
        assert commands.python(commands.write("varied.py", VARIED), env=environment)[0] == "[True]\n"


SEARCHING = """
import sys, grape, numpy as np

@grape.kernel
def place(values):
    return np.searchsorted(values, 5)

@grape.kernel
def twice(values):
    return 2 * place(values)

print(place(np.arange(9)), "numba.np.arraymath" in sys.modules, twice(np.arange(9)) if sys.argv[1:] else "")
"""


def test_a_loaded_kernel_imports_none_of_the_compiler_and_a_new_one_can_call_it():
    script, environment = commands.write("script.py", SEARCHING), os.environ | {"GRAPE_CACHE_DIR": "cache"}
    assert commands.python(script, env=environment)[0].split() == ["5", "True"]
    assert commands.python(script, "twice", env=environment)[0].split() == ["5", "False", "10"]
