import gc
import weakref

import commands
import numpy as np
import pytest

import grape
from grape.plugin import room

ARRAYS = []


class Contracting(grape.Algorithm):
    value = grape.Variable(np.float64, merge=grape.MIN)
    _mail = grape.Messages(np.float64)
    _lists = grape.Lists(np.int64)

    def peval(self, g):
        self.g, self.own = g, np.zeros(g.size)
        ARRAYS.extend(map(weakref.ref, (self.own, self.value.base)))
        self._mail.send(g.index, 1.0)
        if g.level == 0:
            g.contract(g.index // 2)

    def inceval(self, g, changed):
        pass

    def expand(self, g, above):
        pass

    def table(self, g):
        return {"degree": np.diff(g.offsets)}


@pytest.fixture
def without_collector():
    ARRAYS.clear()
    gc.disable()
    yield
    gc.enable()


def test_a_finished_run_frees_its_arrays_without_the_collector(without_collector):
    with grape.load("karate", fragments=2) as graph:
        result = grape.run(Contracting, graph)
        assert len(ARRAYS) == 8 and all(array() is None for array in ARRAYS) and result.to_dict()[0] == 16


def test_a_query_that_runs_afresh_after_each_batch_keeps_only_its_last_run(without_collector):
    with grape.load("karate") as graph:
        graph.watch(Contracting)
        graph.update(add=[(0, 9, 1)])
        assert len(ARRAYS) == 8 and all(array() is None for array in ARRAYS[:4])


@pytest.mark.parametrize("flag", [("--walks", 10**12), ("--length", 2**31 - 1, "--walks", 1000)])
def test_walks_that_cannot_fit_are_refused_in_one_line(flag):
    printed = commands.refused("run", "walks", "karate", *flag)
    assert "Lower --walks or --length" in printed and len(printed.splitlines()) == 1


@pytest.mark.parametrize(
    ("job", "flag"),
    [
        (["betweenness", "--fragments", 2, "--no-copy-graph"], "--lanes"),
        (["cf"], "--factors"),
        (["triangles-spectral"], "--eigenvalues"),
    ],
)
def test_a_parameter_that_sizes_an_array_beyond_the_limit_is_named(monkeypatch, job, flag):
    monkeypatch.setattr(room, "memory_limit", lambda: 1 << 20)
    assert f"Lower {flag}" in commands.refused("run", job[0], "road:150", *job[1:], flag, 1000)


def test_a_user_s_variable_or_array_that_cannot_fit_is_refused_without_a_traceback():
    class Wide(grape.Algorithm):
        width: int = 1
        length: int = 1
        rows = grape.Variable(np.float64, shape=lambda self: self.width)

        def peval(self, g):
            self.rows[0] = np.empty(self.length).size

    with pytest.raises(grape.GrapeError, match=r"^the variable rows would take"):
        grape.run(Wide, "karate", width=10**13)
    with pytest.raises(grape.GrapeError, match=r"^the plugin ran out of memory while in peval"):
        grape.run(Wide, "karate", length=10**17)
