import copy
import pickle
import random
from collections.abc import Iterator

import commands
import networkx as nx
import numpy as np
import pytest

from grape.frontends.networkx_backend import interface
from grape.frontends.networkx_backend.info import FUNCTIONS
from grape.frontends.networkx_backend.interface import backend

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions")

A, B, NOBODY = ("v", 0), ("v", 3), "nobody"
ALL_PAIRS = [name for name in FUNCTIONS if name.startswith("all_pairs")]
FROM_ONE = ["ancestors", "descendants", *(name for name in FUNCTIONS if name.startswith("single_"))]
BETWEEN_TWO = [
    "has_path",
    "shortest_path",
    "shortest_path_length",
    "bidirectional_shortest_path",
    "bidirectional_dijkstra",
    "dijkstra_path",
    "dijkstra_path_length",
    "bellman_ford_path",
    "bellman_ford_path_length",
    "single_source_dijkstra",
]
PAIR_SCORES = ["adamic_adar_index", "jaccard_coefficient"]
CALLS = [
    *((name, [source], {}) for name in FROM_ONE for source in (A, NOBODY)),
    *((name, ends, {}) for name in BETWEEN_TWO for ends in ([A, B], [A, A], [A, NOBODY], [NOBODY, A])),
    *((name, [], {"cutoff": 1.5}) for name in ALL_PAIRS),
    *((name, [], {"target": B, "weight": "weight"}) for name in ("shortest_path", "shortest_path_length")),
    ("single_source_dijkstra_path_length", [A], {"cutoff": 1, "weight": "absent"}),
    ("single_source_dijkstra", [A], {"cutoff": 300}),
    ("single_source_shortest_path_length", [A], {"cutoff": 1.5}),
    ("descendants_at_distance", [A, 2], {}),
    *(("shortest_simple_paths", ends, {"weight": "weight"}) for ends in ([A, B], [A, A], [A, NOBODY])),
    ("node_connected_component", [B], {}),
    ("pagerank", [], {"alpha": 0.5, "weight": None, "max_iter": 6}),
    ("triangles", [A], {}),
    ("clustering", [[A, NOBODY]], {}),
    ("average_clustering", [], {"count_zeros": False}),
    ("k_corona", [2], {}),
    ("k_core", [2], {}),
    ("k_truss", [3], {}),
    *((name, [{A, B}], {}) for name in FUNCTIONS if name.startswith("multi_source")),
    ("pagerank", [], {"personalization": {A: 1, B: 1}}),
    ("pagerank", [], {"personalization": {A: 1, B: 3, NOBODY: 1}}),
    ("closeness_centrality", [], {"distance": "weight"}),
    ("minimum_spanning_edges", [], {"weight": None, "data": False}),
    ("betweenness_centrality", [], {"normalized": False}),
    ("betweenness_centrality", [], {"k": 4, "seed": 1, "weight": "weight"}),
    ("edge_betweenness_centrality", [], {"normalized": False}),
]
TESTED = {name for name, _, _ in CALLS} | {"louvain_communities", "leiden_communities", "hits"}
TESTED |= {"articulation_points", "simple_cycles", "topological_generations", "topological_sort"}  # in test_structure
CALLS += [(name, [], {}) for name in FUNCTIONS if name not in TESTED or name == "pagerank"]


def is_declined(name, graph, keywords):
    undirected_only = name.startswith("k_") or name.endswith(("clustering", "transitivity", "core_number", "color"))
    if undirected_only and graph.is_directed():
        return True
    if name in PAIR_SCORES and graph.is_directed():
        return False  # NetworkX raises before it asks a backend
    without_loops = name in ("greedy_color", *PAIR_SCORES)
    return (without_loops and nx.number_of_selfloops(graph)) or ("k" in keywords and not graph)


def random_graph(seed, nodes, edges, directed):
    """The weights are powers of two and differ, so that no two paths or trees tie by weight."""
    graph = nx.gnm_random_graph(nodes, edges, seed, directed)
    graph.add_weighted_edges_from((u, v, 2 ** (5 * at % 13)) for at, (u, v) in enumerate(graph.edges))
    if seed == 1:
        graph.add_edge(2, 2)
    return nx.relabel_nodes(graph, lambda v: ("v", v))


