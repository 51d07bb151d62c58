"""Loading, cutting, views and stores on several ranks, against fragments that are worked out in plain Python."""

import random
import zlib
from collections import Counter
from pathlib import Path
from unittest import mock

import commands
import numpy as np
import pytest

from grape import limits
from grape.errors import GrapeError
from grape.graph import ranges
from grape.graph.cells import text_of
from grape.graph.view import View
from grape.loading.building.cutting import cut
from grape.loading.building.graph import load_graph
from grape.loading.building.views import graph_of_fragments, simple_block, viewed
from grape.loading.options import ReadOptions
from grape.loading.source import EdgeBatch, Source, VertexBatch
from grape.mpi.communicator import Communicator
from grape.storage import array_files
from grape.storage.checksum import checksum
from grape.storage.store import open_store, save_store

IDS = {
    "consecutive": lambda v: v - 7,
    "sparse": lambda v: (v - 40) * 1_000_000_007_000,
    "text": lambda v: f"é{v}" if v % 3 else f"n{v}",
}
VIEWS = [("out", 0), ("both", 0), ("undirected", 0), ("out", 1), ("undirected", 2)]


class Case:
    """A random graph with loops, repeats and columns, and what its fragments must be."""

    def __init__(self, ids, directed, hubs, owners, fragments=5, vertices=120):
        chance = random.Random(f"{ids} {directed} {hubs}")
        self.ids, self.directed, self.fragments = sorted(map(IDS[ids], range(vertices))), directed, fragments
        pairs = [(chance.randrange(vertices), chance.randrange(vertices)) for _ in range(vertices)]
        pairs += [(3, 3), *pairs[:9], *((b, a) for a, b in pairs[9:20])]
        if hubs:
            pairs += [(77, v) for v in range(vertices)]
        self.edges = [(a, b, chance.randrange(1, 9), chance.choice(["", "ferry", "road"])) for a, b in pairs]
        self.colour = {v: f"colour {v % 11}" for v in range(0, vertices, 2)}
        self.owner = [chance.randrange(fragments - 1) for _ in range(vertices)]
        if owners == "runs":
            self.owner.sort()
        self.arcs = least(self.edges, both_ways=not directed)
        self.degree = Counter(v for a, b in self.arcs if directed or a <= b for v in (a, b))

    def source(self, comm):
        def ids(vertices):
            given = [self.ids[v] for v in vertices]
            return text_of(given) if isinstance(self.ids[0], str) else np.array(given, np.int64)

        edges, coloured = self.edges[comm.rank :: comm.size], list(self.colour)[comm.rank :: comm.size]
        batches = [VertexBatch(ids(coloured), {"colour": text_of([self.colour[v] for v in coloured])})]
        if comm.rank == 0:
            batches.append(VertexBatch(ids(range(len(self.ids)))))
        for begin in range(0, len(edges), 50):
            sources, targets, weights, kinds = zip(*edges[begin : begin + 50])
            batches.append(EdgeBatch(ids(sources), ids(targets), np.array(weights, float), {"kind": text_of(kinds)}))
        return Source("case", "test", iter(batches), weighted=True, directed=self.directed)

    def cut(self, comm):
        graph = load_graph(self.source(comm), ReadOptions(repeats="min"), comm)
        return graph, cut(graph, np.array(self.owner, np.int32)[graph.block.vertices], self.fragments, "test", comm)

    def order(self):
        """All vertices by fragment and local number."""
        vertices = range(len(self.ids))
        hubs_first = max(self.degree.values()) > 16 * sum(self.degree.values()) / len(vertices)
        return sorted(vertices, key=lambda v: (self.owner[v], -self.degree[v] if hubs_first else 0, v))

    def fragment(self, number, edges, halo):
        """Its local vertices, its arcs and its in-arcs."""
        arcs = self.arcs
        if edges == "undirected":
            arcs = least([(a, b, *data) for (a, b), data in arcs.items() if a != b], both_ways=True)
        inner = [v for v in self.order() if self.owner[v] == number]
        with_rows = set(inner)
        for _ in range(halo):
            with_rows |= {b for a, b in arcs if a in with_rows}
        out = {(a, b): data for (a, b), data in arcs.items() if a in with_rows}
        into = {(b, a): data for (a, b), data in arcs.items() if b in inner and edges == "both" and self.directed}
        outer = {b for _, b in [*out, *into]} - set(inner)
        return inner + [v for v in self.order() if v in outer], out, into


def least(edges, both_ways):
    arcs = {}
    for a, b, *data in edges:
        for arc in [(a, b), (b, a)] if both_ways else [(a, b)]:
            arcs[arc] = min(arcs.get(arc, data), data)
    return arcs


def listed(rows, names):
    sources = np.repeat(np.arange(len(rows.offsets) - 1), np.diff(rows.offsets))
    return list(zip(names[sources].tolist(), names[rows.targets].tolist()))


