import commands
import networkx as nx
import pytest
from graphs import cuts, graphs, simple
from hypothesis import given

import grape

CLUSTERED = nx.powerlaw_cluster_graph(120, 7, 0.9, seed=1)


def trusses(graph):
    graph, found, k = simple(graph), {}, 2
    while graph.edges:
        found |= {(min(ends), max(ends)): k for ends in graph.edges}
        k += 1
        graph = nx.k_truss(graph, k)
    return found


def greedy_colors(graph):
    graph = simple(graph)
    return nx.greedy_color(graph, lambda *_: sorted(graph, key=lambda v: (-graph.degree[v], v)))


@given(graph=graphs(), cut=cuts)
def test_truss_numbers_are_networkx_s(graph, cut):
    result, expected = grape.run("truss", graph, **cut), trusses(graph)
    assert (result.to_dict(), result.value) == (expected, max(expected.values(), default=0))


def test_small_batches_take_more_supersteps_and_give_the_same_trusses(monkeypatch):
    whole = grape.run("truss", CLUSTERED, fragments=3)
    monkeypatch.setattr("grape_algorithms.cohesion.truss.BATCH_ITEMS", 40)
    batched = grape.run("truss", CLUSTERED, fragments=3)
    assert batched.to_dict() == whole.to_dict() == trusses(CLUSTERED)
    assert batched.stats["supersteps"] > 2 * whole.stats["supersteps"]


@given(graph=graphs(), cut=cuts)
def test_colors_are_those_of_greedy_by_largest_degree(graph, cut):
    result, expected = grape.run("coloring", graph, **cut), greedy_colors(graph)
    assert (result.to_dict(), result.value) == (expected, len(set(expected.values())))


@pytest.mark.parametrize("few_arcs", [1 << 16, -1], ids=["gathered", "spread"])
def test_a_scattered_chain_is_cut_again_and_takes_few_supersteps(few_arcs, monkeypatch):
    monkeypatch.setattr("grape_algorithms.levels.FEW_ARCS", few_arcs)
    graph = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(2, 1000))
    result = grape.run("coloring", graph, fragments=4, partitioner="hash")
    assert result.to_dict() == greedy_colors(graph) and result.stats["supersteps"] < 60


@pytest.mark.parametrize(("algorithm", "oracle"), [("truss", trusses), ("coloring", greedy_colors)])
def test_real_ranks_agree_with_networkx(algorithm, oracle):
    assert commands.run_on(2, algorithm, CLUSTERED, fragments=3, partitioner="hash").to_dict() == oracle(CLUSTERED)
