import math

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import grape

# Small whole weights make ties, and all have one type, so each kernel is compiled once.
TIED = graphs(weights=st.integers(0, 3))
POSITIVE = graphs(weights=st.integers(1, 3))
HALF_THE_EXAMPLES = settings(max_examples=settings().max_examples // 2)
SPREAD = {"fragments": 3, "partitioner": "hash"}


def scores(algorithm, graph, column=None, **options):
    return grape.run(algorithm, graph, **options).to_dict(column)


def searching(lanes):
    """On the fragments in so many lanes, or else on a copy."""
    return {"copy_graph": False, "lanes": lanes} if lanes else {}


def weight_key(weighted):
    return "weight" if weighted else None


def largest_eigenvalue(graph, weighted):
    return max(abs(np.linalg.eigvals(nx.to_numpy_array(graph, weight=weight_key(weighted)))))


def random_graph(vertices, edges, directed):
    graph = nx.gnm_random_graph(vertices, edges, seed=5, directed=directed)
    nx.set_edge_attributes(graph, {(u, v): 1 + (u * v) % 4 for u, v in graph.edges}, "weight")
    return graph


def scaled(graph, factor_of_source):
    graph = graph.copy()
    for u, _, data in graph.edges(data=True):
        data["weight"] *= factor_of_source(u)
    return graph


def by_ends(values, graph):
    return values if graph.is_directed() else {(min(ends), max(ends)): value for ends, value in values.items()}


@HALF_THE_EXAMPLES
@given(graph=TIED, cut=cuts, weighted=st.booleans(), data=st.data())
def test_personalised_pagerank_is_networkx_s(graph, cut, weighted, data):
    favoured = data.draw(st.lists(st.sampled_from(list(graph)), min_size=1, max_size=3))
    expected = nx.pagerank(graph, 0.6, dict.fromkeys(favoured, 1), tol=1e-13, weight=weight_key(weighted))
    found = scores("pagerank", graph, damping=0.6, personalize=favoured, weighted=weighted, **cut)
    assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("edges", [120, 1200], ids=["sparse", "dense enough to fetch ahead"])
def test_scores_flow_along_and_against_the_edges_at_any_density(edges, weighted):
    graph = random_graph(60, edges, directed=True)
    expected = nx.pagerank(graph, weight=weight_key(weighted), tol=1e-13, max_iter=999)
    assert scores("pagerank", graph, weighted=weighted, **SPREAD) == pytest.approx(expected, abs=1e-8)
    hubs, _ = nx.hits(graph if weighted else nx.gnm_random_graph(60, edges, seed=5, directed=True))
    assert scores("hits", graph, "hub", weighted=weighted, **SPREAD) == pytest.approx(hubs, abs=1e-7)


def test_sources_has_the_near_ends_of_the_in_edges_row_after_row():
    class Sources(grape.Algorithm, edges="both"):
        def peval(self, g):
            expected = [u for v in g.index[: g.inner] for u in sorted(graph.predecessors(v))]
            assert g.index[g.sources].tolist() == expected
            looked_at.extend(expected)

    graph, looked_at = random_graph(20, 60, directed=True), []
    grape.run(Sources, graph, **SPREAD)
    assert len(looked_at) == 60


def test_pagerank_jumps_in_proportion_to_a_column():
    graph = random_graph(20, 40, directed=True)
    odds = {v: v % 3 * 0.5 for v in graph}
    nx.set_node_attributes(graph, odds, "odds")
    expected = nx.pagerank(graph, personalization=odds, weight=None, tol=1e-13, max_iter=999)
    assert scores("pagerank", graph, personalize_by="odds", **SPREAD) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("factors", [[4e307], [1e-310], [5e-324, 1.0, 4e307]])
def test_pagerank_heeds_only_the_ratios_of_a_vertex_s_weights(factors):
    graph = random_graph(20, 90, directed=True)
    extreme = scaled(graph, lambda u: factors[u % len(factors)])
    expected = nx.pagerank(graph, tol=1e-13, max_iter=999)
    assert scores("pagerank", extreme, weighted=True, **SPREAD) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("factor", [4e307, 1e-310])
@pytest.mark.parametrize("algorithm", ["eigenvector", "hits"])
def test_eigenvectors_heed_only_the_ratios_of_the_weights(algorithm, factor):
    graph, column = random_graph(20, 90, directed=True), "hub" if algorithm == "hits" else None
    expected = (
        nx.hits(graph)[0] if algorithm == "hits" else nx.eigenvector_centrality(graph, 999, 1e-12, None, "weight")
    )
    found = scores(algorithm, scaled(graph, lambda u: factor), column, weighted=True, **SPREAD)
    assert found == pytest.approx(expected, abs=1e-7)


def test_pagerank_converges_on_a_path_with_hardly_any_damping():
    damping = 0.999
    end = (1 + damping / 2) / (3 * (1 + damping))
    assert scores("pagerank", nx.path_graph(3), damping=damping) == pytest.approx({0: end, 1: 1 - 2 * end, 2: end})


@HALF_THE_EXAMPLES
@given(graph=TIED, cut=cuts, weighted=st.booleans())
def test_katz_is_networkx_s(graph, cut, weighted):
    assume(len(graph) > 1)  # NetworkX fails on one vertex
    alpha = 0.5 / max(largest_eigenvalue(graph, weighted), 1)
    expected = nx.katz_centrality_numpy(graph, alpha, weight=weight_key(weighted))
    assert scores("katz", graph, alpha=alpha, weighted=weighted, **cut) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("directed", [False, True])
def test_katz_that_diverges_names_the_largest_alpha(directed):
    graph = random_graph(20, 60, directed)
    with pytest.raises(grape.NoConvergence, match=f"--alpha well below {1 / largest_eigenvalue(graph, False):.3g}"):
        grape.run("katz", graph, alpha=2, **SPREAD)


def test_katz_outlasts_walks_that_multiply_and_then_die_out():
    graph = nx.path_graph(50, nx.DiGraph)
    assert scores("katz", graph, alpha=2, **SPREAD) == pytest.approx(nx.katz_centrality_numpy(graph, 2), abs=1e-9)


@HALF_THE_EXAMPLES
@given(graph=TIED, cut=cuts, weighted=st.booleans())
def test_eigenvector_is_networkx_s(graph, cut, weighted):
    try:
        expected = nx.eigenvector_centrality(graph, 300, 1e-12, weight=weight_key(weighted))
    except nx.PowerIterationFailedConvergence:
        assume(False)
    assert scores("eigenvector", graph, weighted=weighted, **cut) == pytest.approx(expected, abs=1e-7)


@HALF_THE_EXAMPLES
@given(graph=TIED, cut=cuts, weighted=st.booleans())
def test_hits_is_networkx_s(graph, cut, weighted):
    matrix = nx.to_numpy_array(graph, weight=weight_key(weighted))
    singular = np.linalg.svd(matrix, compute_uv=False)
    assume(len(graph) > 2 and singular[1] < 0.95 * singular[0])  # NetworkX picks at random among equals
    hubs, authorities = nx.hits(nx.from_numpy_array(matrix, create_using=nx.DiGraph, nodelist=list(graph)), tol=0)
    result = grape.run("hits", graph, weighted=weighted, **cut)
    assert result.to_dict("hub") == pytest.approx(hubs, abs=1e-7)
    assert result.to_dict("authority") == pytest.approx(authorities, abs=1e-7)


def chain_of_cycles(*weights):
    """Cycles of two vertices with these weights, each with an arc to the next."""
    graph = nx.DiGraph()
    for u, weight in zip(range(0, 2 * len(weights), 2), weights):
        graph.add_weighted_edges_from([(u, u + 1, weight), (u + 1, u, weight)] + [(u - 1, u, 1)] * (u > 0))
    return graph


@pytest.mark.parametrize("cycles", [2, 5])
def test_of_equal_cycles_in_a_row_the_last_soon_gets_all_the_score(cycles):
    found = scores("eigenvector", chain_of_cycles(*[1] * cycles), max_iterations=1500, **SPREAD)
    assert list(found.values()) == pytest.approx([0] * (2 * cycles - 2) + [0.5**0.5] * 2, abs=1e-9)


def test_a_cycle_that_is_only_just_stronger_than_the_next_keeps_its_score():
    graph = chain_of_cycles(1.002, 1)
    values, vectors = np.linalg.eig(nx.to_numpy_array(graph).T)
    expected = np.abs(vectors[:, values.real.argmax()])
    assert list(scores("eigenvector", graph, weighted=True).values()) == pytest.approx(expected, abs=1e-6)


def test_without_edges_all_scores_are_equal():
    assert scores("hits", nx.empty_graph(4), fragments=2)[3] == {"hub": 0.25, "authority": 0.25}
    assert scores("eigenvector", nx.empty_graph(4), fragments=2)[3] == 0.5


@HALF_THE_EXAMPLES
@given(graph=TIED, cut=cuts, weighted=st.booleans(), lanes=st.sampled_from([None, 3, 16]))
def test_closeness_and_harmonic_are_networkx_s(graph, cut, weighted, lanes):
    options, distance = {"weighted": weighted, **searching(lanes), **cut}, weight_key(weighted)
    assert scores("closeness", graph, **options) == pytest.approx(nx.closeness_centrality(graph, distance=distance))
    assert scores("harmonic", graph, **options) == pytest.approx(nx.harmonic_centrality(graph, distance=distance))


@pytest.mark.parametrize("directed", [False, True])
def test_closeness_from_more_sources_than_a_word_has_bits(directed):
    graph = random_graph(150, 300, directed)
    for lanes in (None, 16, 128):
        found = scores("closeness", graph, **searching(lanes), **SPREAD)
        assert found == pytest.approx(nx.closeness_centrality(graph))


@pytest.mark.parametrize("fragments", [1, 4])
def test_a_sample_is_the_vertices_with_the_smallest_draws(fragments):
    graph = random_graph(400, 900, directed=True)
    sample = np.argsort(grape.uniform(7, np.arange(400)))[:70].tolist()
    sums = nx.harmonic_centrality(graph, sources=sample)
    expected = {v: sums[v] * 399 / (70 - (v in sample)) for v in graph}
    assert scores("harmonic", graph, samples=70, seed=7, fragments=fragments) == pytest.approx(expected)
    assert scores("harmonic", graph, sources=sample, fragments=fragments) == pytest.approx(expected)


def test_sampled_closeness_is_near_the_exact():
    graph = random_graph(150, 600, directed=False)
    assert scores("closeness", graph, samples=64, **SPREAD) == pytest.approx(nx.closeness_centrality(graph), rel=0.1)


@HALF_THE_EXAMPLES
@given(graph=POSITIVE, cut=cuts, weighted=st.booleans(), lanes=st.sampled_from([None, 3, 16]))
def test_betweenness_of_vertices_and_edges_is_networkx_s(graph, cut, weighted, lanes):
    options, weight = {"weighted": weighted, **searching(lanes), **cut}, weight_key(weighted)
    assert scores("betweenness", graph, **options) == pytest.approx(nx.betweenness_centrality(graph, weight=weight))
    expected = by_ends(nx.edge_betweenness_centrality(graph, weight=weight), graph)
    assert scores("betweenness", graph, edges=True, **options) == pytest.approx(expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_edge_betweenness_from_some_sources_counts_both_ways_along_an_edge(weighted):
    graph, sources = random_graph(20, 40, directed=False), [3, 4, 17]
    paths = [
        list(nx.all_shortest_paths(graph, s, t, weight_key(weighted)))
        for s in sources
        for t in nx.descendants(graph, s)
    ]
    expected = dict.fromkeys(by_ends(dict(graph.edges), graph), 0.0)
    for equals in paths:
        for path in equals:
            for ends in nx.utils.pairwise(path):
                expected[min(ends), max(ends)] += 1 / len(equals) / (3 * 19)
    found = scores("betweenness", graph, edges=True, weighted=weighted, sources=sources, **SPREAD)
    assert found == pytest.approx(expected)


def test_betweenness_takes_weights_of_zero_that_form_no_cycle():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([(0, 1, 0), (1, 2, 1), (0, 2, 1), (2, 2, 0)])
    assert scores("betweenness", graph, weighted=True, **SPREAD) == {0: 0, 1: 0.5 / 2, 2: 0}


def one_edge(weight):
    graph = nx.Graph([(1, 2, {"weight": weight})])
    nx.set_node_attributes(graph, {1: {"zero": 0, "signed": -1}, 2: {"zero": 0, "signed": 2}})
    return graph


@pytest.mark.parametrize(
    ("algorithm", "graph", "options", "cause"),
    [
        ("pagerank", nx.path_graph(3), {"damping": 1, "max_iterations": 50}, "never jumps"),
        ("pagerank", nx.path_graph(3), {"damping": 0.999, "max_iterations": 50}, "--damping 0.999 can need 23,708"),
        ("pagerank", one_edge(1), {"personalize": [3]}, "3"),
        ("pagerank", one_edge(1), {"personalize_by": "zero"}, "sum above zero"),
        ("pagerank", one_edge(1), {"personalize_by": "signed"}, "zero or more"),
        ("pagerank", one_edge(1), {"personalize_by": "other"}, "no vertex column"),
        ("katz", nx.cycle_graph(4), {"alpha": 0.5}, "well below 0.5"),
        ("katz", one_edge(1e308), {"weighted": True}, "--alpha"),
        ("eigenvector", nx.path_graph(5, nx.DiGraph), {}, "no cycle"),
        ("eigenvector", nx.path_graph(30), {"max_iterations": 5}, "nearly equal"),
        ("hits", one_edge(-1), {"weighted": True}, "negative"),
        ("closeness", one_edge(-1), {"weighted": True}, "negative"),
        ("closeness", one_edge(1e308), {"weighted": True}, "overflow"),
        ("harmonic", one_edge(1), {"samples": 2, "sources": [1]}, "one of them"),
        ("betweenness", one_edge(0), {"weighted": True}, "length of zero"),
    ],
)
def test_what_has_no_answer_is_refused_in_the_user_s_terms(algorithm, graph, options, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run(algorithm, graph, fragments=2, **options)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("pagerank", {"personalize": [3, 8]}),
        ("katz", {}),
        ("eigenvector", {"weighted": True}),
        ("hits", {"column": "hub"}),
        ("closeness", {"samples": 9}),
        ("harmonic", {"weighted": True}),
        ("betweenness", {"weighted": True, "edges": True, "samples": 9}),
    ],
)
def test_real_ranks_give_the_same_scores(algorithm, options):
    graph, parameters = random_graph(30, 60, directed=False), {k: v for k, v in options.items() if k != "column"}
    found = commands.run_on(2, algorithm, graph, **parameters, **SPREAD).to_dict(options.get("column"))
    assert all(map(math.isfinite, found.values()))
    assert found == pytest.approx(scores(algorithm, graph, **options))


def chain_of_diamonds(count):
    """It has 2^count shortest paths from end to end."""
    return nx.Graph((3 * k + side, 3 * k + end) for k in range(count) for side in (1, 2) for end in (0, 3))


def test_betweenness_counts_more_paths_than_the_largest_float_and_refuses_what_it_cannot_count():
    count = 1500
    scores = grape.run("betweenness", chain_of_diamonds(count), sources=[0]).to_dict()
    assert [scores[3 * k] * (3 * count - 1) for k in range(1, count)] == pytest.approx(range(3 * count - 3, 0, -3))
    with pytest.raises(grape.GrapeError, match="more shortest paths"):
        grape.run("betweenness", chain_of_diamonds(2000), sources=[0])


@pytest.mark.parametrize("algorithm", ["pagerank", "closeness", "fastrp"])
def test_a_refund_may_be_part_of_a_total(algorithm):
    refunded = nx.MultiDiGraph([("a", "b", {"weight": 100}), ("a", "b", {"weight": -30}), ("a", "c", {"weight": 5})])
    totals = nx.DiGraph([("a", "b", {"weight": 70}), ("a", "c", {"weight": 5})])
    found, expected = (grape.run(algorithm, graph, weighted=True, repeats="sum") for graph in (refunded, totals))
    assert found.to_pandas().equals(expected.to_pandas())
