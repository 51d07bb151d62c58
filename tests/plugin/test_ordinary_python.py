"""Plugins written as people write Python."""

import collections
import dataclasses
import enum
import heapq

import commands
import networkx as nx
import numba
import numpy as np
import pytest
import scipy.sparse

import grape

STAR = nx.DiGraph((leaf, 0) for leaf in range(1, 9))


class Passive(grape.Algorithm):
    def peval(self, g):
        pass

    def inceval(self, g, changed):
        pass


def plugin(**members):
    return type("Mine", (Passive,), members)


class Colour(enum.Enum):
    RED = "r"
    BLUE = "b"


@pytest.mark.parametrize("given", ["BLUE", "b", Colour.BLUE])
def test_a_dataclass_gets_its_parameters_whatever_their_types(given):
    @dataclasses.dataclass
    class Mine(Passive):
        needed: int
        share: int | float = 1
        colour: Colour = Colour.RED

        def partial(self, g):
            return self.needed, self.share, self.colour

    assert grape.run(Mine, STAR, needed=2, share="0.5", colour=given).value == [(2, 0.5, Colour.BLUE)]


def test_a_list_parameter_is_each_fragment_s_own():
    mine = plugin(__annotations__={"seen": list}, seen=[], partial=lambda self, g: self.seen.append(1) or self.seen)
    assert grape.run(mine, STAR, fragments=2).value == [[1], [1]] and not mine.seen


def test_an_aggregate_adds_in_its_own_type():
    def peval(self, g):
        for value in (np.True_, np.True_, np.int32(2**31 - 1), np.int32(2**31 - 1)):
            self.total.add(value)

    mine = plugin(total=grape.Aggregate(np.int64), peval=peval, assemble=lambda self, _: self.total.value)
    assert grape.run(mine, STAR, fragments=2).value == 2**33


def either(a, b):
    return 1 if a or b else 0


def top_two(a, b):
    a["second"] = max(min(a["first"], b["first"]), a["second"], b["second"])
    a["first"] = max(a["first"], b["first"])
    return a


def larger(a, b):
    a["first"], a["second"] = max(a["first"], b["first"]), max(a["second"], b["second"])
    return a


PAIR = np.dtype([("first", "i8"), ("second", "i8")])


@pytest.mark.parametrize(
    ("variable", "expected", "copies_hear"),
    [
        (grape.Variable(np.int8, 0, either), 1, True),
        (grape.Variable(PAIR, (0, 0), top_two), (8, 7), False),
        (grape.Variable(PAIR, (0, 0), larger), (8, 0), True),
        (grape.Variable(np.int64, 0, lambda a, b: a + b if min(a, b) > 50 else max(a, b), idempotent=False), 8, False),
    ],
)
def test_a_merge_of_one_s_own_is_sent_as_its_kind_needs(variable, expected, copies_hear):
    def peval(self, g):
        self.woken = False
        for u in range(g.inner):
            for v in g.neighbors(u):
                new = np.array([(g.index[u], 0) if variable.dtype.names else g.index[u]], variable.dtype)
                self.x[v] = variable.merge.function(self.x[v], new[0])

    def inceval(self, g, changed):
        self.woken = True

    def partial(self, g):
        return self.woken, self.x[g.find(0)].tolist()

    mine = plugin(x=variable, peval=peval, inceval=inceval, partial=partial)
    (woken, at_owner), *copies = grape.run(mine, STAR, fragments=4).value
    assert woken and at_owner == [expected]
    assert {value == expected for _, held in copies for value in held} == {copies_hear}


@dataclasses.dataclass(frozen=True)
class Best:
    who: object
    score: float


