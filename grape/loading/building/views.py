"""A partition as one plugin sees it: with its repeats merged, in-edges, no direction, or a halo."""

from dataclasses import replace

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.numbering import Numbering, translated
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.ranges import Ranges, index_type
from grape.graph.rows import Adjacency, Arcs, RowRequest, joined_rows
from grape.graph.view import View
from grape.kernels.kernel import compiled
from grape.loading.building.adjacency import ArcList, RowBlock, collect, row_lengths
from grape.loading.building.cutting import by_fragment
from grape.loading.building.graph import Graph, after_merging, degrees_of, merged_on_all_ranks, rows_of
from grape.loading.building.localising import Draft, localise
from grape.loading.building.repeats import Tally, sort_and_merge
from grape.mpi.communicator import Communicator


def viewed(partition: Partition, view: View, comm: Communicator) -> Partition:
    """Each vertex keeps its fragment, and an inner one its local number. The partition keeps it for later runs."""
    view = view.on(partition.facts)
    if view == View():
        return partition
    merges = partition.facts.multigraph and view.repeats != "keep"
    if merges and view != View(view.repeats):
        return viewed(viewed(partition, View(view.repeats), comm), view, comm)
    if view not in partition.derived:
        empty = partition.empty.astype(np.float64) if view.repeats == "sum" else partition.empty
        build = _with_repeats_merged if merges else _with_other_edges
        partition.derived[view] = build(replace(partition, empty=empty), view, comm)
    return partition.derived[view]


def _with_repeats_merged(partition: Partition, view: View, comm: Communicator) -> Partition:
    """Parallel arcs stand side by side, so each fragment merges its own."""
    rows, facts = merged_on_all_ranks([f.rows for f in partition.fragments], 0, partition.facts, view.repeats, comm)
    fragments = [replace(fragment, out_rows=own) for fragment, own in zip(partition.fragments, rows, strict=True)]
    return replace(partition, facts=facts, fragments=fragments)


def _with_other_edges(partition: Partition, view: View, comm: Communicator) -> Partition:
    facts, drops_loops = partition.facts, view.edges == "undirected" and not view.loops
    if facts.directed and view.edges == "undirected":
        arcs = _arcs_of(partition, to_owners=True)
        if drops_loops:
            arcs.pieces = [_without_loops(piece) for piece in arcs.pieces]
        rows, tally = rows_at_owners(arcs, True, view.repeats, partition, comm)
        facts = replace(facts, multigraph=view.repeats == "keep")
        facts = after_merging(facts, rows, Tally.of_all_ranks([tally], comm), view.repeats, comm)
    else:
        rows = [_by_index(fragment, partition, drops_loops) for fragment in partition.fragments]
    drafts = [Draft(f.number, f.inner, f.indices[: f.inner], rows.pop(0)) for f in partition.fragments]
    if facts.directed and view.edges == "both":
        arcs = _arcs_of(partition, to_owners=True)
        arcs.pieces = [Arcs(piece.targets, piece.sources, piece.data) for piece in arcs.pieces]
        rows, _ = rows_at_owners(arcs, False, "keep", partition, comm)
        for draft in drafts:
            draft.in_rows = rows.pop(0)
    _add_halo(drafts, view.halo, partition, comm)
    return replace(partition, facts=facts, fragments=localise(drafts, partition, comm))


def simple_block(graph: Graph, comm: Communicator) -> RowBlock:
    """The rows of the graph's block without direction, loops, repeats or data, as partitioners take them."""
    facts, (first, rows) = graph.facts, graph.block
    bare = RowBlock(first, Adjacency.without_data(rows.offsets, rows.targets))
    if not (facts.directed or facts.multigraph):
        return RowBlock(first, _rows_without_loops(bare.rows, bare.vertices)) if facts.loops else bare
    numbering, pieces = Numbering([bare.vertices, rows.targets]), []
    for piece in map(_without_loops, bare.arcs()):
        pieces.append(Arcs(numbering.add(piece.sources), numbering.add(piece.targets), piece.data))
    indices = numbering.keys.astype(rows.targets.dtype)
    arcs = ArcList(pieces, indices, indices, bare.rows.data[:0])
    return RowBlock(first, _sorted_rows(arcs, facts.directed, "min", graph.vertex_map.ranges, facts.vertices, comm)[0])


def graph_of_fragments(partition: Partition, comm: Communicator) -> Graph:
    """The graph that the fragments were cut from."""
    facts, arcs = partition.facts, _arcs_of(partition, to_owners=False)
    vertex_map, block, _ = rows_of(arcs, partition.vertex_map, facts.directed, False, "keep", comm)
    degrees = degrees_of(block, vertex_map.ranges, facts.directed, facts.loops > 0, comm)
    return Graph(facts, vertex_map, partition.edge_columns, block, degrees)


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
            rows.append(partition.row_numbers(fragment))
    all_indices = np.concatenate(indices, dtype=dtype)
    all_rows = np.concatenate(rows, dtype=dtype) if to_owners else all_indices
    return ArcList(pieces, all_indices, all_rows, partition.empty)


def _sorted_rows(
    arcs: ArcList, both_ways: bool, rule: str | None, ranges: Ranges, vertices: int, comm: Communicator
) -> tuple[Adjacency, Tally]:
    rows = collect(arcs, both_ways, ranges, starts_of(row_lengths(arcs, both_ways, ranges, comm)), comm)
    return sort_and_merge(rows, ranges.of(comm.rank).start, vertices, both_ways, rule)


def rows_at_owners(
    arcs: ArcList, both_ways: bool, rule: str | None, partition: Partition, comm: Communicator
) -> tuple[list[Adjacency], Tally]:
    rows, tally = _sorted_rows(arcs, both_ways, rule, partition.row_ranges(comm.size), partition.facts.vertices, comm)
    return by_fragment(rows, partition, comm.rank), tally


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
            draft.rows = joined_rows([draft.rows, fetched.between(begin, begin + len(vertices))])
            draft.indices = np.concatenate([draft.indices, vertices])
            begin += len(vertices)


def _targets_without_rows(draft: Draft) -> Array:
    numbering = draft.numbering()
    numbering.add(draft.rows.targets)
    return numbering.keys[len(draft.indices) :].copy()
