import os
from pathlib import Path

import commands
import pytest

# The package's own folder is as old as the install, so these tests use one that is built from the source as it is now.
GRAPE = """
import pathlib, sys
from grape.kernels import cache
from grape.frontends.cli.main import main

cache.PREBUILT = pathlib.Path(sys.argv.pop(1))
main()
"""
PLUGIN = """
import numpy as np, grape

@grape.kernel
def own_kernel(g, values):
    for u in range(g.size):
        values[u] = 1

class Mine(grape.Algorithm):
    triple = grape.Variable(np.uint16, merge=grape.MAX, shape=3)
    total = grape.Variable(np.float32, merge=grape.SUM)

    def peval(self, g):
        own_kernel(g, self.triple)
        self.total[:] = 1

    def inceval(self, g, changed):
        pass
"""


@pytest.fixture(scope="module")
def prebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package") / "prebuilt"
    text, status = commands.python("-m", "grape.tools.prebuilding", folder)
    assert status == 0, text
    return folder


def compiled_by(prebuilt, *words, ranks=1, script=GRAPE, **settings):
    """The names of the kernels that a command compiles when the user's cache is empty."""
    environment = os.environ | {"GRAPE_CACHE_DIR": "cache"} | settings
    text, status = commands.python("-c", script, prebuilt, *words, ranks=ranks, env=environment)
    assert status == 0, text
    return {path.parent.name.rpartition("_")[0] for path in Path("cache").rglob("*.kernel")}


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_first_run_compiles_nothing(prebuilt, ranks):
    commands.write("g.csv", "from,to,cost\na,b,1.25\nb,c,300\n")
    assert not compiled_by(prebuilt, "run", "sssp", ranks=ranks, NUMBA_NUM_THREADS="1")
    assert not compiled_by(prebuilt, "run", "pagerank", "g.csv", "--directed", "--output", "out.csv", ranks=ranks)


def test_a_plugin_with_new_types_of_variable_compiles_only_its_own_kernel_and_none_to_debug(prebuilt):
    commands.write("mine.py", PLUGIN)
    assert not compiled_by(prebuilt, "run", "mine.py", "--fragments", 3, "--debug")
    assert compiled_by(prebuilt, "run", "mine.py", "--fragments", 3) == {"own_kernel"}


def test_checking_a_new_plugin_compiles_only_its_own_kernel(prebuilt):
    commands.grape("new", "mine.py")
    in_one_process = "from grape.tools.checking.check import *; check_plugin(CheckRequest('mine.py'), print, [])"
    assert compiled_by(prebuilt, script=GRAPE.replace("main()", in_one_process)) == {"spread"}


def test_code_for_another_processor_is_not_used(prebuilt):
    call = "import numpy; from grape.graph.ranges import _search; _search(*numpy.zeros((2, 1), int))"
    script = GRAPE.replace("main()", call)
    for settings, compiles in (({}, False), ({"NUMBA_CPU_NAME": "generic"}, True)):
        text, status = commands.python("-c", script, prebuilt, env=os.environ | {"GRAPE_CACHE_DIR": "cache"} | settings)
        assert status == 0, text
        assert Path("cache").exists() == compiles
