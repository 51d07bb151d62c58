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
    """Two arcs between the same ends add up."""
    plain = nx.create_empty_copy(graph).to_undirected()
    for u, v, weight in graph.edges(data="weight"):
        plain.add_edge(u, v, weight=weight + plain.get_edge_data(u, v, {"weight": 0})["weight"])
    return plain


@BOTH
@settings(max_examples=12)
@given(graph=graphs(most=24), cut=cuts, resolution=st.sampled_from([1, 0, 2.5]))
def test_the_result_describes_the_communities_and_no_partition_changes_them(name, graph, cut, resolution):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("grape_algorithms.levels.FEW_ARCS", -1)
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


def test_leiden_s_second_pass_raises_the_modularity():
    once, twice = (grape.run("leiden", nx.grid_2d_graph(25, 25), **how).value for how in ({"passes": 1}, {}))
    assert twice["modularity"] > max(once["modularity"], 0.795)  # igraph's Leiden averages 0.803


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
    assert spread.stats["supersteps"] <= 300 * {"louvain": 1, "leiden": 2}[name]  # for each pass


@BOTH
@pytest.mark.parametrize(
    "value", [lambda c: c - 10**15, lambda c: c / 4, lambda c: f"ring {c}"], ids=["int", "float", "text"]
)
def test_a_good_start_is_kept_whatever_its_values_and_the_partition(name, value):
    graph = nx.ring_of_cliques(8, 4)
    nx.add_path(graph, [50, 51, 52])
    graph.add_nodes_from([-1, 60])
    # At this resolution pairs of cliques are best, and the start says which. The path has no value, unless all must.
    nx.set_node_attributes(graph, {v: value((v + 4) % 32 // 8) for v in [*range(32), -1, 60]}, "before")
    if isinstance(value(0), int):
        nx.set_node_attributes(graph, dict.fromkeys([50, 51, 52], value(9)), "before")
    expected = {v: 0 if v < 4 or v >= 28 else v - (v + 4) % 8 for v in range(32)} | {
        50: 50,
        51: 50,
        52: 50,
        -1: -1,
        60: 60,
    }
    for cut in ({}, {"fragments": 5, "partitioner": "hash", "seed": 1}):
        assert grape.run(name, graph, start="before", resolution=0.3, **cut).to_dict() == expected


@BOTH
def test_an_earlier_output_is_a_start_on_real_ranks_and_new_vertices_join_in(name):
    graph = nx.powerlaw_cluster_graph(200, 3, 0.3, seed=2)
    grape.run(name, graph.subgraph(range(190)), output="before.csv")
    nx.write_edgelist(graph, "after.txt", data=False)
    options = {"vertices": "before.csv", "start": "community"}
    spread, alone = commands.run_on(3, name, "after.txt", **options), grape.run(name, "after.txt", **options)
    assert spread.to_dict() == alone.to_dict() and min(map(len, communities_of(alone))) > 1
    assert alone.value["modularity"] > grape.run(name, graph).value["modularity"] - 0.01
    with pytest.raises(grape.GrapeError, match="no vertex column 'community'"):
        grape.run(name, "after.txt", start="community")


@BOTH
def test_parallel_edges_count_as_their_sum(name):
    multi = nx.MultiGraph([*nx.karate_club_graph().edges, *[(0, 1), (5, 5), (2, 32)] * 40])
    assert grape.run(name, multi, repeats="keep", fragments=2).value == grape.run(name, multi, repeats="sum").value
