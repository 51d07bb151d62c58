import math

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import grape
from grape.engine.channels import queues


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


@pytest.mark.parametrize(("algorithm", "weight"), [("sssp", "weight"), ("bfs", None)])
@given(graph=graphs(), cut=cuts)
def test_each_vertex_is_measured_and_linked_from_the_nearest_of_several_sources(algorithm, weight, graph, cut):
    sources = [*list(graph)[::3], 0]
    expected = dict.fromkeys(graph, math.inf) | nx.multi_source_dijkstra_path_length(graph, sources, weight=weight)
    result = grape.run(algorithm, graph, sources=sources, predecessors=True, **cut)
    assert result.to_dict("hops" if weight is None else "distance") == expected
    parents = {v: u for v, u in result.to_dict("predecessor").items() if u is not None}
    assert set(parents) == {v for v in graph if expected[v] < math.inf} - set(sources)
    assert all(expected[u] + graph[u][v].get(weight, 1) == expected[v] for v, u in parents.items())


def test_source_is_one_id_whatever_it_holds_and_sources_is_a_list():
    path = commands.write("names.csv", 'source,target\n"a,b",a\na,c\nc,b\n')
    for flag, expected in (("--source", ["1", "0", "3", "2"]), ("--sources", ["0", "1", "0", "1"])):
        printed = commands.grape("run", "bfs", path, flag, "a,b", "--output", "hops.csv")
        assert [hops for _, hops in commands.rows("hops.csv")[1:]] == expected and "smallest id" not in printed
    assert "--sources" in commands.refused("run", "bfs", path, "--source", "a", "--sources", "b,c")
    with pytest.raises(grape.GrapeError, match="at least one"):
        grape.run("sssp", path, sources=[])


@pytest.fixture
def scanned(monkeypatch):
    """The vertices and edges that the queue has handed out in each superstep."""
    work = []

    def counting(channel, total, accept=queues.QueueChannel.accept):
        work.append(queues._FORMAT.unpack(total)[-2])
        accept(channel, total)

    monkeypatch.setattr(queues.QueueChannel, "accept", counting)
    return work


def test_sssp_does_work_in_proportion_to_a_shuffled_grid_whose_weights_span_twelve_decades(scanned):
    side, random = 300, np.random.default_rng(1)
    grid = random.permutation(side * side).reshape(side, side)
    ends = np.r_[grid[:, :-1].ravel(), grid[:-1].ravel()], np.r_[grid[:, 1:].ravel(), grid[1:].ravel()]
    matrix = coo_array((10 ** random.uniform(-6, 6, len(ends[0])), ends), shape=(side * side, side * side)).tocsr()
    result = grape.run("sssp", matrix, source=0, directed=False, fragments=2, partitioner="range")
    assert list(result.to_dict().values()) == dijkstra(matrix, directed=False, indices=0).tolist()
    one_pass = side * side + 2 * matrix.nnz
    assert sum(scanned) < 8 * one_pass and result.stats["supersteps"] < 4 * side


@pytest.mark.parametrize("spread", [0, 1, 30])
@pytest.mark.parametrize("fragments", [1, 3])
def test_sssp_is_exact_for_any_spread_of_weights(spread, fragments):
    matrix = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(9000, 6, seed=1), dtype=float)
    matrix.data = np.exp(np.random.default_rng(1).normal(0, spread, matrix.nnz))
    found = grape.run("sssp", matrix, source=0, directed=True, fragments=fragments, partitioner="hash").to_dict()
    assert list(found.values()) == dijkstra(matrix, indices=0).tolist()


@pytest.mark.parametrize("partitioner", ["range", "hash"])
@pytest.mark.parametrize("length", [30, 31, 32, 33, 1500])
def test_bfs_is_right_where_it_goes_on_on_the_queue(partitioner, length):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(length, 2))
    result = grape.run("bfs", graph, source=0, target=len(graph) - 1, fragments=3, partitioner=partitioner)
    assert result.to_dict() == lengths(graph, 0, None) and len(result.value["path"]) == length + 1


def test_bfs_reports_all_that_it_writes_on_the_queue():
    path = commands.write("path.txt", "".join(f"{v} {v + 1}\n" for v in range(50)))
    assert "g.report" not in commands.grape("run", "bfs", path, "--debug", "--fragments", 3, "--partitioner", "hash")


@pytest.mark.parametrize("directed", [False, True])
def test_bfs_is_right_on_a_graph_dense_enough_to_pull(directed):
    graph = nx.gnm_random_graph(2000, 30_000, seed=1, directed=directed)
    assert grape.run("bfs", graph, source=0, fragments=3).to_dict() == lengths(graph, 0, None)


@pytest.mark.parametrize("partitioner", ["range", "hash"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_bfs_scans_a_grid_with_holes_about_once(partitioner, shuffled, scanned):
    side, random = 150, np.random.default_rng(1)
    grid = (random.permutation(side * side) if shuffled else np.arange(side * side)).reshape(side, side)
    ends = np.stack((np.r_[grid[:, :-1].ravel(), grid[:-1].ravel()], np.r_[grid[:, 1:].ravel(), grid[1:].ravel()]))
    ends = ends[:, random.random(ends.shape[1]) < 0.7]
    matrix, source = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(side * side,) * 2), int(grid[70, 70])
    result = grape.run("bfs", matrix, source=source, directed=False, fragments=3, partitioner=partitioner)
    assert list(result.to_dict().values()) == dijkstra(matrix, directed=False, indices=source).tolist()
    assert 0 < sum(scanned) < 3 * (side * side + 2 * matrix.nnz) and result.stats["supersteps"] < 2 * side
