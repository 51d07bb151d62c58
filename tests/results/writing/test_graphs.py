import math

import commands
import networkx as nx
import pytest

import grape

READERS = {"o.graphml": nx.read_graphml, "o.gexf": nx.read_gexf}
NAMES = ["<a>&", 'say "hi"', "two\nlines", "東京", "alone"]


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(("kind", "ranks"), [(nx.Graph, 3), (nx.DiGraph, 1)])
def test_networkx_reads_back_the_graph_with_the_result_on_it(name, kind, ranks):
    graph = kind()
    graph.add_nodes_from(NAMES)
    graph.add_weighted_edges_from(
        [(NAMES[u], NAMES[v], w) for u, v, w in [(0, 1, 0.1), (1, 2, 2), (3, 2, 5), (3, 3, 1)]]
    )
    commands.run_on(ranks, "sssp", graph, source=NAMES[0], partitioner="hash", output=name)
    found = READERS[name](name)
    assert type(found) is kind and nx.to_dict_of_dicts(found, edge_data=1) == nx.to_dict_of_dicts(graph, edge_data=1)
    assert all(found[u][v]["weight"] == weight for u, v, weight in graph.edges(data="weight"))
    distances = nx.single_source_dijkstra_path_length(graph, NAMES[0])
    assert dict(found.nodes(data="distance")) == dict.fromkeys(NAMES, math.inf) | distances


@pytest.mark.parametrize("name", READERS)
def test_a_vertex_that_is_not_reached_has_no_hops_and_no_predecessor(name):
    grape.run("bfs", nx.DiGraph(["ab", "cb"]), source="a", predecessors=True, output=name)
    nodes = READERS[name](name).nodes
    assert (nodes["b"]["hops"], nodes["b"]["predecessor"]) == (1, "a") and nodes["c"].keys() <= {"label"}


@pytest.mark.parametrize(
    ("algorithm", "graph", "cause"),
    [("wcc", nx.path_graph("a\x01"), "control character"), ("degrees", None, "no row")],
)
def test_what_a_graph_file_cannot_hold_is_refused(algorithm, graph, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run(algorithm, graph, output="o.graphml")
