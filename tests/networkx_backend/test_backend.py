import copy
import pickle
from collections.abc import Iterator

import commands
import networkx as nx
import pytest

from grape.networkx_backend.info import FUNCTIONS
from grape.networkx_backend.interface import backend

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
CALLS = [
    *((name, [source], {}) for name in FROM_ONE for source in (A, NOBODY)),
    *((name, ends, {}) for name in BETWEEN_TWO for ends in ([A, B], [A, A], [A, NOBODY], [NOBODY, A])),
    *((name, [], {"cutoff": 1.5}) for name in ALL_PAIRS),
    *((name, [], {"target": B, "weight": "weight"}) for name in ("shortest_path", "shortest_path_length")),
    ("single_source_dijkstra_path_length", [A], {"cutoff": 1, "weight": "absent"}),
    ("single_source_dijkstra", [A], {"cutoff": 300}),
    ("single_source_shortest_path_length", [A], {"cutoff": 1.5}),
    ("descendants_at_distance", [A, 2], {}),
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
CALLS += [(name, [], {}) for name in FUNCTIONS if name not in TESTED or name == "pagerank"]


def is_declined(name, graph, keywords):
    undirected_only = name.startswith("k_") or name.endswith(("clustering", "transitivity", "core_number", "color"))
    if undirected_only and graph.is_directed():
        return True
    return (
        (name == "greedy_color" and nx.number_of_selfloops(graph))
        or (name == "eigenvector_centrality" and nx.is_directed_acyclic_graph(graph))
        or ("k" in keywords and not graph)
    )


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
    elif isinstance(expected, list) and expected and isinstance(expected[0], set):
        assert sorted(map(sorted, found)) == sorted(map(sorted, expected))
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
        assert found == (pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected)


@pytest.mark.parametrize(("name", "arguments", "keywords"), CALLS)
def test_values_types_and_exceptions_are_networkx_s(name, arguments, keywords):
    by_hops = "shortest_path" in name and "weight" not in keywords
    for graph in GRAPHS:
        if not is_declined(name, graph, keywords):
            found, expected = (
                outcome(name, graph, arguments, keywords | {"backend": b}) for b in ("grape", "networkx")
            )
            assert_alike(found, expected, graph, by_hops)


def test_hits_is_networkx_s_or_declined_where_only_arpack_converges():
    graph = nx.gnm_random_graph(12, 50, seed=1, directed=True)
    assert_alike(nx.hits(graph, backend="grape"), nx.hits(graph), graph, by_hops=False)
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


def test_a_strong_component_comes_after_all_that_it_leads_to():
    graph = nx.gnm_random_graph(60, 90, seed=1, directed=True)
    components = nx.strongly_connected_components(graph, backend="grape")
    place = {node: at for at, component in enumerate(components) for node in component}
    assert len(place) == 60 and all(place[u] >= place[v] for u, v in graph.edges)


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


def test_priority_on_a_small_graph_imports_nothing_heavy():
    program = """
import sys, networkx as nx
nx.config.backend_priority.algos = ["grape"]
nx.closeness_centrality(nx.les_miserables_graph())
print({"numba", "mpi4py", "grape.networkx_backend.interface"} & set(sys.modules))
"""
    assert commands.python("-c", program)[0] == "{'grape.networkx_backend.interface'}\n"
