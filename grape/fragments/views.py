"""Fragments with more than their out-edges: in-edges, no direction, or a halo. Made when a plugin asks."""

from collections.abc import Iterable

import numpy as np

from grape.arrays import Array, grouped, starts_of
from grape.compiling.kernel import compiled
from grape.fragments.adjacency import Adjacency, Arcs, Block, collect
from grape.fragments.cutting import (
    FragmentArrays,
    Localiser,
    Partition,
    joined_rows,
    picked_rows,
    route_rows,
    rows_by_owner,
)
from grape.fragments.graph import Graph
from grape.transport.communicator import Communicator


def is_as_stored(partition: Partition, edges: str, halo: int) -> bool:
    facts = partition.catalog.facts
    return not halo and (edges == "out" or not (facts.directed or (edges == "undirected" and facts.loops)))


def view(partition: Partition, edges: str, halo: int, comm: Communicator) -> list[FragmentArrays]:
    if is_as_stored(partition, edges, halo):
        return partition.fragments
    facts, ownership = partition.catalog.facts, partition.ownership

    def routed(arcs: Iterable[Arcs], both_ways: bool) -> dict[int, Adjacency]:
        block, _ = collect(list(arcs), partition.empty, facts.vertices, both_ways, "min", comm)
        return rows_by_owner(block, ownership, partition.holder, comm)

    if edges == "undirected" and facts.directed:
        rows = routed(map(_without_loops, _arcs(partition)), True)
    else:
        rows = {f.number: _by_index(f, loops=edges != "undirected") for f in partition.fragments}
    in_rows = {}
    if edges == "both" and facts.directed:
        in_rows = routed((Arcs(targets, sources, data) for sources, targets, data in _arcs(partition)), False)
    localiser = Localiser(ownership)
    halos = _grow(rows, halo, localiser, partition, comm) if halo else {}
    return [localiser.fragment(number, rows[number], in_rows.get(number), halos.get(number)) for number in rows]


def simple_block(graph: Graph, comm: Communicator) -> Block:
    """The graph's block without direction, loops or data, as partitioners take it."""
    facts, (first, rows) = graph.catalog.facts, graph.block
    bare = Adjacency(rows.offsets, rows.targets, np.empty((len(rows.targets), 0), np.uint8))
    if facts.directed:
        arcs = [*map(_without_loops, bare.arcs(graph.block.vertices))]
        return collect(arcs, bare.data[:0], facts.vertices, True, "min", comm)[0]
    return Block(first, _loops_dropped(bare, graph.block.vertices) if facts.loops else bare)


def uncut(partition: Partition, comm: Communicator) -> Block:
    """The block that the fragments were cut from."""
    return collect(list(_arcs(partition)), partition.empty, len(partition.catalog.ids), False, "min", comm)[0]


def _arcs(partition: Partition) -> Iterable[Arcs]:
    for fragment in partition.fragments:
        yield from fragment.rows.arcs(fragment.indices, fragment.indices)


def _without_loops(arcs: Arcs) -> Arcs:
    return Arcs(*(array[arcs.sources != arcs.targets] for array in arcs))


def _by_index(fragment: FragmentArrays, loops: bool) -> Adjacency:
    offsets, targets, data = fragment.rows
    rows = Adjacency(offsets[: fragment.inner + 1], fragment.indices.astype(np.int32)[targets], data)
    return rows if loops else _loops_dropped(rows, fragment.indices)


def _loops_dropped(rows: Adjacency, vertices: Array) -> Adjacency:
    keep, offsets = np.empty(len(rows.targets), np.bool_), np.zeros(len(rows.offsets), np.int64)
    _mark_loops(rows.offsets, rows.targets, vertices, keep, offsets)
    return Adjacency(offsets, rows.targets[keep], np.compress(keep, rows.data, axis=0))


@compiled
def _mark_loops(offsets: Array, targets: Array, vertices: Array, keep: Array, kept: Array) -> None:
    for row in range(len(offsets) - 1):
        kept[row + 1] = kept[row]
        for arc in range(offsets[row], offsets[row + 1]):
            keep[arc] = targets[arc] != vertices[row]
            kept[row + 1] += keep[arc]


def _grow(
    rows: dict[int, Adjacency], hops: int, localiser: Localiser, partition: Partition, comm: Communicator
) -> dict[int, Array]:
    """Append to each fragment's rows those of the vertices up to `hops` away, and give these vertices."""
    ownership, nothing = partition.ownership, np.empty(0, np.int32)
    own = joined_rows([Adjacency(np.zeros(1, np.int64), nothing, partition.empty), *rows.values()])
    first_row = np.zeros(ownership.fragments, np.int64)
    first_row[list(rows)] = starts_of(np.diff(ownership.starts)[list(rows)])[:-1]
    halos = dict.fromkeys(rows, nothing)
    for _ in range(hops):
        wanted = [np.setdiff1d(localiser.outer(number, rows[number]), halos[number]) for number in rows]
        asked = np.concatenate([nothing, *wanted])
        if not comm.any(len(asked) > 0):
            break
        order, counts = grouped(partition.holder[ownership.owner[asked]], comm.size)
        requests, counts = comm.alltoallv(asked[order], counts)
        owners, numbers = ownership.locate(requests)
        replies = route_rows(picked_rows(own, first_row[owners] + numbers), counts, comm)
        reply_of = np.split(np.argsort(order), np.cumsum([len(vertices) for vertices in wanted]))
        for number, vertices, picks in zip(list(rows), wanted, reply_of, strict=False):
            rows[number] = joined_rows([rows[number], picked_rows(replies, picks)])
            halos[number] = np.concatenate([halos[number], vertices])
    return halos
