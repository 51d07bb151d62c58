import networkx as nx
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions")


def mixed_up(graph):
    """With nodes and edges in another order than that of their numbers."""
    mixed = type(graph)()
    mixed.add_nodes_from(sorted(graph, key=lambda v: v * 7 % 11))
    mixed.add_edges_from(sorted(graph.edges(data=True), key=lambda edge: (edge[0] + edge[1]) * 5 % 13))
    return mixed


def from_smallest(cycle, is_directed):
    ways = [cycle] if is_directed else [cycle, cycle[::-1]]
    return min(way[at:] + way[:at] for way in ways for at in range(len(way)))


@pytest.mark.parametrize(
    "graph",
    [nx.Graph(), nx.empty_graph(1), nx.Graph([(0, 0)]), nx.path_graph(2), nx.cycle_graph(5), nx.lollipop_graph(3, 4)]
    + [nx.disjoint_union(nx.cycle_graph(3), nx.empty_graph(1)), nx.gnm_random_graph(40, 45, seed=1)],
)
def test_bridges_come_in_networkx_s_order_and_articulation_points_in_any(graph):
    graph = mixed_up(graph)
    assert list(nx.bridges(graph, backend="grape")) == list(nx.bridges(graph))
    assert sorted(nx.articulation_points(graph, backend="grape")) == sorted(nx.articulation_points(graph))
    for question in (nx.has_bridges, nx.is_biconnected):
        assert question(graph, backend="grape") is question(graph)


@pytest.mark.parametrize("weight", [1, 3, 0.1, 1.0, 0.0])
def test_generations_and_the_longest_path_are_networkx_s(weight):
    graph = mixed_up(nx.DiGraph((u, v, {"weight": weight}) for u, v in nx.gnm_random_graph(30, 60, seed=1).edges))
    generations = list(nx.topological_generations(graph, backend="grape"))
    assert list(map(sorted, generations)) == list(map(sorted, nx.topological_generations(graph)))
    assert list(nx.topological_sort(graph, backend="grape")) == [v for generation in generations for v in generation]
    assert repr(nx.dag_longest_path_length(graph, backend="grape")) == repr(nx.dag_longest_path_length(graph))


def test_a_graph_without_a_topological_order_raises_networkx_s_exceptions():
    assert list(nx.topological_generations(nx.DiGraph(), backend="grape")) == []
    with pytest.raises(nx.NetworkXUnfeasible):
        list(nx.topological_sort(nx.cycle_graph(3, nx.DiGraph), backend="grape"))
    with pytest.raises(nx.NetworkXError):
        list(nx.topological_sort(nx.path_graph(3), backend="grape"))


@pytest.mark.parametrize("is_directed", [False, True])
def test_cycles_within_a_bound_are_networkx_s(is_directed):
    graph = mixed_up(nx.gnm_random_graph(15, 35, seed=1, directed=is_directed))
    graph.add_edge(3, 3)
    for some, bound in ((graph, 0), (graph, 1), (graph, 2), (graph, 5), (nx.path_graph(3, type(graph)), 3)):
        found, expected = (
            sorted(from_smallest(cycle, is_directed) for cycle in nx.simple_cycles(some, bound, backend=backend))
            for backend in ("grape", "networkx")
        )
        assert found == expected
    with pytest.raises(NotImplementedError):
        list(nx.simple_cycles(graph, backend="grape"))
