import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st

import grape
from grape.kernels.vertex_queue import VertexQueue


@grape.kernel
def search(g, distance, queue):
    scanned = 0
    while queue:
        u = queue.pop()
        scanned += len(g.neighbors(u))
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if distance[u] + weight < distance[v]:
                distance[v] = distance[u] + weight
                queue.push(v)
    return scanned


class Paths(grape.Algorithm, repeats="min"):
    source: grape.Vertex
    distance = grape.Variable(np.float64, np.inf, grape.MIN, along=lambda distance, weight: distance + weight)
    queue = grape.Queue(distance)
    scanned = 0

    def peval(self, g):
        self.distance[g.find(self.source)] = 0
        self.inceval(g, g.find(self.source))

    def inceval(self, g, changed):
        self.queue.push_all(changed)
        self.scanned += search(g, self.distance, self.queue)

    def alone(self, g, vertices):
        return np.where(np.isin(vertices, g.find(self.source)), 0, np.inf)


class Counted(Paths):
    def partial(self, g):
        return self.scanned

    def assemble(self, partials):
        return sum(partials)


class Widest(grape.Algorithm, repeats="max"):
    """In plain Python, and one vertex in each call, so that others are left waiting."""

    source: grape.Vertex
    width = grape.Variable(np.float32, 0, grape.MAX)
    queue = grape.Queue(width)

    def peval(self, g):
        self.width[g.find(self.source)] = np.inf
        self.inceval(g, g.find(self.source))

    def inceval(self, g, changed):
        self.queue.push_all(changed)
        if self.queue:
            u = self.queue.pop()
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                if np.float32(min(self.width[u], weight)) > self.width[v]:
                    self.width[v] = min(self.width[u], weight)
                    self.queue.push(v)


def lengths(graph, source):
    return dict.fromkeys(graph, np.inf) | nx.single_source_dijkstra_path_length(graph, source)


def lattice(side, weight):
    graph, random = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: float(weight(random)) for edge in graph.edges}, "weight")
    return graph


@given(graphs(), cuts)
def test_a_search_on_the_queue_gives_dijkstras_distances(graph, cut):
    assert grape.run(Paths, graph, source=min(graph), **cut).to_dict() == pytest.approx(lengths(graph, min(graph)))


@given(graphs(), cuts)
def test_inceval_is_called_for_as_long_as_a_vertex_waits(graph, cut):
    expected = dict.fromkeys(graph, 0.0) | {min(graph): np.inf}
    for _ in graph:
        for u, v, weight in graph.to_directed().edges(data="weight", default=1):
            expected[v] = max(expected[v], min(expected[u], float(np.float32(weight))))
    assert grape.run(Widest, graph, source=min(graph), **cut).to_dict() == expected


WEIGHTS = {
    "even": lambda random: random.integers(1, 100),
    "tiny": lambda random: 1e-30 * random.random(),
    "wide": lambda random: 10 ** random.uniform(0, 9),
    "mostly zero": lambda random: random.random() < 0.2,
}


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("fragments", [1, 8])
def test_little_is_scanned_twice_whatever_the_weights(weights, fragments):
    graph = lattice(120, WEIGHTS[weights])
    result = grape.run(Counted, graph, source=0, fragments=fragments, partitioner="range")
    assert result.value < 2 * 2 * graph.number_of_edges()
    assert fragments > 1 or result.stats["supersteps"] == 1


@pytest.mark.parametrize(("ranks", "shuffle"), [(2, "plain"), (3, "coded")])
def test_the_supersteps_do_not_depend_on_the_ranks(ranks, shuffle):
    graph, options = lattice(60, WEIGHTS["even"]), {"source": 0, "fragments": 6}
    alone = grape.run(Counted, graph, **options)
    spread = commands.run_on(ranks, Counted, graph, shuffle=shuffle, **options)
    assert (spread.value, spread.stats["supersteps"]) == (alone.value, alone.stats["supersteps"])


