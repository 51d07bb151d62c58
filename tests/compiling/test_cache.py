import os
from pathlib import Path

import commands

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


def printed(cache, base=10, factor=2, ranks=1):
    commands.write("helper.py", HELPER.format(base, factor))
    environment = os.environ | {"GRAPE_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": "1"}
    text, status = commands.python(commands.write("script.py", SCRIPT), ranks=ranks, env=environment)
    assert status == 0, text
    return sorted(part.split(">")[0] for part in text.split("<")[1:])


def test_one_rank_compiles_and_an_edit_in_another_file_is_never_missed():
    assert printed("cache", ranks=3) == ["20 compiled", "20 loaded", "20 loaded"]
    assert printed("cache") == ["20 loaded"]
    assert printed("cache", base=11) == ["22 compiled"]
    assert printed("cache", factor=3) == ["30 compiled"]
    for path in Path("cache").rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:50])
    assert printed("cache") == ["20 compiled"]


def test_kernels_run_where_no_cache_can_be_written():
    assert printed(commands.write("a-file", "") + "/cache") == ["20 compiled"]