def check_partition(case, partition, comm):
    everyone, order = np.arange(len(case.ids)), case.order()
    owners, numbers = partition.locate(everyone[::-1], comm)
    firsts = {case.owner[v]: at for at, v in reversed(list(enumerate(order)))}
    assert owners.tolist() == partition.owners_of(everyone[::-1], comm).tolist() == case.owner[::-1]
    assert numbers.tolist() == [order.index(v) - firsts[case.owner[v]] for v in everyone[::-1]]
    for edges, halo in VIEWS:
        fragments = viewed(partition, View("min", edges, halo=halo), comm).fragments
        assert sorted(comm.allgatherv(np.array([f.number for f in fragments], int))) == list(range(case.fragments))
        for fragment in fragments:
            local, out, into = case.fragment(fragment.number, edges, halo)
            assert fragment.indices.tolist() == local
            assert fragment.outer_owners.tolist() == [case.owner[v] for v in local[fragment.inner :]]
            in_order = sorted(out, key=lambda arc: (local.index(arc[0]), arc[1]))
            assert listed(fragment.rows, fragment.indices) == in_order
            data = zip(fragment.rows.data[:, 0].tolist(), fragment.edge_column("kind"))
            assert list(map(list, data)) == [out[arc] for arc in in_order]
            assert sorted(listed(fragment.in_rows, fragment.indices) if fragment.in_rows else []) == sorted(into)
            assert fragment.column("colour").tolist() == [case.colour.get(v, "") for v in local]
            expected = [local.index(v) if v in local else -1 for v in everyone]
            assert fragment.local(everyone).tolist() == expected
            assert [fragment.find(vertex).tolist() for vertex in case.ids] == [[v] if v >= 0 else [] for v in expected]


def check_graph(case, graph, comm):
    mine, vertex_map = graph.block.vertices.tolist(), graph.vertex_map
    assert mine == list(vertex_map.ranges.of(comm.rank))
    assert graph.block_degrees.tolist() == [case.degree[v] for v in mine]
    assert graph.facts.edges == sum(case.degree.values()) // 2
    simple = sorted(arc for a, b in case.arcs if a != b for arc in [(a, b), (b, a)] if arc[0] in mine)
    found = [arc for arcs in simple_block(graph, comm).arcs() for arc in zip(arcs.sources, arcs.targets)]
    assert found == list(dict.fromkeys(simple))
    asked = np.array([5, -1, 119, 5, 120, 60][comm.rank :])
    expected = [case.ids[v] if 0 <= v < 120 else None for v in asked]
    assert vertex_map.ids_of(asked, comm) == vertex_map.id_column(asked, comm).to_pylist() == expected
    typed = [str(case.ids[9]), "nobody", str(case.ids[-1]), "9" * 19, str(case.ids[0]), "-8"]
    assert vertex_map.find(typed, comm) == [9, None, 119, None, 0, None]
    assert vertex_map.indices_of(text_of(typed[comm.rank :]), comm).tolist() == [9, -1, 119, -1, 0, -1][comm.rank :]
    assert vertex_map.gathered(comm).objects(np.arange(120)) == case.ids


def released_checksum(case):
    """As the first release computed it, from whole tables."""
    partition = case.cut(Communicator())[1]
    words = sorted({"", *case.colour.values()})
    tables = [np.array(case.order(), np.int32), np.r_[0, np.cumsum(partition.sizes)], partition.weights]
    tables.append(np.array([words.index(case.colour.get(v, "")) for v in range(len(case.ids))]))
    if isinstance(case.ids[0], str):
        texts = [text.encode() for text in case.ids]
        tables += [np.cumsum([0, *map(len, texts)]), np.frombuffer(b"".join(texts), np.uint8)]
    else:
        tables.append(np.array(case.ids))
    groups = [tables, *([f.indices, *f.rows] for f in partition.fragments)]
    return sum(zlib.crc32(b"".join(array.tobytes() for array in arrays)) for arrays in groups)


def _cut_and_save(comm, case, narrow=ranges.MAX_NARROW):
    with mock.patch.multiple(ranges, ROUND_ITEMS=64, MAX_NARROW=narrow), mock.patch.object(array_files, "PART_ROWS", 9):
        graph, partition = case.cut(comm)
        check_graph(case, graph, comm)
        check_partition(case, partition, comm)
        save_store(partition, Path("store"), comm)
        return checksum(partition, comm), graph.block.rows.targets.dtype


def _open(comm, case):
    partition = open_store(Path("store"), comm)
    check_partition(case, partition, comm)
    check_graph(case, graph_of_fragments(partition, comm), comm)
    return checksum(partition, comm)


@pytest.mark.parametrize(
    ("ids", "directed", "hubs", "owners", "saving", "opening"),
    [
        ("consecutive", False, False, "runs", 3, 2),
        ("consecutive", True, True, "runs", 2, 3),
        ("sparse", True, False, "scattered", 3, 1),
        ("text", False, True, "scattered", 3, 2),
        ("text", True, False, "runs", 1, 3),
    ],
)
def test_fragments_are_the_same_on_any_ranks_and_from_a_store(ids, directed, hubs, owners, saving, opening):
    case = Case(ids, directed, hubs, owners)
    saved, _ = commands.on_ranks(_cut_and_save, saving, case)
    assert saved == commands.on_ranks(_open, opening, case) == released_checksum(case)


def test_indices_of_64_bits_give_the_same_fragments():
    case = Case("sparse", True, True, "scattered")
    assert commands.on_ranks(_cut_and_save, 3, case, 50) == (released_checksum(case), np.int64)


def _cut_a_path(comm, fragments):
    edges = np.arange(comm.rank * 30, comm.rank * 30 + 30) if comm.size > 1 else np.arange(90)
    with mock.patch.object(limits, "MAX_RANK_VERTICES", 50):
        graph = load_graph(Source("path", "test", iter([EdgeBatch(edges, edges + 1)]), False), ReadOptions(), comm)
        return cut(graph, graph.block.vertices * fragments // 91, fragments, "test", comm).facts.vertices


def test_only_a_rank_is_limited_in_its_vertices_and_not_the_graph():
    assert commands.on_ranks(_cut_a_path, 3, 3) == 91
    for ranks, fragments in ((1, 3), (3, 1)):
        with pytest.raises(GrapeError, match=r"limit of 50 vertices.*more ranks"):
            commands.on_ranks(_cut_a_path, ranks, fragments)
