import math

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

import grape


def lengths(graph, source, weight="weight"):
    return dict.fromkeys(graph, math.inf) | nx.single_source_dijkstra_path_length(graph, source, weight=weight)


@pytest.mark.parametrize(("algorithm", "weight"), [("sssp", "weight"), ("dijkstra", "weight"), ("bfs", None)])
@given(graph=graphs(), cut=cuts)
def test_lengths_are_networkx_s(algorithm, weight, graph, cut):
    assert grape.run(algorithm, graph, source=0, **cut).to_dict() == lengths(graph, 0, weight)


@pytest.mark.parametrize(("algorithm", "weight"), [("sssp", "weight"), ("bfs", None)])
@given(graph=graphs(weights=st.integers(0, 2)), cut=cuts)
def test_predecessors_form_one_tree_of_shortest_paths_even_with_zero_weights(algorithm, weight, graph, cut):
    target, expected = list(graph)[-1], lengths(graph, 0, weight)
    result = grape.run(algorithm, graph, source=0, target=target, predecessors=True, **cut)
    parents = result.to_dict("predecessor")
    assert parents == grape.run(algorithm, graph, source=0, predecessors=True).to_dict("predecessor")
    tree = nx.DiGraph((u, v) for v, u in parents.items() if u is not None)
    tree.add_node(0)
    assert nx.is_arborescence(tree) and set(tree) == {v for v in graph if expected[v] < math.inf}
    assert all(expected[u] + graph[u][v].get(weight, 1) == expected[v] for u, v in tree.edges)
    path = nx.shortest_path(tree, 0, target) if target in tree else []
    assert result.value == {"length": expected[target], "path": path}


@pytest.mark.parametrize("spread", [0, 1, 30])
@pytest.mark.parametrize("fragments", [1, 3])
def test_sssp_is_exact_for_any_spread_of_weights_and_a_queue_that_must_grow(spread, fragments):
    matrix = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(9000, 6, seed=1), dtype=float)
    matrix.data = np.exp(np.random.default_rng(1).normal(0, spread, matrix.nnz))
    found = grape.run("sssp", matrix, source=0, directed=True, fragments=fragments, partitioner="hash").to_dict()
    assert list(found.values()) == dijkstra(matrix, indices=0).tolist()


@pytest.mark.parametrize("partitioner", ["range", "hash"])
@pytest.mark.parametrize("length", [30, 31, 32, 33, 1500])
def test_bfs_is_right_where_it_goes_on_in_bands(partitioner, length):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(length, 2))
    result = grape.run("bfs", graph, source=0, target=len(graph) - 1, fragments=3, partitioner=partitioner)
    assert result.to_dict() == lengths(graph, 0, None) and len(result.value["path"]) == length + 1


def test_bfs_reports_all_that_it_writes_in_bands():
    path = commands.write("path.txt", "".join(f"{v} {v + 1}\n" for v in range(50)))
    assert (
        "g.report" not in commands.attempt("run", "bfs", path, "--debug", "--fragments", 3, "--partitioner", "hash")[0]
    )


@pytest.mark.parametrize("directed", [False, True])
def test_bfs_is_right_on_a_graph_dense_enough_to_pull(directed):
    graph = nx.gnm_random_graph(2000, 30_000, seed=1, directed=directed)
    assert grape.run("bfs", graph, source=0, fragments=3).to_dict() == lengths(graph, 0, None)
