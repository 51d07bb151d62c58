import commands
import networkx as nx
import pytest
from graphs import graphs
from hypothesis import given
from hypothesis import strategies as st

CALLS = [
    ("single_source_dijkstra_path_length", [("v", 0)], {}),
    ("single_source_dijkstra_path_length", [("v", 0)], {"cutoff": 4, "weight": "absent"}),
    ("single_source_dijkstra_path_length", ["nobody"], {}),
    ("single_source_shortest_path_length", [("v", 0)], {"cutoff": 1.5}),
    ("single_source_shortest_path_length", [("v", 0)], {}),
    ("connected_components", [], {}),
    ("number_connected_components", [], {}),
    ("weakly_connected_components", [], {}),
    ("pagerank", [], {}),
    ("pagerank", [], {"alpha": 0.5, "weight": None, "max_iter": 6}),
    ("triangles", [], {}),
    ("triangles", [("v", 0)], {}),
    ("clustering", [[("v", 0), "nobody"]], {}),
    ("core_number", [], {}),
    ("betweenness_centrality", [], {"normalized": False}),
]


def outcome(name, graph, arguments, keywords):
    try:
        value = getattr(nx, name)(graph, *arguments, **keywords)
        return list(value) if name.endswith("components") and "number" not in name else value
    except nx.NetworkXException as error:
        return type(error)


@pytest.mark.filterwarnings("ignore:Note. conversions")
@pytest.mark.parametrize(("name", "arguments", "keywords"), CALLS)
@given(data=st.data())
def test_values_types_and_exceptions_are_networkx_s(name, arguments, keywords, data):
    graph = data.draw(graphs(False if name in ("clustering", "core_number") else None, weights=st.integers(0, 9)))
    graph = nx.relabel_nodes(graph, lambda v: ("v", v))
    expected, found = (outcome(name, graph, arguments, keywords | how) for how in ({}, {"backend": "grape"}))
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert found == pytest.approx(expected) and all(type(found[v]) is type(expected[v]) for v in expected)
    else:
        assert found == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: nx.pagerank(graph, personalization={0: 1}, backend="grape"),
        lambda graph: nx.clustering(graph, weight="weight", backend="grape"),
        lambda graph: nx.betweenness_centrality(graph, k=2, backend="grape"),
        lambda graph: nx.core_number(graph.to_directed(), backend="grape"),
        lambda graph: nx.pagerank(nx.MultiGraph(graph), backend="grape"),
        lambda graph: nx.single_source_dijkstra_path_length(graph, 0, weight=lambda *_: 1, backend="grape"),
        lambda graph: nx.single_source_dijkstra_path_length(nx.Graph([(0, 1, {"weight": 2**60})]), 0, backend="grape"),
    ],
)
def test_what_is_not_supported_is_declined_and_never_ignored(call):
    with pytest.raises(NotImplementedError):
        call(nx.path_graph(4))


def test_ranks_are_set_through_networkx_s_configuration():
    graph = nx.karate_club_graph()
    with nx.config.backends.grape(ranks=2):
        assert nx.triangles(graph, backend="grape") == nx.triangles(graph)
    (converted,) = graph.__networkx_cache__["backends"]["grape"].values()
    assert [loaded.fragments for loaded in converted._loaded.values()] == [2]
    graph.__networkx_cache__.clear()


def test_importing_networkx_imports_neither_numba_nor_mpi():
    assert commands.python("-c", "import sys, networkx; print({'numba', 'mpi4py'} & set(sys.modules))")[0] == "set()\n"
