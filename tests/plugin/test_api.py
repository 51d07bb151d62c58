import heapq
import math

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs, simple
from hypothesis import given
from hypothesis import strategies as st

import grape


class Passive(grape.Algorithm):
    def inceval(self, g, changed):
        pass


@grape.kernel
def times(a, b):
    return a * b


@grape.kernel
def lighter(a, b):
    return a if (a["weight"], a["source"]) < (b["weight"], b["source"]) else b


class InEdges(Passive):
    count = grape.Variable(np.int64, 100, grape.SUM)
    power = grape.Variable(np.float64, 1, times)
    bits = grape.Variable(np.uint8, merge=grape.OR, shape=2)
    lightest = grape.Variable([("weight", "f8"), ("source", "i4")], (np.inf, -1), lighter)
    first = grape.Variable(grape.Vertex, merge=grape.MIN, one_way=True)

    def peval(self, g):
        for u in range(g.inner):
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                self.count[v] += 1
                self.power[v] *= 2
                self.bits[v, g.index[u] % 2] |= 1
                self.lightest[v] = min(self.lightest[v].item(), (weight, g.index[u]))
                self.first[v] = min(self.first[v], g.index[u])


@given(graph=graphs(directed=True), cut=cuts)
def test_sums_products_vectors_records_and_vertices_merge_across_fragments(graph, cut):
    index = {v: number for number, v in enumerate(sorted(graph))}
    expected = {
        v: {
            "count": 100 + len(sources),
            "power": 2 ** len(sources),
            "bits": [any(index[u] % 2 == odd for u in sources) for odd in (0, 1)],
            "lightest": min(((data["weight"], index[u]) for u, data in sources.items()), default=(math.inf, -1)),
            "first": min(sources, default=None),
        }
        for v, sources in graph.pred.items()
    }
    assert grape.run(InEdges, graph, **cut).to_dict() == expected


class Contract(grape.Algorithm):
    """Asserts what the engine promises about `changed`, copies and aggregates."""

    low = grape.Variable(np.int64, 10**6, grape.MIN)
    told = grape.Variable(np.int64, 0, grape.OWNER)
    seen = grape.Aggregate(np.int64)

    def peval(self, g):
        self.low = 1000 + g.number
        self.told = -1  # on a copy this must not last
        self.told[: g.inner] = g.index[: g.inner] % 2
        self.before = self.low.copy(), self.told.copy()
        self.seen.add(g.inner)
        g.again()

    def inceval(self, g, changed):
        low, told = np.flatnonzero(self.low != self.before[0]), np.flatnonzero(self.told != self.before[1])
        assert changed.dtype == np.int32 and changed.tolist() == sorted({*low, *told}) and set(changed) <= set(g.border)
        assert g.changed(self.low).tolist() == low.tolist()
        assert (self.told == g.index % 2).all() and self.seen.value == g.vertices and g.superstep == 1

    def partial(self, g):
        return set(zip(g.index.tolist(), self.low.tolist()))

    def assemble(self, partials):
        return len(set().union(*partials))


@given(graph=graphs(), cut=cuts)
def test_all_copies_agree_and_changed_is_exactly_what_the_exchange_altered(graph, cut):
    assert grape.run(Contract, graph, **cut).value == len(graph)


class Scribbler(grape.Algorithm):
    """Writes to its copies in every superstep, while all owners have news, then none, then some."""

    told = grape.Variable(np.int64, 0, grape.OWNER)

    def peval(self, g):
        self.inceval(g, None)

    def inceval(self, g, changed):
        values = [0, 1, 1, 1 + g.index % 2]
        assert (self.told == values[g.superstep]).all()
        if g.superstep < 3:
            self.told = values[g.superstep + 1]
            self.told[g.inner :] = -1
            g.again()


@given(graph=graphs(), cut=cuts)
def test_a_write_to_an_owned_copy_never_lasts(graph, cut):
    assert grape.run(Scribbler, graph, **cut).stats["supersteps"] == 4


@given(graph=graphs(), cut=cuts, hops=st.integers(0, 3))
def test_a_halo_holds_all_edges_within_its_hops(graph, cut, hops):
    class Reach(Passive, edges="undirected", halo=hops):
        reached = grape.Variable(np.int64)

        def peval(self, g):
            for u in range(g.inner):
                found = {u}
                for _ in range(hops + 1):
                    found |= {v for w in found for v in g.neighbors(w)}
                self.reached[u] = len(found)

    expected = {v: len(nx.ego_graph(simple(graph), v, hops + 1)) for v in graph}
    assert grape.run(Reach, graph, **cut).to_dict() == expected


@grape.kernel
def in_strength(g, out):
    for u in range(g.inner):
        for weight in g.in_weights(u):
            out[u] += weight


class Strength(Passive):
    strength = grape.Variable(np.float64)

    def peval(self, g):
        in_strength(g, self.strength)


def test_in_edges_must_be_declared():
    class Declared(Strength, edges="both"):
        pass

    graph = nx.DiGraph([(1, 2, {"weight": 2.5}), (3, 2, {"weight": 1})])
    assert grape.run(Declared, graph, fragments=3).to_dict() == {1: 0, 2: 3.5, 3: 0}
    with pytest.raises(grape.PluginError, match='edges="both"'):
        grape.run(Strength, graph)


def test_one_run_s_output_and_further_edge_columns_reach_the_next_by_name():
    class Read(Passive, edge_columns=("Toll", "stamp")):
        def peval(self, g):
            pass

        def table(self, g):
            first = np.minimum(g.offsets[: g.inner], max(g.offsets[-1] - 1, 0))
            return {
                "far": g.column("distance"),
                "toll": g.edge_column("Toll")[first],
                "stamp": g.edge_column("stamp")[first],
            }

    commands.write("g.csv", f"from;to;weight;toll;stamp\na;b;2;0,5;{2**60 + 1}\n")
    grape.run("sssp", "g.csv", output="far.csv")
    found = grape.run(Read, "g.csv", vertices="far.csv", fragments=2).to_dict()
    assert found["b"] == {"far": 2, "toll": 0.5, "stamp": str(2**60 + 1)}  # a float would round it


@grape.kernel
def heap_sorted(keys):
    heap = [(keys[0], 0)]
    for at in range(1, len(keys)):
        heapq.heappush(heap, (keys[at], -at))
    return [heapq.heappop(heap) for _ in range(len(keys))]


@given(keys=st.lists(st.integers(-3, 3) | st.floats(allow_nan=False), min_size=1, max_size=200))
def test_heapq_in_a_kernel_orders_as_python_does(keys):
    assert heap_sorted(np.array(keys, float)) == sorted((float(key), -at) for at, key in enumerate(keys))