def test_what_waits_survives_a_checkpoint():
    graph = lattice(6, WEIGHTS["even"])
    options = {"source": 0, "fragments": 2, "checkpoint": "saved", "checkpoint_every": 3}
    with pytest.raises(grape.NoConvergence, match="queue"):
        grape.run(Widest, graph, max_supersteps=10, **options)
    resumed = grape.run(Widest, graph, resume=True, **options)
    assert resumed.stats["resumed_from"] == 9 and resumed.to_dict() == grape.run(Widest, graph, source=0).to_dict()


class Growing(grape.Repair):
    """For added edges alone, on a queue of its own."""

    distance = grape.Variable(np.float64, np.inf, grape.MIN)
    queue = grape.Queue(distance)

    def take_over(self, g, table, variables):
        self.distance[: g.inner] = table["distance"]
        self.inceval(g, np.arange(0, dtype=np.int32))

    def repair(self, g, edits):
        self.inceval(g, edits.added[0])

    def inceval(self, g, changed):
        self.queue.push_all(changed)
        search(g, self.distance, self.queue)


class Repaired(grape.Algorithm, repeats="min"):
    source: grape.Vertex
    distance, queue, peval, inceval, scanned = Growing.distance, Growing.queue, Paths.peval, Paths.inceval, 0

    def repairer(self):
        return Growing


@pytest.mark.parametrize("plugin", [Paths, Repaired])
def test_a_plugin_with_a_queue_stays_current(plugin):
    graph = lattice(30, WEIGHTS["even"])
    loaded = grape.load(graph, fragments=3)
    standing = loaded.watch(plugin, source=0)
    for added in ([(0, 899, 1.0)], [(899, new, 2.0) for new in range(900, 940)], [(939, 450, 0.5)]):
        loaded.update(add=added)
        graph.add_weighted_edges_from(added)
        assert standing.result.to_dict() == lengths(graph, 0)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=3000), st.floats(1e-9, 1e9), st.booleans())
def test_every_vertex_leaves_once_however_often_it_is_pushed(keys, width, falls):
    queue, rows = VertexQueue(np.array(keys), falls, width, np.full(3, np.inf)), np.zeros(len(keys), np.int64)
    queue.follow(len(keys) - 1, rows, rows, np.zeros(0, np.int32), None)
    for _ in range(5):
        queue.push_all(np.arange(len(keys)))
    popped = []
    while queue:
        popped.append(queue.pop())
    assert sorted(popped) == list(range(len(keys) - 1))


@pytest.mark.parametrize("falls", [True, False])
def test_the_best_come_first(falls):
    keys = np.random.default_rng(0).permutation(12) * 1000.0
    queue, rows = VertexQueue(keys, falls, 1.0, np.full(3, np.inf)), np.zeros(12, np.int64)
    queue.follow(12, rows, rows, np.zeros(0, np.int32), None)
    queue.push_all(np.arange(12))
    assert [keys[queue.pop()] for _ in keys] == sorted(keys, reverse=not falls)


def test_a_pop_from_an_empty_queue_names_the_kernels_line():
    commands.write("empty.py", EMPTY)
    assert "line 5" in (message := commands.refused("run", "empty.py")) and "no vertex waits" in message


EMPTY = """import numpy as np, grape

@grape.kernel
def take(queue):
    return queue.pop()

class Empty(grape.Algorithm):
    key = grape.Variable(np.int64, merge=grape.MIN)
    queue = grape.Queue(key)

    def peval(self, g):
        take(self.queue)
"""


@pytest.mark.parametrize(
    "variable",
    [grape.Variable(np.float64, merge=grape.SUM), grape.Variable(np.int32, merge=grape.MIN, shape=2), np.zeros(3)],
)
def test_a_queue_needs_a_variable_that_has_an_order(variable):
    with pytest.raises(grape.GrapeError, match=r"grape\.Queue"):
        grape.Queue(variable)
