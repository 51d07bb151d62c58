"""Fragments with more than their out-edges: in-edges, no direction, or a halo. Made when a plugin asks."""

import numpy as np

from grape.arrays import Array, starts_of
from grape.compiling.kernel import compiled
from grape.fragments.adjacency import ArcList, Block, collect, row_lengths
from grape.fragments.cutting import by_fragment
from grape.fragments.facts import Facts
from grape.fragments.graph import Graph, degrees_of, rows_of
from grape.fragments.localising import Draft, localise
from grape.fragments.numbering import Numbering, translated
from grape.fragments.partition import FragmentArrays, Partition
from grape.fragments.ranges import Ranges, index_type
from grape.fragments.repeats import sort_and_merge
from grape.fragments.rows import Adjacency, Arcs, RowRequest, joined_rows, picked_rows
from grape.transport.communicator import Communicator


def is_as_stored(partition: Partition, edges: str, halo: int, loops: bool = False) -> bool:
    facts = partition.facts
    if halo:
        return False
    if facts.directed:
        return edges == "out"
    return edges != "undirected" or loops or not facts.loops


def view(partition: Partition, edges: str, halo: int, comm: Communicator, loops: bool = False) -> list[FragmentArrays]:
    """This rank's fragments with the edges that a plugin declares. "undirected" drops loops, unless `loops`.

    Where a directed graph has arcs both ways between two vertices, "undirected" keeps the lighter one, with
    its columns. Among arcs of equal weight it keeps the least by their columns, in the order of the columns.
    A multigraph keeps them all.
    """
    if is_as_stored(partition, edges, halo, loops):
        return partition.fragments
    directed, drop_loops = partition.facts.directed, edges == "undirected" and not loops
    if directed and edges == "undirected":
        arcs = _arcs_of(partition, to_owners=True)
        if drop_loops:
            arcs.pieces = [_without_loops(piece) for piece in arcs.pieces]
        rows = _rows_at_owners(arcs, True, partition, comm)
    else:
        rows = {fragment.number: _by_index(fragment, partition, drop_loops) for fragment in partition.fragments}
    in_rows = {}
    if directed and edges == "both":
        arcs = _arcs_of(partition, to_owners=True)
        arcs.pieces = [Arcs(piece.targets, piece.sources, piece.data) for piece in arcs.pieces]
        in_rows = _rows_at_owners(arcs, False, partition, comm)
    drafts = [
        Draft(f.number, f.inner, f.indices[: f.inner], rows.pop(f.number), in_rows.pop(f.number, None))
        for f in partition.fragments
    ]
    _add_halo(drafts, halo, partition, comm)
    return localise(drafts, partition, comm)


def simple_block(graph: Graph, comm: Communicator) -> Block:
    """The rows of the graph's block without direction, loops, repeats or data, as partitioners take them."""
    facts, (first, rows) = graph.facts, graph.block
    bare = Block(first, Adjacency.without_data(rows.offsets, rows.targets))
    if not (facts.directed or facts.multigraph):
        return Block(first, _rows_without_loops(bare.rows, bare.vertices)) if facts.loops else bare
    numbering, pieces = Numbering([bare.vertices, rows.targets]), []
    for piece in map(_without_loops, bare.arcs()):
        pieces.append(Arcs(numbering.add(piece.sources), numbering.add(piece.targets), piece.data))
    indices = numbering.keys.astype(rows.targets.dtype)
    arcs = ArcList(pieces, indices, indices, bare.rows.data[:0])
    return Block(first, _sorted_rows(arcs, facts.directed, "min", graph.vertex_map.ranges, facts.vertices, comm))


def graph_of_fragments(partition: Partition, comm: Communicator) -> Graph:
    """The graph that the fragments were cut from."""
    facts, arcs = partition.facts, _arcs_of(partition, to_owners=False)
    vertex_map, block, _ = rows_of(arcs, partition.vertex_map, facts.directed, False, _rule_of(facts), comm)
    degrees = degrees_of(block, vertex_map.ranges, facts.directed, facts.loops > 0, comm)
    return Graph(facts, vertex_map, partition.edge_columns, block, degrees)


def _rule_of(facts: Facts) -> str:
    return "keep" if facts.multigraph else "min"


