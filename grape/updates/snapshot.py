"""From editable fragments back to ordinary ones. Each vertex keeps its fragment, and an inner one its local number."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, narrowest, starts_of
from grape.fragments.columns import FLOAT, INTEGER, MISSING_TIME, TEXT, TIMES, ColumnType
from grape.fragments.directory import Directory, unpack
from grape.fragments.graph import widest_type
from grape.fragments.localising import Draft, addresses_of, localise
from grape.fragments.numbering import check_local_count
from grape.fragments.partition import Partition
from grape.fragments.ranges import Ranges, index_type
from grape.fragments.rows import Adjacency
from grape.fragments.sorting import SortedKeys
from grape.fragments.values import concatenate, take
from grape.fragments.vertex_map import VertexMap
from grape.transport.communicator import Communicator
from grape.updates.fragment import OUT, EditableFragment
from grape.updates.partition import EditablePartition
from grape.updates.plan import Plan
from grape.updates.rows import Pool
from grape.updates.vertex_map import Vertices, as_values


class _Pending(NamedTuple):
    """The arcs of a plan that is not applied yet."""

    sources: Array  # by address
    targets: Array  # by position
    former: Array
    weights: Array
    renewed: Array


def inserted_positions(partition: EditablePartition, plan: Plan) -> Array:
    """For each vertex that a plan brings, how many of the present ones have a smaller id."""
    arrivals = plan.vertices.at(plan.arrivals)
    return arrivals.loaded_before + partition.vertex_map.newcomers.ids.searchsorted(arrivals.ids)


def shifted(positions: Array, inserted: Array) -> Array:
    """The positions of the same vertices once others have been inserted."""
    return positions + inserted.searchsorted(positions, "right") if len(inserted) else positions


def snapshot(editable: EditablePartition, comm: Communicator, plan: Plan | None = None) -> Partition:
    """The graph as it is, or as a plan that does not fit will leave it."""
    growing, facts = editable.vertex_map, plan.facts if plan else editable.facts
    arrivals = plan.vertices.at(plan.arrivals) if plan else growing.newcomers.at(np.arange(0))
    inserted = inserted_positions(editable, plan) if plan else np.arange(0)
    arrived_at, arrived_in = inserted + np.arange(len(inserted)), arrivals.addresses >> 32
    nodes = growing.nodes and [*growing.nodes, *(plan.batch.nodes if plan else ())]
    vertex_map = _vertex_map(growing.loaded, growing.newcomers.joined(arrivals), nodes, comm)
    sizes = editable.sizes + np.bincount(arrived_in, minlength=editable.count)
    check_local_count(int(np.bincount(editable.holder, sizes).max()))

    pending = None
    if plan:
        positions = shifted(growing.positions_of(plan.vertices.indices), inserted)
        positions[plan.arrivals] = arrived_at
        pending = _pending_arcs(plan, positions)
    drafts = []
    for fragment in editable.fragments:
        positions = shifted(growing.positions_of(fragment.indices), inserted).astype(index_type(facts.vertices))
        inner = np.append(positions[: fragment.inner], arrived_at[arrived_in == fragment.number])
        rows = _rows(fragment, len(inner), positions, facts.weighted, pending)
        drafts.append(Draft(fragment.number, len(inner), inner.astype(positions.dtype), rows))

    dtype = widest_type([draft.rows.data for draft in drafts], comm)
    for draft in drafts:
        draft.rows = draft.rows._replace(data=draft.rows.data.astype(dtype, copy=False))
    lightest, heaviest = _extreme_weights(drafts, comm) if facts.weighted else (1.0, 1.0)
    partition = Partition(
        replace(facts, lightest=lightest, heaviest=heaviest),
        vertex_map,
        _edge_columns(editable.edge_columns, drafts, comm),
        editable.partitioner,
        Directory.of(vertex_map.ranges, addresses_of(drafts, vertex_map.ranges, comm), sizes, comm),
        sizes,
        plan.loads if plan else editable.weights,
        editable.holder,
        np.empty((0, facts.weighted + len(editable.edge_columns)), dtype),
    )
    partition.fragments = localise(drafts, partition, comm)
    return partition


def _vertex_map(loaded: VertexMap, newcomers: Vertices, nodes: list[object] | None, comm: Communicator) -> VertexMap:
    """A new vertex gets the home of the one before it, and has no value in any column."""
    if not len(newcomers.ids):
        return loaded
    starts = loaded.ranges.starts
    taken = newcomers.loaded_before.searchsorted(starts, "right")
    taken[0] = 0
    mine = newcomers.at(np.arange(taken[comm.rank], taken[comm.rank + 1]))
    share, places = loaded.share(comm.rank), mine.loaded_before - starts[comm.rank]
    order = np.insert(np.arange(len(share)), places, len(share) + np.arange(len(places)))
    ids = take(concatenate([share, as_values(mine.ids)]), order)
    vertex_map = VertexMap.of(SortedKeys(Ranges(starts + taken), ids), nodes, comm)
    for name, (kind, values) in loaded.columns.items():
        if kind.kind == INTEGER:
            kind, values = ColumnType(FLOAT), values.astype(np.float64)
        vertex_map.columns[name] = (
            kind,
            np.insert(values, places, {TEXT: 0, TIMES: MISSING_TIME}.get(kind.kind, np.nan)),
        )
    return vertex_map


def _pending_arcs(plan: Plan, positions: Array) -> _Pending:
    """By source, and then by target."""
    ends, edges = plan.ends, np.arange(len(plan.ends))
    if not plan.facts.directed:
        others = np.flatnonzero(ends[:, 0] != ends[:, 1])
        ends, edges = np.concatenate([ends, ends[others, ::-1]]), np.concatenate([edges, others])
    sources, targets = plan.vertices.addresses[ends[:, 0]], positions[ends[:, 1]]
    # The vertices are numbered in the order of their positions.
    by_address = np.argsort(np.argsort(plan.vertices.addresses))
    order = np.argsort(by_address[ends[:, 0]] * len(positions) + ends[:, 1])
    edges = edges[order]
    return _Pending(sources[order], targets[order], plan.former[edges], plan.weights[edges], plan.renewed[edges])


def _rows(
    fragment: EditableFragment, inner: int, positions: Array, weighted: bool, pending: _Pending | None
) -> Adjacency:
    offsets, pool = fragment.rows[OUT].tight(fragment.inner, positions)
    offsets = np.pad(offsets, (0, inner - fragment.inner), mode="edge")
    if weighted and not fragment.rows[OUT].weighted:
        pool = pool._replace(weights=np.ones(len(pool.targets)))
    if pending:
        offsets, pool = _with_pending(offsets, pool, fragment, positions, weighted, pending)
    data = np.column_stack([pool.weights, pool.columns]) if weighted else pool.columns
    return Adjacency(offsets, pool.targets, narrowest(data))


def _with_pending(
    offsets: Array, pool: Pool, fragment: EditableFragment, positions: Array, weighted: bool, pending: _Pending
) -> tuple[Array, Pool]:
    """Take out each pending arc that was there, and put in each that is to be."""
    owners, sources = unpack(pending.sources)
    mine = np.flatnonzero(owners == fragment.number)
    sources, targets, former, weights, renewed = sources[mine], *(column[mine] for column in pending[1:])
    rows, has_row = fragment.rows[OUT], sources < fragment.inner
    places = offsets[sources]
    places[has_row] += rows.places_of(positions, sources[has_row], targets[has_row])
    was_there, is_there = ~np.isnan(former), ~np.isnan(weights)
    columns = np.tile(rows.no_columns, (len(mine), 1))
    columns[was_there & ~renewed] = pool.columns[places[was_there & ~renewed]]
    gone = places[was_there]
    at = places[is_there] - gone.searchsorted(places[is_there])

    def spliced(items: Array, new: Array) -> Array:
        return np.insert(np.delete(items, gone, axis=0), at, new[is_there], axis=0)

    lengths = np.diff(offsets)
    np.add.at(lengths, sources, is_there.astype(np.int64) - was_there)
    targets = spliced(pool.targets, targets)
    weights = spliced(pool.weights, weights) if weighted else pool.weights
    columns = spliced(pool.columns, columns) if len(rows.no_columns) else np.empty((len(targets), 0))
    return starts_of(lengths), Pool(targets, weights, columns)


def _extreme_weights(drafts: list[Draft], comm: Communicator) -> tuple[float, float]:
    extremes = np.full(2, np.inf)
    for draft in drafts:
        if len(weights := draft.rows.data[:, 0]):
            extremes = np.minimum(extremes, [float(weights.min()), -float(weights.max())])
    lightest, negated = comm.allreduce(extremes, np.minimum).tolist()
    return (lightest, -negated) if lightest < np.inf else (1.0, 1.0)


def _edge_columns(kinds: dict[str, ColumnType], drafts: list[Draft], comm: Communicator) -> dict[str, ColumnType]:
    """A column of integers in which an added edge has no value becomes one of floats."""
    kinds = dict(kinds)
    for from_end, name in enumerate(reversed(list(kinds)), 1):
        if kinds[name].kind == INTEGER and comm.any(any(np.isnan(d.rows.data[:, -from_end]).any() for d in drafts)):
            kinds[name] = ColumnType(FLOAT)
    return kinds