SIZES = [(0, 0), (9, 8), (7, 12)]
GRAPHS = [random_graph(seed, *size, directed) for seed, size in enumerate(SIZES) for directed in (False, True)]


def outcome(name, graph, arguments, keywords):
    try:
        value = getattr(nx, name)(graph, *arguments, **keywords)
        return list(value) if isinstance(value, Iterator) else value
    except (nx.NetworkXException, ArithmeticError, KeyError, ValueError) as error:
        return type(error)


def assert_alike(found, expected, graph, by_hops):
    assert type(found) is type(expected)
    if isinstance(expected, nx.Graph):
        assert nx.utils.graphs_equal(found, expected)
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_alike(found[key], expected[key], graph, by_hops)
    elif by_hops and isinstance(expected, list) and expected and expected[0] in graph:  # such paths may tie
        assert nx.is_path(graph, found) and (len(found), found[0], found[-1]) == (
            len(expected),
            expected[0],
            expected[-1],
        )
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair, graph, by_hops)
    else:
        assert found == (pytest.approx(expected, abs=1e-9) if isinstance(expected, float) else expected)


@pytest.mark.parametrize(("name", "arguments", "keywords"), CALLS)
def test_values_types_and_exceptions_are_networkx_s(name, arguments, keywords):
    by_hops = name.endswith("shortest_path") and len(arguments) == 2  # NetworkX searches from both ends
    for graph in GRAPHS:
        if not is_declined(name, graph, keywords):
            found, expected = (
                outcome(name, graph, arguments, keywords | {"backend": b}) for b in ("grape", "networkx")
            )
            assert_alike(found, expected, graph, by_hops)


def test_hits_is_networkx_s_or_declined_where_only_arpack_converges():
    graph = nx.gnm_random_graph(12, 50, seed=1, directed=True)
    assert_alike(nx.hits(graph, tol=1e-12, backend="grape"), nx.hits(graph, tol=1e-12), graph, by_hops=False)
    with pytest.raises(NotImplementedError):
        nx.hits(nx.DiGraph([(0, 1, {"weight": 1000}), (2, 3, {"weight": 999})]), max_iter=2, backend="grape")


@pytest.mark.parametrize("name", ["louvain_communities", "leiden_communities"])
def test_communities_follow_the_weights_and_the_seed(name):
    find = getattr(nx.community, name)
    square = nx.Graph([(0, 1, {"tie": 9}), (1, 2), (2, 3, {"tie": 9}), (3, 0)])
    assert find(square, weight="tie", backend="grape") == [{0, 1}, {2, 3}]
    first, again, other = (find(nx.cycle_graph(40), seed=seed, backend="grape") for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: nx.pagerank(graph, nstart={0: 1}, backend="grape"),
        lambda graph: nx.clustering(graph, weight="weight", backend="grape"),
        lambda graph: nx.betweenness_centrality(graph, endpoints=True, backend="grape"),
        lambda graph: nx.core_number(graph.to_directed(), backend="grape"),
        lambda graph: nx.pagerank(nx.MultiGraph(graph), backend="grape"),
        lambda graph: nx.single_source_dijkstra_path_length(graph, 0, weight=lambda *_: 1, backend="grape"),
        lambda graph: nx.single_source_dijkstra_path_length(nx.Graph([(0, 1, {"weight": 2**60})]), 0, backend="grape"),
        lambda graph: nx.all_pairs_dijkstra(nx.DiGraph([(0, 1, {"weight": -1})]), backend="grape"),
    ],
)
def test_what_is_not_supported_is_declined_and_never_ignored(call):
    with pytest.raises(NotImplementedError):
        call(nx.path_graph(4))


@pytest.mark.parametrize("method", ["adjacency", "neighbors", "__getitem__"])
def test_a_subclass_that_overrides_its_adjacency_is_declined(method):
    overriding = type("Overriding", (nx.Graph,), {method: lambda *arguments: getattr(nx.Graph, method)(*arguments)})
    with pytest.raises(NotImplementedError):
        nx.triangles(overriding(nx.complete_graph(4)), backend="grape")


