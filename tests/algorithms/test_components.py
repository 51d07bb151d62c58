import random

import commands
import networkx as nx
import pytest
from graphs import cuts, graphs
from hypothesis import given

import grape

SPREAD = {"fragments": 8, "partitioner": "hash"}


def named_by_smallest(components):
    return {v: min(component) for component in components for v in component}


def shuffled(graph):
    return nx.relabel_nodes(graph, dict(zip(graph, random.Random(1).sample(range(len(graph)), len(graph)))))


def chain_of_cycles(vertices):
    return nx.DiGraph([(v, v + 1) for v in range(vertices - 1)] + [(v + 2, v) for v in range(0, vertices, 3)])


def street_grid(side):
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))


@pytest.mark.parametrize("order", [lambda graph: graph, shuffled], ids=["ordered", "shuffled"])
def test_wcc_takes_logarithmically_many_supersteps_on_a_path(order):
    for vertices, most in ((400, 26), (8000, 36)):
        result = grape.run("wcc", order(nx.path_graph(vertices, nx.DiGraph)), **SPREAD)
        assert set(result.to_dict().values()) == {0} and result.stats["supersteps"] <= most


@given(graph=graphs(), cut=cuts)
def test_wcc_with_shortcuts_from_the_start_is_networkx_s(graph, cut):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("grape_algorithms.components.wcc.SHORTCUTS_FROM", 1)
        found = grape.run("wcc", graph, **cut).to_dict()
    assert found == named_by_smallest(nx.connected_components(graph.to_undirected()))


@pytest.mark.parametrize(
    "settings",
    [{}, {"levels.FEW_ARCS": -1, "components.scc.PROBING_SUPERSTEPS": 2}, {"components.scc.WORTH_CONTRACTING": 2}],
    ids=["as it is", "distributed at every level", "never contracted"],
)
@given(graph=graphs(most=24) | graphs(directed=True, most=24), cut=cuts)
def test_scc_is_networkx_s(settings, graph, cut):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setattr(f"grape_algorithms.{name}", value)
        found = grape.run("scc", graph, **cut).to_dict()
    assert found == named_by_smallest(nx.strongly_connected_components(graph.to_directed()))


@pytest.mark.parametrize(
    ("graph", "most"),
    [
        (nx.cycle_graph(1500, nx.DiGraph), 190),
        (nx.path_graph(1500, nx.DiGraph), 190),
        (chain_of_cycles(1500), 190),
        (street_grid(50).to_directed(), 60),
    ],
    ids=["cycle", "path", "chain of cycles", "grid"],
)
def test_scc_takes_few_supersteps_on_long_graphs(graph, most, monkeypatch):
    monkeypatch.setattr("grape_algorithms.levels.FEW_ARCS", 100)
    result = grape.run("scc", graph, **SPREAD)
    assert result.to_dict() == named_by_smallest(nx.strongly_connected_components(graph))
    assert result.stats["supersteps"] <= most


def test_scc_trims_an_acyclic_grid_and_keeps_the_cycles_in_it():
    graph = nx.DiGraph(sorted(map(sorted, street_grid(40).edges)))
    graph.add_edges_from([(821, 780), (3, 3)])
    result = grape.run("scc", shuffled(graph), **SPREAD)
    assert result.to_dict() == named_by_smallest(nx.strongly_connected_components(shuffled(graph)))
    assert result.stats["supersteps"] <= 60


def test_components_on_real_ranks():
    graph = nx.disjoint_union(nx.gnm_random_graph(300, 500, seed=1, directed=True), chain_of_cycles(300))
    for name, oracle in (("wcc", nx.weakly_connected_components), ("scc", nx.strongly_connected_components)):
        assert commands.run_on(3, name, graph, **SPREAD).to_dict() == named_by_smallest(oracle(graph))
