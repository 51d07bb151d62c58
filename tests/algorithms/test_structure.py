from collections import Counter
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from grape_algorithms.cohesion.orientation import by_falling_degree
from grape_algorithms.communities.cdlp import Cdlp
from graphs import cuts, graphs, simple
from hypothesis import given
from hypothesis import strategies as st

import grape


@given(graph=graphs(), cut=cuts)
def test_components_are_named_by_their_smallest_id(graph, cut):
    expected = {v: min(piece) for piece in nx.connected_components(simple(graph)) for v in piece}
    assert grape.run("wcc", graph, **cut).to_dict() == expected


@given(graph=graphs(), cut=cuts, weighted=st.booleans())
def test_pagerank_is_networkx_s(graph, cut, weighted):
    expected = nx.pagerank(graph, weight="weight" if weighted else None, tol=1e-13, max_iter=1000)
    assert grape.run("pagerank", graph, weighted=weighted, **cut).to_dict() == pytest.approx(expected, abs=1e-8)


def test_pagerank_runs_exactly_the_iterations_asked_for():
    graph = nx.DiGraph([(1, 2)])
    ranks = [grape.run("pagerank", graph, iterations=n, damping=0.5, fragments=2).to_dict() for n in (0, 1)]
    assert ranks == [{1: 0.5, 2: 0.5}, {1: 0.375, 2: 0.625}]


@given(graph=graphs(), cut=cuts, iterations=st.integers(0, 4))
def test_cdlp_follows_ldbc_s_definition(graph, cut, iterations):
    label = {v: v for v in graph}
    for _ in range(iterations):
        votes = {v: Counter(label[u] for u in nx.all_neighbors(graph, v)) for v in graph}
        label = {v: min(votes[v], key=lambda x: (-votes[v][x], x), default=label[v]) for v in graph}
    assert grape.run("cdlp", graph, iterations=iterations, **cut).to_dict() == label


@given(graph=graphs(), cut=cuts)
def test_lcc_follows_ldbc_s_definition(graph, cut):
    around = {v: set(nx.all_neighbors(graph, v)) - {v} for v in graph}
    arcs = {v: [graph.has_edge(*pair) for pair in permutations(around[v], 2)] for v in graph}
    assert grape.run("lcc", graph, **cut).to_dict() == {v: sum(arcs[v]) / max(len(arcs[v]), 1) for v in graph}