def _arcs_of(partition: Partition, to_owners: bool) -> ArcList:
    """The arcs of this rank's fragments, bound for the rows of their sources' owners, or else of their homes."""
    dtype = index_type(partition.facts.vertices)
    pieces, indices, rows, base = [], [np.empty(0, dtype)], [np.empty(0, dtype)], 0
    for fragment in partition.fragments:
        for piece in fragment.rows.arcs(range(base, base + len(fragment.indices))):
            pieces.append(piece._replace(targets=piece.targets + base) if base else piece)
        base += len(fragment.indices)
        indices.append(fragment.indices)
        if to_owners:
            rows.append(partition.first_rows[fragment.number] + np.arange(fragment.inner))
            rows.append(partition.first_rows[fragment.outer_owners] + fragment.outer_numbers)
    all_indices = np.concatenate(indices, dtype=dtype)
    all_rows = np.concatenate(rows, dtype=dtype) if to_owners else all_indices
    return ArcList(pieces, all_indices, all_rows, partition.empty)


def _sorted_rows(
    arcs: ArcList, both_ways: bool, rule: str, ranges: Ranges, vertices: int, comm: Communicator
) -> Adjacency:
    rows = collect(arcs, both_ways, ranges, starts_of(row_lengths(arcs, both_ways, ranges, comm)), comm)
    return sort_and_merge(rows, ranges.of(comm.rank).start, vertices, both_ways, rule)[0]


def _rows_at_owners(arcs: ArcList, both_ways: bool, partition: Partition, comm: Communicator) -> dict[int, Adjacency]:
    facts = partition.facts
    rows = _sorted_rows(arcs, both_ways, _rule_of(facts), partition.row_ranges(comm.size), facts.vertices, comm)
    return by_fragment(rows, partition, comm.rank)


def _by_index(fragment: FragmentArrays, partition: Partition, drop_loops: bool) -> Adjacency:
    """The inner vertices' rows, with targets as indices."""
    offsets, targets, data = fragment.rows
    targets = translated(targets, fragment.indices.astype(index_type(partition.facts.vertices)))
    rows = Adjacency(offsets[: fragment.inner + 1], targets, data)
    return _rows_without_loops(rows, fragment.indices) if drop_loops and partition.facts.loops else rows


def _without_loops(arcs: Arcs) -> Arcs:
    return arcs.without(arcs.sources == arcs.targets)


def _rows_without_loops(rows: Adjacency, vertices: Array) -> Adjacency:
    keep, offsets = np.empty(len(rows.targets), np.bool_), np.zeros(len(rows.offsets), np.int64)
    _mark_loops(rows.offsets, rows.targets, vertices, keep, offsets)
    return Adjacency(offsets, rows.targets[keep], np.compress(keep, rows.data, axis=0))


@compiled
def _mark_loops(offsets: Array, targets: Array, vertices: Array, keep: Array, new_offsets: Array) -> None:
    for row in range(len(offsets) - 1):
        new_offsets[row + 1] = new_offsets[row]
        for arc in range(offsets[row], offsets[row + 1]):
            keep[arc] = targets[arc] != vertices[row]
            if keep[arc]:
                new_offsets[row + 1] += 1


def _add_halo(drafts: list[Draft], hops: int, partition: Partition, comm: Communicator) -> None:
    """Append to each draft the vertices up to `hops` away, with their rows."""
    offered = {draft.number: draft.rows for draft in drafts}
    like = Adjacency(np.zeros(1, np.int64), np.empty(0, index_type(partition.facts.vertices)), partition.empty)
    for _ in range(hops):
        wanted = [_targets_without_rows(draft) for draft in drafts]
        indices = np.concatenate([np.empty(0, np.int64), *wanted])
        if not comm.any(len(indices) > 0):
            break
        request = RowRequest(*partition.locate(indices, comm), partition.holder, comm.size)
        fetched, begin = request.fetch(offered, like, comm), 0
        for draft, vertices in zip(drafts, wanted, strict=True):
            draft.rows = joined_rows([draft.rows, picked_rows(fetched, begin + np.arange(len(vertices)))])
            draft.indices = np.concatenate([draft.indices, vertices])
            begin += len(vertices)


def _targets_without_rows(draft: Draft) -> Array:
    numbering = draft.numbering()
    numbering.add(draft.rows.targets)
    return numbering.keys[len(draft.indices) :].copy()
