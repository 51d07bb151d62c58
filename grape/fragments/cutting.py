"""Cutting a graph into fragments: each row goes to its owner, and far ends become outer copies."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, grouped, starts_of
from grape.compiling.kernel import compiled
from grape.compiling.primitives import prefetch
from grape.fragments.adjacency import Adjacency, Block
from grape.fragments.graph import Catalog, Graph
from grape.fragments.interning import translate
from grape.fragments.ownership import Ownership
from grape.fragments.placement import place
from grape.transport.communicator import Communicator


class FragmentArrays(NamedTuple):
    """Inner vertices come first, then outer ones by owner. A row lists its targets in the order of their ids."""

    number: int
    inner: int
    indices: Array  # each local vertex's index
    rows: Adjacency  # a row for each local vertex, with local targets
    in_rows: Adjacency | None = None


@dataclass
class Partition:
    """A partitioned graph, as one rank has it."""

    catalog: Catalog
    partitioner: str
    ownership: Ownership
    weights: Array  # of each fragment, for placing it
    holder: Array  # each fragment's rank
    fragments: list[FragmentArrays]  # those on this rank
    empty: Array  # the edges' data, with no rows
    derived: dict[Any, Any] = field(default_factory=dict)  # what runs made of it, kept for later runs


def cut(graph: Graph, owner: Array, count: int, partitioner: str, comm: Communicator) -> Partition:
    ownership = Ownership.of(owner, count, graph.degrees)
    weights = np.bincount(owner, graph.degrees + 1, count).astype(np.int64)
    holder = place(weights, comm.size)
    localiser = Localiser(ownership)
    rows = rows_by_owner(graph.block, ownership, holder, comm)
    fragments = [localiser.fragment(number, adjacency) for number, adjacency in rows.items()]
    return Partition(
        graph.catalog, partitioner, ownership, weights, holder, fragments, graph.block.rows.data[:0].copy()
    )


def rows_by_owner(block: Block, ownership: Ownership, holder: Array, comm: Communicator) -> dict[int, Adjacency]:
    """For each fragment on this rank, the rows of its inner vertices, with targets still as indices."""
    offsets, _, data = block.rows
    lengths = comm.allgatherv(np.diff(offsets).astype(np.int32))
    mine = np.flatnonzero(holder == comm.rank).tolist()
    inner = np.concatenate([np.empty(0, np.int32), *map(ownership.inner, mine)])
    starts = starts_of(lengths[inner])
    start_of = np.empty(len(lengths), np.int64)
    start_of[inner] = starts[:-1]
    held = Adjacency(starts, np.empty(starts[-1], np.int32), np.empty((starts[-1], data.shape[1]), data.dtype))
    rounds = block.rows.rounds()
    for number in range(max(comm.allgather(len(rounds)))):
        span = rounds[number] if number < len(rounds) else slice(0, 0)
        vertices = np.arange(block.first + span.start, block.first + span.stop)
        ranks = holder[ownership.owner[vertices]]
        stay, leave = vertices[ranks == comm.rank], vertices[ranks != comm.rank]
        copy_rows(block.rows, stay - block.first, held, start_of[stay])
        order, counts = grouped(ranks[ranks != comm.rank], comm.size)
        arrived, _ = comm.alltoallv(leave[order], counts)
        rows = route_rows(picked_rows(block.rows, leave[order] - block.first), counts, comm)
        copy_rows(rows, np.arange(len(arrived)), held, start_of[arrived])
    fragments, row = {}, 0
    for fragment in mine:
        own = starts[row : row + len(ownership.inner(fragment)) + 1]
        fragments[fragment] = Adjacency(own - own[0], held.targets[own[0] : own[-1]], held.data[own[0] : own[-1]])
        row += len(own) - 1
    return fragments


def picked_rows(rows: Adjacency, picks: Array) -> Adjacency:
    starts = starts_of(rows.offsets[picks + 1] - rows.offsets[picks])
    data = np.empty((starts[-1], rows.data.shape[1]), rows.data.dtype)
    picked = Adjacency(starts, np.empty(starts[-1], rows.targets.dtype), data)
    copy_rows(rows, picks, picked, starts[:-1])
    return picked


def copy_rows(rows: Adjacency, picks: Array, into: Adjacency, starts: Array) -> None:
    if len(picks):
        _copy_runs(*rows, picks.astype(np.int64, copy=False), into.targets, into.data, starts)


def route_rows(rows: Adjacency, counts: Array, comm: Communicator) -> Adjacency:
    """Send consecutive runs of rows to ranks 0, 1, ..."""
    arcs = np.diff(rows.offsets[starts_of(counts)])
    lengths, _ = comm.alltoallv(np.diff(rows.offsets), counts)
    targets, _ = comm.alltoallv(rows.targets, arcs)
    data = comm.alltoallv(rows.data, arcs)[0] if rows.data.shape[1] else np.empty((len(targets), 0), rows.data.dtype)
    return Adjacency(starts_of(lengths), targets, data)


def joined_rows(parts: list[Adjacency]) -> Adjacency:
    offsets, targets, data = zip(*parts, strict=True)
    return Adjacency(starts_of(np.concatenate([*map(np.diff, offsets)])), np.concatenate(targets), np.concatenate(data))


class Localiser:
    """Turns rows whose targets are indices into a fragment, in place."""

    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self._local = np.full(len(ownership.order), -1, np.int32)  # all -1 between calls

    def outer(self, fragment: int, *all_rows: Adjacency) -> Array:
        """The targets that other fragments own, by owner."""
        inner, found = self._ownership.inner(fragment), np.empty(len(self._local), np.int32)
        self._local[inner], count = 0, 0
        for rows in all_rows:
            count = _discover(rows.targets, self._local, found, count)
        self._local[inner] = self._local[found[:count]] = -1
        return self._ownership.order[np.sort(self._ownership.position[found[:count]])]

    def fragment(
        self, number: int, rows: Adjacency, in_rows: Adjacency | None = None, halo: Array | None = None
    ) -> FragmentArrays:
        """`rows` has those of the inner vertices, and then those of the outer vertices in `halo`."""
        inner = self._ownership.inner(number)
        all_rows = [rows] if in_rows is None else [rows, in_rows]
        indices = np.concatenate([inner, self.outer(number, *all_rows)], dtype=np.int64)
        self._local[indices] = np.arange(len(indices), dtype=np.int32)
        for adjacency in all_rows:
            translate(adjacency.targets, self._local)
        all_rows = [_padded(adjacency, len(indices)) for adjacency in all_rows]
        if halo is not None:
            picks = np.full(len(indices), len(indices) - 1)  # a row of padding, if any vertex needs one
            picks[self._local[np.r_[inner, halo]]] = np.arange(len(inner) + len(halo))
            all_rows[0] = picked_rows(all_rows[0], picks)
        self._local[indices] = -1
        return FragmentArrays(number, len(inner), indices, *all_rows)


def _padded(rows: Adjacency, size: int) -> Adjacency:
    padding = np.full(size + 1 - len(rows.offsets), rows.offsets[-1])
    return rows._replace(offsets=np.concatenate([rows.offsets, padding]))


@compiled
def _copy_runs(
    offsets: Array, targets: Array, data: Array, picks: Array, to_targets: Array, to_data: Array, starts: Array
) -> None:
    width, flat, to_flat = data.shape[1], data.reshape(-1), to_data.reshape(-1)
    for i, row in enumerate(picks):
        begin, length = offsets[row], offsets[row + 1] - offsets[row]
        start = starts[i]
        for k in range(length):
            to_targets[np.uint64(start + k)] = targets[np.uint64(begin + k)]
        for k in range(length * width):
            to_flat[np.uint64(start * width + k)] = flat[np.uint64(begin * width + k)]


@compiled
def _discover(targets: Array, local: Array, found: Array, count: int) -> int:
    for i, target in enumerate(targets):
        prefetch(local, targets[min(i + 48, len(targets) - 1)])
        if local[np.uint32(target)] < 0:
            local[target] = 0
            found[count] = target
            count += 1
    return count
