from collections import defaultdict

import commands
import networkx as nx
import pytest
from graphs import cuts, graphs
from hypothesis import given, settings
from hypothesis import strategies as st

import grape

BOTH = pytest.mark.parametrize("name", ["louvain", "leiden"])


def communities_of(result):
    members = defaultdict(set)
    for vertex, label in result.to_dict().items():
        members[label].add(vertex)
    assert all(label == min(group) for label, group in members.items())
    return list(members.values())


def without_direction(graph):
    """Of two arcs between the same ends, the lighter counts."""
    plain = nx.create_empty_copy(graph).to_undirected()
    plain.add_weighted_edges_from(sorted(graph.edges(data="weight"), key=lambda edge: -edge[2]))
    return plain


@BOTH
@settings(max_examples=12)
@given(graph=graphs(most=24), cut=cuts, resolution=st.sampled_from([1, 0, 2.5]))
def test_the_result_describes_the_communities_and_no_partition_changes_them(name, graph, cut, resolution):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("grape_algorithms.stepwise.FEW_ARCS", -1)
        result = grape.run(name, graph, resolution=resolution, **cut)
    alone = grape.run(name, graph, resolution=resolution, seed=cut["seed"])
    assert (result.to_dict(), result.value) == (alone.to_dict(), alone.value)
    found, plain = communities_of(result), without_direction(graph)
    modularity = nx.community.modularity(plain, found, resolution=resolution) if plain.size("weight") else 0
    assert result.value == {"modularity": pytest.approx(modularity, abs=1e-9), "communities": len(found)}
    assert name == "louvain" or all(nx.is_connected(plain.subgraph(group)) for group in found)


@BOTH
@pytest.mark.parametrize(
    "graph", [nx.les_miserables_graph(), nx.grid_2d_graph(25, 25), nx.powerlaw_cluster_graph(600, 3, 0.3, seed=1)]
)
def test_the_modularity_is_as_high_as_networkx_s(name, graph):
    theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=1))
    assert nx.community.modularity(graph, communities_of(grape.run(name, graph))) > theirs - 0.01


@BOTH
@pytest.mark.parametrize("weight", [1, 0.1, 1e307, 1e-310])
def test_a_ring_of_cliques_is_cut_into_them_at_any_scale_of_the_weights(name, weight):
    graph = nx.ring_of_cliques(6, 5)
    nx.set_edge_attributes(graph, weight, "weight")
    assert grape.run(name, graph).to_dict() == {v: v - v % 5 for v in graph}


def test_the_seed_and_the_resolution_matter():
    graph = nx.cycle_graph(60)
    first, second, finer = (grape.run("louvain", graph, **how) for how in ({}, {"seed": 1}, {"resolution": 4}))
    assert first.to_dict() != second.to_dict() and finer.value["communities"] > first.value["communities"]


def test_a_negative_weight_is_refused():
    with pytest.raises(grape.GrapeError, match="negative"):
        grape.run("louvain", nx.Graph([(1, 2, {"weight": -1})]))


@BOTH
def test_real_ranks_give_the_answer_of_one(name):
    graph = nx.powerlaw_cluster_graph(200, 3, 0.3, seed=2)
    spread, alone = commands.run_on(3, name, graph, partitioner="hash", seed=5), grape.run(name, graph, seed=5)
    assert (spread.to_dict(), spread.value) == (alone.to_dict(), alone.value)
    assert spread.stats["supersteps"] <= 300
