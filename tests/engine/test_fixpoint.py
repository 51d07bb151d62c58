import commands
import networkx as nx
import numpy as np
import pytest

import grape
from grape.engine.shuffles import plain


class Diary(grape.Algorithm):
    """Passes a token from fragment to fragment along a path, twice, and notes each call."""

    token = grape.Variable(np.int64, 0, grape.MAX, one_way=True)

    def peval(self, g):
        self.calls, self.lap = [(g.superstep, "peval")], 1
        self.begin_lap(g)

    def begin_lap(self, g):
        if g.number == 0:
            self.token = self.lap

    def inceval(self, g, changed):
        self.calls.append((g.superstep, "inceval"))
        self.token = self.token[changed].max()

    def next_phase(self, g):
        self.calls.append((g.superstep, "next_phase"))
        if self.lap == 2:
            return False
        self.lap += 1
        self.begin_lap(g)
        return True

    def partial(self, g):
        return self.calls


@pytest.mark.parametrize("ranks", [1, 3])
def test_only_fragments_with_news_run_and_a_phase_starts_at_the_fixpoint(ranks):
    result = commands.run_on(ranks, Diary, nx.path_graph(6, nx.DiGraph), fragments=3, balance="vertices")
    assert result.stats["supersteps"] == 6
    assert result.value == [
        [(0, "peval"), (3, "next_phase"), (6, "next_phase")],
        [(0, "peval"), (1, "inceval"), (3, "next_phase"), (4, "inceval"), (6, "next_phase")],
        [(0, "peval"), (2, "inceval"), (3, "next_phase"), (5, "inceval"), (6, "next_phase")],
    ]


class Totals(grape.Algorithm):
    """Aggregates that fit the superstep's reduction, that do not, and whose shape changes as the run goes on."""

    _short = grape.Aggregate(np.float32, merge=grape.MAX)
    _long = grape.Aggregate(np.int64, 5, shape=100)
    _growing = grape.Aggregate(np.int64, shape=None)

    def peval(self, g):
        self.seen = []
        self._short.add(g.number / 2)
        self._long.add(np.arange(100))
        g.again()

    def inceval(self, g, changed):
        self.seen.append((self._short.value, int(self._long.value[99]), np.asarray(self._growing.value).tolist()))
        if g.superstep < 3:
            if g.number > 0:
                self._growing.add(np.full(g.superstep, g.number))
            g.again()

    def partial(self, g):
        return self.seen


@pytest.mark.parametrize(("ranks", "shuffle"), [(1, "plain"), (3, "plain"), (3, "coded")])
def test_every_fragment_sees_each_aggregate_until_something_is_added_again(ranks, shuffle):
    seen = [(1.5, 401, 0), (1.5, 401, [6]), (1.5, 401, [6, 6])]
    assert commands.run_on(ranks, Totals, "karate", fragments=4, shuffle=shuffle).value == [seen] * 4


def test_a_plugin_can_do_without_its_empty_fragments():
    class Sizes(grape.Algorithm, skip_empty=True):
        def peval(self, g):
            assert g.inner

        def partial(self, g):
            return g.number, g.inner

    commands.write("owners.txt", "3\n3\n1\n")
    result = commands.run_on(3, Sizes, nx.path_graph(3), partitioner="owners.txt", fragments=5)
    assert result.value == [(1, 1), (3, 2)]


@pytest.mark.parametrize("edges", ["out", "undirected"])
def test_networkx_and_scipy_see_the_view_that_the_plugin_declared(edges):
    class Export(grape.Algorithm, edges=edges, repeats="min"):
        def peval(self, g):
            pass

        def partial(self, g):
            return g.to_networkx(), g.to_scipy()

    graph = nx.DiGraph([(0, 1, {"weight": 5}), (1, 0, {"weight": 2}), (1, 2, {"weight": 3})])
    expected = graph if edges == "out" else nx.Graph([(0, 1, {"weight": 2}), (1, 2, {"weight": 3})])
    [(as_networkx, as_scipy)] = grape.run(Export, graph).value
    assert type(as_networkx) is type(expected) and nx.utils.graphs_equal(as_networkx, expected)
    assert as_scipy.toarray().tolist() == nx.to_numpy_array(expected).tolist()


def test_an_installed_algorithm_that_runs_out_of_supersteps_does_not_blame_its_author():
    with pytest.raises(grape.NoConvergence, match=r"^pagerank had not converged after 2 supersteps\. Raise"):
        grape.run("pagerank", "karate", max_supersteps=2)


def _with_all_ranks_as_neighbors(comm):
    before, plain.MOST_NEIGHBORS = plain.MOST_NEIGHBORS, 1
    try:
        return grape.run("dijkstra", "karate", source=0, partitioner="hash").to_dict()
    finally:
        plain.MOST_NEIGHBORS = before


def test_where_all_ranks_are_neighbours_the_all_to_all_gives_the_same_answer():
    expected = nx.single_source_dijkstra_path_length(nx.karate_club_graph(), 0)
    assert commands.on_ranks(_with_all_ranks_as_neighbors, 3) == expected
