import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import given

import grape
from grape.engine.channels import merging

NOTE = np.dtype([("sender", "i8"), ("weight", "f4")])


@grape.kernel
def heavier(a, b):
    return a if (a["weight"], a["sender"]) > (b["weight"], b["sender"]) else b


class Post(grape.Algorithm):
    """For each edge u -> v, tells the vertex at index 3v mod n, which is seldom a neighbour."""

    _all = grape.Messages(NOTE)
    _heaviest = grape.Messages(NOTE, heavier)
    _counts = grape.Messages(np.int64, grape.SUM, shape=2)

    def peval(self, g):
        self.heard = {}
        for u in range(g.inner):
            notes = np.array([(g.index[u], round(weight)) for weight in g.weights(u)], NOTE)
            receivers = 3 * g.index[g.neighbors(u)] % g.vertices
            self._all.send(receivers, notes)
            self._heaviest.send(receivers, notes)
            self._counts.send(receivers, [1, g.index[u]])

    def inceval(self, g, changed):
        for name in ("_all", "_heaviest", "_counts"):
            vertices, values = getattr(self, name).received
            assert (vertices < g.inner).all() and (np.diff(g.index[vertices]) >= 0).all()
            assert g.superstep == 1 or not len(vertices)
            for index, value in zip(g.index[vertices].tolist(), values.tolist()):
                self.heard.setdefault((name, index), []).append(value)
        if g.superstep == 1:
            g.again()

    def partial(self, g):
        return self.heard

    def assemble(self, partials):
        return {key: heard for partial in partials for key, heard in partial.items()}


def posted(graph):
    index = {v: number for number, v in enumerate(sorted(graph))}
    notes = {}
    for u, v, weight in graph.to_directed().edges(data="weight", default=1):
        notes.setdefault(3 * index[v] % len(graph), []).append((index[u], round(weight)))
    expected = {}
    for receiver, heard in notes.items():
        expected["_all", receiver] = sorted(heard)
        expected["_heaviest", receiver] = [max(heard, key=lambda note: note[::-1])]
        expected["_counts", receiver] = [[len(heard), sum(sender for sender, _ in heard)]]
    return expected


@given(graph=graphs(), cut=cuts)
def test_messages_reach_any_vertex_once_and_in_one_order_on_any_partition(graph, cut):
    assert grape.run(Post, graph, **cut).value == posted(graph)


@pytest.mark.parametrize("shuffle", ["plain", "replicated", "coded"])
@pytest.mark.parametrize("fragments", [2, 7])
def test_messages_go_by_every_shuffle(shuffle, fragments):
    graph = nx.karate_club_graph()
    assert commands.run_on(3, Post, graph, shuffle=shuffle, fragments=fragments, partitioner="hash").value == posted(
        graph
    )


def test_a_combiner_bounds_what_waits_to_be_sent(monkeypatch):
    monkeypatch.setattr(merging, "MERGE_FROM", 50)

    class Flood(grape.Algorithm):
        total = grape.Variable(np.int64)
        _ones = grape.Messages(np.int64, grape.SUM)

        def peval(self, g):
            for _ in range(100):
                self._ones.send(np.arange(20) % 3, 1)
                assert len(self._ones._channel._waiting) < 50 + 20

        def inceval(self, g, changed):
            vertices, totals = self._ones.received
            self.total[vertices] = totals

    assert grape.run(Flood, nx.path_graph(3), fragments=2).to_dict() == {0: 1400, 1: 1400, 2: 1200}


@pytest.mark.parametrize(
    ("indices", "values", "cause"),
    [
        ([-1], 1, "indices of the whole"),
        ([3], 1, "indices of the whole"),
        ([0], 0.5, "cannot hold 0.5"),
        ([0.5], 1, "0.5"),
    ],
)
def test_a_message_to_no_vertex_or_one_that_does_not_fit_is_refused(indices, values, cause):
    class Stray(grape.Algorithm):
        _notes = grape.Messages(np.int64)

        def peval(self, g):
            self._notes.send(indices, values)

    with pytest.raises(grape.PluginError, match=cause):
        grape.run(Stray, nx.path_graph(3))


class ListsOneByOne(grape.Algorithm):
    """Lists each vertex's neighbours' neighbours, and fetches for one vertex at a time."""

    _lists = grape.Lists(np.int64)

    def peval(self, g):
        self._lists.offer(g.offsets, g.index[g.targets])

    def listing(self, g):
        for u in range(g.inner):
            self._lists.fetch(g.index[g.neighbors(u)])
            yield {"start": np.empty(0, np.int64), "end": np.empty(0, np.int64)}
            ends = self._lists.fetched[1]
            yield {"start": np.full(len(ends), g.index[u]), "end": ends}


def test_a_listing_fetches_lists_between_its_batches():
    graph = nx.karate_club_graph()
    found = commands.run_on(3, ListsOneByOne, graph, fragments=2, listing=True, shuffle="coded").to_pandas()
    assert sorted(zip(found.start, found.end)) == sorted((u, w) for u in graph for v in graph[u] for w in graph[v])
