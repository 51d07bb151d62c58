import math
import random

import commands
import networkx as nx
import pytest
from graphs import WEIGHTS, cuts, graphs
from hypothesis import given
from hypothesis import strategies as st

import grape

SPREAD = {"fragments": 8, "partitioner": "hash"}


def kruskal(graph):
    """Ties go to the smaller ends, and of two arcs between the same ends the lighter counts."""
    trees, forest = nx.utils.UnionFind(), {}
    for weight, u, v in sorted((weight, *sorted((u, v))) for u, v, weight in graph.edges(data="weight", default=1)):
        if trees[u] != trees[v]:
            trees.union(u, v)
            forest[u, v] = weight
    return forest


def assert_is_kruskal_s(result, graph):
    forest = kruskal(graph)
    assert result.to_dict() == forest
    assert result.value == {"weight": math.fsum(forest.values()), "edges": len(forest)}


def weighted_grid(side):
    graph, draws = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)), random.Random(1)
    nx.set_edge_attributes(graph, {edge: draws.randrange(300) / 10 for edge in graph.edges}, "weight")
    return graph


@given(graph=graphs(most=24, weights=WEIGHTS | st.sampled_from([-2.1, 1e300, 1e-310])), cut=cuts)
def test_the_forest_is_kruskal_s(graph, cut):
    assert_is_kruskal_s(grape.run("msf", graph, **cut), graph)


@pytest.mark.parametrize(("graph", "most"), [(nx.path_graph(4000), 20), (weighted_grid(60), 50)], ids=["path", "grid"])
def test_long_graphs_take_few_supersteps(graph, most):
    result = grape.run("msf", graph, **SPREAD)
    assert_is_kruskal_s(result, graph)
    assert result.stats["supersteps"] <= most


def test_a_weight_beyond_floats_is_refused():
    with pytest.raises(grape.GrapeError, match="Scale the weights down"):
        grape.run("msf", nx.Graph([(1, 2, {"weight": 1e308}), (2, 3, {"weight": 1e308})]))


def test_the_forest_on_real_ranks_weighs_what_networkx_s_does():
    graph = weighted_grid(20)
    result = commands.run_on(3, "msf", graph, fragments=5)
    assert_is_kruskal_s(result, graph)
    assert result.value["weight"] == pytest.approx(nx.minimum_spanning_tree(graph).size("weight"))