@given(graph=graphs(), cut=cuts)
def test_triangles_and_cores_are_networkx_s(graph, cut):
    result, expected = grape.run("triangles", graph, **cut), nx.triangles(simple(graph))
    assert (result.to_dict(), result.value) == (expected, sum(expected.values()) // 3)
    assert grape.run("core", graph, **cut).to_dict() == nx.core_number(simple(graph))


@pytest.mark.parametrize("fragments", [1, 2, 7])
@pytest.mark.parametrize("degree", [0, 100], ids=["oriented", "by pairs of neighbours"])
def test_both_methods_find_the_triangles_whose_corners_are_in_any_fragments(degree, fragments, monkeypatch):
    monkeypatch.setattr("grape_algorithms.cohesion.triangles.PAIRS_UP_TO_DEGREE", degree)
    graph, cut = nx.gnm_random_graph(60, 400, seed=2), {"fragments": fragments, "partitioner": "hash"}
    graph.add_edges_from((v, v) for v in range(0, 60, 3))
    assert grape.run("triangles", graph, **cut).to_dict() == nx.triangles(graph)
    assert grape.run("lcc", graph, **cut).to_dict() == pytest.approx(nx.clustering(graph))


@given(graph=graphs(most=10), cut=cuts, k=st.integers(2, 5))
def test_cliques_are_networkx_s(graph, cut, k):
    cliques = [clique for clique in nx.enumerate_all_cliques(simple(graph)) if len(clique) == k]
    result = grape.run("kclique", graph, k=k, **cut)
    assert (result.value, result.to_dict()) == (len(cliques), {v: sum(v in c for c in cliques) for v in graph})


def test_cliques_in_lists_longer_than_a_word():
    assert grape.run("kclique", nx.complete_graph(70), k=5, fragments=2).value == 12_103_014  # 70 choose 5


@pytest.mark.parametrize("algorithm", ["triangles", "kclique"])
def test_small_batches_take_more_supersteps_and_give_the_same_counts(algorithm, monkeypatch):
    graph = nx.powerlaw_cluster_graph(300, 8, 0.7, seed=1)
    whole = grape.run(algorithm, graph, fragments=3)
    monkeypatch.setattr(f"grape_algorithms.cohesion.{algorithm}.BATCH_ITEMS", 100)
    batched = grape.run(algorithm, graph, fragments=3)
    assert batched.to_dict() == whole.to_dict() and batched.stats["supersteps"] > whole.stats["supersteps"] + 5


@pytest.mark.parametrize("algorithm", ["cdlp", "lcc"])
def test_wide_indices_give_the_same_answers(algorithm, monkeypatch):
    graph = nx.gnm_random_graph(60, 400, seed=1, directed=True)
    narrow = grape.run(algorithm, graph, fragments=3).to_dict()
    monkeypatch.setattr("grape_algorithms.indices.MAX_NARROW_VERTICES", 10)
    assert grape.run(algorithm, graph, fragments=3).to_dict() == narrow


def test_cdlp_tells_apart_labels_that_agree_in_their_low_halves(monkeypatch):
    class Shifted(Cdlp):
        def peval(self, g):
            super().peval(g)
            self._wide_label = g.index << 32
            g.again()

        def table(self, g):
            return {"community": grape.Column(self._labels(g) >> 32, ids=True)}

    graph = nx.karate_club_graph()
    expected = grape.run("cdlp", graph).to_dict()
    monkeypatch.setattr("grape_algorithms.indices.MAX_NARROW_VERTICES", 10)
    monkeypatch.setattr("grape_algorithms.communities.cdlp.DIRECT_SLOTS_PER_VERTEX", 0)
    assert grape.run(Shifted, graph, fragments=3).to_dict() == expected


def test_cdlp_keeps_nothing_as_long_as_the_graph():
    class Measured(Cdlp):
        def partial(self, g):
            return max(len(array) for array in (*self._tally[1:], self._new_label))

    assert max(grape.run(Measured, "road:100", fragments=16, iterations=1).value) < 2000


def test_degree_comes_before_index_in_the_orientation_for_indices_beyond_32_bits():
    degree, index = np.array([9, 10, 10, 2**31 - 1], np.int32), np.array([0, 2**40, 2**33, 2**41])
    assert by_falling_degree(degree, index).tolist() == [3, 2, 1, 0]


@given(graph=graphs(), cut=cuts, lanes=st.sampled_from([3, 16]))
def test_betweenness_is_networkx_s(graph, cut, lanes):
    assert grape.run("betweenness", graph, lanes=lanes, **cut).to_dict() == pytest.approx(
        nx.betweenness_centrality(graph)
    )


def test_sampled_betweenness_is_seeded_and_unbiased():
    graph = nx.karate_club_graph()
    with grape.load(graph) as loaded:
        runs = [grape.run("betweenness", loaded, samples=8, seed=seed).to_dict() for seed in range(150)]
    assert runs[0] != runs[1]
    assert grape.run("betweenness", graph, samples=8, seed=1, fragments=4).to_dict() == pytest.approx(runs[1])
    assert {v: sum(run[v] for run in runs) / 150 for v in graph} == pytest.approx(
        nx.betweenness_centrality(graph), abs=0.02
    )


@pytest.mark.parametrize(
    ("algorithm", "parameters", "cause"),
    [
        ("pagerank", {"damping": 1.5}, "from 0 to 1"),
        ("kclique", {"k": 1}, "from 2"),
        ("cdlp", {"iterations": "x"}, "whole"),
    ],
)
def test_bad_parameters_are_refused_before_the_graph_is_read(algorithm, parameters, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run(algorithm, "no-such-file.txt", **parameters)
