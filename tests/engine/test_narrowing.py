import pickle

import commands
import networkx as nx
import numpy as np
import pytest

import grape

PAIR = np.dtype([("count", "i2"), ("share", "f4")])


def plugin(declaration, peval):
    return type("Mine", (grape.Algorithm,), {"x": declaration, "peval": peval, "inceval": lambda *_: None})


def assign(value):
    return lambda self, g: setattr(self, "x", value)


def assign_items(value):
    return lambda self, g: self.x[: g.inner].__setitem__(slice(None), value)


def add(*values):
    return lambda self, g: [self.x.add(value) for value in values]


@pytest.mark.parametrize(
    ("declaration", "peval", "cause"),
    [
        (grape.Variable(np.int32), assign(np.array([2**40])), "x is int32, which cannot hold 1099511627776"),
        (grape.Variable(np.int32), assign_items(np.array([2**40])), "x is int32, which cannot hold"),
        (grape.Variable(np.int64), assign_items(0.5), "cannot hold 0.5"),
        (grape.Variable(np.int64), assign(np.inf), "cannot hold inf"),
        (grape.Variable(np.uint64), assign(np.int64(-1)), "cannot hold -1"),
        (grape.Variable(np.float32), assign(np.int64(2**24 + 1)), "cannot hold 16777217"),
        (grape.Variable(np.float32), assign(1e300), "cannot hold 1e.300"),
        (grape.Variable(np.float64), assign(1j), "cannot hold 1j"),
        (grape.Variable(PAIR), assign((0.5, 0.5)), "count.* cannot hold 0.5"),
        (grape.Aggregate(np.int64), add(0.6), "cannot hold 0.6"),
        (grape.Aggregate(np.int64, shape=2), add([1, 0.6]), "cannot hold 0.6"),
        (grape.Aggregate(np.int8), add(100), "does not fit int8"),
        (grape.Aggregate(np.int64), add(2**62), "does not fit int64"),
        (grape.Aggregate(np.float64, merge=grape.MIN), add(np.nan), "NaN"),
        (grape.Aggregate(np.int64, shape=None), add([1], [1, 2]), r"shapes \(1,\) and \(2,\)"),
        (grape.Lists(np.int32), lambda self, g: self.x.offer(g.offsets, g.targets + np.int64(2**40)), "cannot hold"),
    ],
)
def test_what_would_lose_information_is_refused(declaration, peval, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run(plugin(declaration, peval), nx.path_graph(4), fragments=2)


@pytest.mark.parametrize(
    ("dtype", "value", "held"),
    [(np.int32, np.int64(7), 7), (np.int8, 3.0, 3), (np.float32, 0.1, float(np.float32(0.1))), (bool, 5, True)],
)
def test_what_fits_is_taken(dtype, value, held):
    for peval in (assign(value), assign_items(value)):
        assert grape.run(plugin(grape.Variable(dtype), peval), nx.path_graph(2)).to_dict() == {0: held, 1: held}


def test_a_copy_of_a_variable_and_what_is_computed_from_it_are_ordinary_arrays():
    def peval(self, g):
        self.x.copy()[0] = 0.5
        assert type(self.x + 1) is type(pickle.loads(pickle.dumps(self.x))) is np.ndarray
        assert type(self.x.sum()) is np.int64

    assert grape.run(plugin(grape.Variable(np.int64), peval), nx.path_graph(2)).to_dict() == {0: 0, 1: 0}


@pytest.mark.parametrize("merge", [grape.MIN, grape.MAX])
@pytest.mark.parametrize("fragments", [1, 2, 3])
def test_nan_under_min_or_max_is_refused_on_any_partition(merge, fragments):
    def peval(self, g):
        self.x[g.neighbors(0)] = np.nan if g.index[0] == 0 else 1.0

    with pytest.raises(grape.GrapeError, match="x holds NaN"):
        grape.run(
            plugin(grape.Variable(np.float64, merge=merge, one_way=True), peval), nx.path_graph(3), fragments=fragments
        )


def test_aggregates_that_clash_only_between_ranks_are_refused_on_all():
    class Clash(grape.Algorithm):
        by_shape: bool
        _total = grape.Aggregate(np.int64)
        _rows = grape.Aggregate(np.int64, shape=None)

        def peval(self, g):
            if self.by_shape:
                self._rows.add(np.ones(g.number + 1, int))
            else:
                self._total.add(2**62)

    for by_shape, cause in ((True, "shapes"), (False, "does not fit")):
        with pytest.raises(grape.GrapeError, match=cause):
            commands.run_on(3, Clash, "karate", by_shape=by_shape)


def to_copies(value):
    return lambda self, g: self.x.fill(value)


def send(value):
    return lambda self, g: self.x.send(np.zeros(g.inner, np.int64), value)


def contract(value):
    return lambda self, g: g.level or g.contract(np.zeros(g.size, np.int64), columns={"x": np.full(g.inner, value)})


@pytest.mark.parametrize(
    ("declaration", "peval"),
    [
        (grape.Variable(np.int8, merge=grape.SUM), to_copies(100)),
        (grape.Variable(np.int8, merge=grape.SUM, shape=2), to_copies(-100)),
        (grape.Variable(np.int64, merge=grape.SUM), to_copies(2**62)),
        (grape.Variable(np.uint64, merge=grape.SUM), to_copies(2**63)),
        (grape.Variable(np.int8, merge=lambda a, b: a + b), to_copies(100)),
        (grape.Messages(np.uint8, grape.SUM), send(64)),
        (grape.Aggregate(np.int8, merge=lambda a, b: a + b), add(100)),
        (None, contract(2**61)),
    ],
)
def test_a_sum_that_the_engine_makes_does_not_wrap(declaration, peval):
    with pytest.raises(grape.GrapeError, match=r"x'?: .* does not fit u?int"):
        grape.run(plugin(declaration, peval), nx.path_graph(4), fragments=2)


def test_a_sum_may_reach_the_limit_of_its_type():
    result = grape.run(plugin(grape.Variable(np.int8, merge=grape.SUM), to_copies(-64)), nx.path_graph(2), fragments=2)
    assert result.to_dict() == {0: -128, 1: -128}


def test_a_sum_that_overflows_on_one_rank_ends_all():
    source = """import numpy as np, grape
class Votes(grape.Algorithm):
    votes = grape.Variable(np.int8, merge=grape.SUM)
    def peval(self, g): self.votes[g.find(0)] = 100
"""
    assert "votes: the sum does not fit int8" in commands.refused(
        "run", commands.write("v.py", source), "karate", ranks=2
    )