def test_ids_are_resolved_inside_any_container_and_records_are_written_by_field():
    first = grape.Column(0, ids=True)
    value = collections.defaultdict(list, best=Best(first, 1.5))
    result = grape.run(plugin(assemble=lambda self, _: value), nx.Graph(["ab"]), output="out.json")
    assert result.value == {"best": Best("a", 1.5)} and result.value["other"] == []
    assert commands.loaded("out.json") == {"best": {"who": "a", "score": 1.5}}
    grape.run(plugin(assemble=lambda self, _: Best(2.5, np.nan)), STAR, output="out.csv")
    assert commands.rows("out.csv")[1:] == [["who", "2.5"], ["score", "nan"]]


def test_a_column_of_python_numbers_stays_numbers():
    assert grape.run(plugin(table=lambda self, g: {"x": g.index.astype(object)}), STAR, fragments=2).to_dict()[3] == 3


def test_check_compares_sparse_results_and_finds_partials_that_cannot_travel():
    grape.check(plugin(assemble=lambda self, _: scipy.sparse.eye_array(2, format="csr")), graphs=2)
    with pytest.raises(grape.GrapeError, match="picklable"):
        grape.check(plugin(partial=lambda self, g: lambda: 1, assemble=lambda *_: 1), graphs=2)


@grape.kernel(cache=True)
@numba.njit
def nearest(g, start=0):
    heap = [(9.0, start)]
    for v, weight in zip(g.neighbors(1), g.weights(1)):
        heapq.heappush(heap, (weight, v))
    return heapq.heappop(heap)


def test_kernels_take_numba_s_habits_and_a_narrower_item_on_a_heap():
    assert grape.run(plugin(partial=lambda self, g: nearest(g)), STAR).value == [(1.0, 0)]


def test_each_plugin_file_imports_from_its_own_folder():
    text = "import grape, aid\nclass P(grape.Algorithm):\n  peval = print\n  def assemble(self, _): return aid.NAME\n"
    for name in "aba":
        commands.write(f"{name}/aid.py", f"NAME = {name!r}")
        assert grape.run(commands.write(f"{name}/p.py", text), STAR).value == name


def undecorated():
    return 1


@grape.kernel
def calling():
    return undecorated()


def generator(self, g):
    yield


def tuples(a, b):
    return a["first"], b["second"]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (lambda: {"vertex": grape.Variable(np.int64)}, "`vertex` is taken"),
        (lambda: {"x": grape.Variable(np.int64, np.inf)}, "int64 cannot hold"),
        (lambda: {"x": grape.Variable(np.int64, 0.5)}, "int64 cannot hold"),
        (lambda: {"x": grape.Variable(np.float64, merge=lambda a, b: a * b)}, "starts at 0.0"),
        (lambda: {"x": grape.Variable(PAIR, merge=tuples)}, "one of its two records"),
        (lambda: {"__init__": lambda self: setattr(self, "x", grape.Variable(int))}, "in the class body"),
        (lambda: {"peval": generator}, "yield"),
        (lambda: {"helper": grape.kernel(lambda g, *, k=1: None)}, "keyword-only"),
        (lambda: {"peval": grape.kernel(lambda self, g: None)}, "cannot take `self`"),
        (lambda: {"peval": lambda self, g: calling()}, "@grape.kernel on undecorated"),
        (lambda: {"table": lambda self, g: {"x": [None] * g.size}}, "column 'x'"),
        (lambda: {"table": lambda self, g: {"x": [[0] * v for v in range(g.size)]}}, "column 'x'"),
        (lambda: {"x": grape.Aggregate(int), "peval": lambda self, g: self.x.add(np.ones(3))}, "self.x.add"),
    ],
)
def test_a_slip_is_refused_with_its_cause(members, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run(plugin(**members()), STAR, fragments=2)


def test_a_report_of_no_vertex_is_refused():
    mine = plugin(x=grape.Variable(int, 0, grape.MAX), peval=lambda self, g: (self.x, g.report([-1] * (not g.number))))
    with pytest.raises(grape.GrapeError, match="not a local vertex"):
        grape.run(mine, "karate", fragments=2)
