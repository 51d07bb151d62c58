"""What a rank holds follows its share, and indices may pass 32 bits."""

import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from grape.arrays import starts_of
from grape.graph import ranges
from grape.graph.ids import VertexIds
from grape.graph.ranges import Ranges
from grape.graph.rows import Arcs
from grape.graph.sorting import sample_sort
from grape.graph.vertex_map import VertexMap
from grape.graph.view import View
from grape.loading.building.adjacency import ArcList, RowBlock, collect, row_lengths
from grape.loading.building.cutting import cut
from grape.loading.building.graph import Graph, degrees_of, load_graph
from grape.loading.building.repeats import sort_and_merge
from grape.loading.building.views import viewed
from grape.loading.options import ReadOptions
from grape.loading.source import EdgeBatch, Source, VertexBatch, numbered
from grape.mpi.in_process import run_in_process
from grape.storage.store import open_store, save_store


def load_a_path(vertices, comm):
    ids = 3 * numbered(vertices, comm)
    batches = [VertexBatch(ids, {"size": ids % 7}), EdgeBatch(ids, ids + 3)]
    return load_graph(Source("path", "test", iter(batches), weighted=False, directed=True), ReadOptions(), comm)


def test_all_ranks_together_take_no_more_memory_for_being_more(tmp_path, monkeypatch):
    def task(comm, vertices):
        graph = load_a_path(vertices, comm)
        partition = cut(graph, np.full(len(graph.block_degrees), comm.rank), comm.size, "test", comm)
        save_store(partition, tmp_path / "store", comm)
        comm.barrier()
        viewed(open_store(tmp_path / "store", comm), View(edges="both"), comm)

    def peak(ranks, vertices=200_000):
        tracemalloc.start()
        try:
            run_in_process(ranks, lambda comm: task(comm, vertices))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    run_in_process(2, lambda comm: task(comm, 100))  # loads the kernels
    monkeypatch.setattr(ranges, "ROUND_ITEMS", 1 << 13)
    # One int64 for each vertex on every rank would add 128 bytes a vertex.
    assert peak(16) - peak(2) < 60 * 200_000


@pytest.mark.parametrize("spread", ["alike", "in order", "on one rank"])
def test_sample_sort_gives_every_rank_about_its_share(spread):
    def task(comm):
        keys = np.arange(30_000) ** 2
        mine = {
            "alike": keys[comm.rank % 2 :: 2],
            "in order": np.array_split(keys, comm.size)[comm.rank],
            "on one rank": keys if comm.rank == 3 else keys[:0],
        }[spread]
        everyone, indices = sample_sort(mine, comm)
        assert np.array_equal(keys[indices], mine)
        assert np.array_equal(everyone.share, keys[everyone.ranges.of(comm.rank)])
        return len(everyone.share)

    assert max(run_in_process(10, task)) < 1.25 * 3000


def test_indices_beyond_32_bits_are_sorted_cut_and_found():
    """The first indices of this graph belong to no rank, so the others need no memory to be large."""
    first, graph = 2**40, nx.gnm_random_graph(60, 2000, seed=1, directed=True)

    def task(comm):
        homes, ends = Ranges(first + np.array([0, 10, 45, 60])), np.array(graph.edges, np.int32)[comm.rank :: 3]
        indices, no_data = first + np.arange(60), np.empty((len(ends), 0), np.uint8)
        arcs = ArcList([Arcs(ends[:, 0].copy(), ends[:, 1].copy(), no_data)], indices, indices, no_data[:0])
        rows = collect(arcs, False, homes, starts_of(row_lengths(arcs, False, homes, comm)), comm)
        start = homes.of(comm.rank).start
        block = RowBlock(start, sort_and_merge(rows, start, homes.total, False, "min")[0])
        facts = replace(load_a_path(9, comm).facts, vertices=homes.total)
        vertex_map = VertexMap(homes, VertexIds(range(homes.total)))
        loaded = Graph(facts, vertex_map, {}, block, degrees_of(block, homes, True, False, comm))
        (fragment,) = viewed(cut(loaded, block.vertices % 3, 3, "test", comm), View(edges="both"), comm).fragments
        for vertex in range((comm.rank - first) % 3, 60, 3):
            (u,) = fragment.find(first + vertex)
            for local, expected in ((fragment.rows, graph.succ), (fragment.in_rows, graph.pred)):
                found = fragment.indices[local.targets[local.offsets[u] : local.offsets[u + 1]]]
                assert (found - first).tolist() == sorted(expected[vertex])

    run_in_process(3, task)