def test_a_subclass_that_only_adds_is_run():
    named = type("Named", (nx.Graph,), {"title": "four"})
    assert nx.triangles(named(nx.complete_graph(4)), backend="grape") == dict.fromkeys(range(4), 3)


@pytest.mark.parametrize("nodes", [[5, 0, 9, 2], [3, -1, 0, 2], [1, 2**70, 0, 2], [2, True, 0, 3.5]])
def test_integer_nodes_of_any_order_and_size_are_themselves(nodes):
    graph = nx.path_graph(nodes)
    graph.add_edge(nodes[3], float(nodes[2]))  # an equal key of another type
    assert nx.shortest_path(graph, nodes[0], backend="grape") == nx.shortest_path(graph, nodes[0])


def tied_graph(seed):
    """Its edges come in no order, and many of its paths tie, also over weights of 0."""
    draw = random.Random(seed)
    graph = nx.empty_graph(draw.sample(range(25), 25), nx.DiGraph if seed % 2 else nx.Graph)
    weights = [0, 1, 1, 2] if seed % 4 < 2 else [0.1, 0.2, 0.3, 1]
    graph.add_weighted_edges_from((*draw.choices(range(25), k=2), draw.choice(weights)) for _ in range(50))
    return graph


@pytest.mark.parametrize(
    "call",
    [
        lambda graph, **how: nx.single_source_shortest_path(graph, 0, **how).items(),
        lambda graph, **how: nx.single_target_shortest_path(graph, 0, **how).items(),
        lambda graph, **how: nx.shortest_path_length(graph, target=0, weight="weight", **how).items(),
        lambda graph, **how: sorted(nx.shortest_path(graph, target=0, weight="weight", **how).items()),
        lambda graph, **how: nx.multi_source_dijkstra_path_length(graph, [7, 3], **how).items(),
        lambda graph, **how: [sorted(paths.items()) for _, paths in nx.all_pairs_dijkstra_path(graph, **how)],
        lambda graph, **how: nx.strongly_connected_components(graph.to_directed(), **how),
        lambda graph, **how: nx.attracting_components(graph.to_directed(), **how),
    ],
)
def test_ties_and_orders_are_networkx_s(call):
    for graph in map(tied_graph, range(8)):
        assert list(call(graph, backend="grape")) == list(call(graph))


@pytest.mark.parametrize("name", ["eigenvector_centrality", "katz_centrality", "pagerank"])
def test_an_iteration_converges_and_fails_exactly_where_networkx_s_does(name):
    for graph in [nx.path_graph(3, nx.DiGraph), nx.complete_graph(12), *map(tied_graph, range(4))]:
        for keywords in ({"max_iter": most, "weight": "weight", "tol": 1e-4} for most in (1, 8, 14, 300)):
            found, expected = (outcome(name, graph, [], keywords | {"backend": b}) for b in ("grape", "networkx"))
            assert_alike(found, expected, graph, by_hops=False)


def test_a_weight_that_is_written_in_place_is_seen():
    graph = nx.path_graph(3)
    for weight in (None, 9, 0.5, 1):
        if weight:
            graph[1][2]["weight"] = weight
        assert nx.dijkstra_path_length(graph, 0, 2, backend="grape") == 1 + (weight or 1)


@pytest.mark.parametrize("generator", [random.Random, np.random.RandomState, np.random.default_rng])
def test_a_seed_is_drawn_from_as_in_networkx_and_not_by_a_call_that_is_declined(generator):
    graph, ours, theirs = nx.cycle_graph(9), generator(1), generator(1)
    graph[0][1]["tiny"] = 5e-17
    with pytest.raises(NotImplementedError):
        nx.betweenness_centrality(graph, 3, weight="tiny", seed=ours, backend="grape")
    found = nx.betweenness_centrality(graph, 3, seed=ours, backend="grape")
    assert found == pytest.approx(nx.betweenness_centrality(graph, 3, seed=theirs))
    assert ours.random() == theirs.random()


@pytest.mark.filterwarnings("ignore:overflow")
def test_what_a_built_in_refuses_is_declined():
    with pytest.raises(NotImplementedError):
        nx.pagerank(nx.path_graph(2), personalization={0: 1e308, 1: 1.5e308}, backend="grape")


def test_a_view_follows_the_graph_under_it():
    graph = nx.complete_graph(5)
    view = graph.subgraph(range(4))
    assert nx.triangles(view, backend="grape") == dict.fromkeys(range(4), 3)
    graph.remove_edge(0, 1)
    assert nx.triangles(view, backend="grape") == {0: 1, 1: 1, 2: 2, 3: 2}


def test_a_graph_that_ran_on_configured_ranks_can_be_pickled_and_copied():
    graph = nx.karate_club_graph()
    with nx.config.backends.grape(ranks=2):
        assert nx.triangles(graph, backend="grape") == nx.triangles(graph)
    (converted,) = graph.__networkx_cache__["backends"]["grape"].values()
    (on_ranks,) = converted._loaded.values()
    with on_ranks._graph as loaded:
        assert loaded.fragments == 2
        for twin in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
            assert nx.triangles(twin, backend="grape") == nx.triangles(graph)


def own_triangles(comm):
    """Only the later ranks call, each with a graph of its own."""
    found = nx.triangles(nx.complete_graph(3 + comm.rank), backend="grape") if comm.rank else None
    return comm.allgather(found)


def test_ranks_of_a_users_own_program_keep_their_own_graphs():
    assert commands.on_ranks(own_triangles, 3) == [None, dict.fromkeys(range(4), 3), dict.fromkeys(range(5), 6)]


def test_priority_takes_only_large_graphs_and_whole_questions():
    large = nx.empty_graph(FUNCTIONS["triangles"].fewest_nodes)
    assert backend.should_run("triangles", (large,), {}) is True
    assert "part" in backend.should_run("triangles", (large, 0), {})
    assert "size" in backend.should_run("triangles", (), {"G": nx.les_miserables_graph()})


@pytest.fixture
def taken(monkeypatch):
    """The calls that come to the backend under the documented priority, on graphs of 64 nodes or more."""
    names, call = [], interface.call
    monkeypatch.setattr(
        interface, "call", lambda name, *given, **more: names.append(name) or call(name, *given, **more)
    )
    for name, function in FUNCTIONS.items():
        monkeypatch.setitem(FUNCTIONS, name, function._replace(fewest_nodes=function.fewest_nodes and 64))
    with nx.config.backend_priority(algos=["grape"], generators=["grape"]):
        yield names


def test_priority_leaves_networkx_the_searches_that_reach_little(taken):
    pairs = nx.DiGraph((u, u + 1) for u in range(0, 200, 2))
    nx.transitive_closure_dag(pairs)
    nx.ancestors(pairs, 1), nx.single_source_dijkstra(pairs, 0), nx.multi_source_dijkstra(pairs, {0, 2})
    nx.closeness_centrality(pairs), dict(nx.all_pairs_shortest_path(pairs))
    assert taken == []
    path = nx.path_graph(200, nx.DiGraph)
    nx.descendants(path, 199), nx.descendants(path, 0), nx.ancestors(path, 0), nx.closeness_centrality(path)
    assert taken == ["descendants", "closeness_centrality"]


def test_priority_reaches_functions_that_return_graphs_and_leaves_answers_that_would_differ(taken):
    ring = nx.cycle_graph(64)
    nx.community.louvain_communities(ring, seed=1), nx.single_source_bellman_ford_path(ring, 0)
    nx.k_core(ring), nx.minimum_spanning_tree(ring)
    assert taken == ["k_core", "minimum_spanning_tree"]


def test_priority_on_a_small_graph_imports_nothing_heavy():
    program = """
import sys, networkx as nx
nx.config.backend_priority.algos = ["grape"]
nx.closeness_centrality(nx.les_miserables_graph())
print({"numba", "mpi4py", "grape.frontends.networkx_backend.interface"} & set(sys.modules))
"""
    assert commands.python("-c", program)[0] == "{'grape.frontends.networkx_backend.interface'}\n"
