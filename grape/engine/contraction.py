"""Contraction: from a label for each vertex to the distributed graph of the labels, and its results back down.

The coarse graph is loaded and cut as any other is. Its ids are the labels.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, distinct, starts_of
from grape.engine.assembly import table_of
from grape.engine.computation import Computation
from grape.engine.fragment_state import FragmentState
from grape.engine.status import Status
from grape.errors import GrapeError
from grape.graph.columns import FLOAT, INTEGER, ColumnType
from grape.graph.routing import grouped
from grape.graph.sorting import ranked
from grape.graph.vertex_map import VertexMap
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u32, u64
from grape.loading.building.graph import load_graph
from grape.loading.building.partitioning import partitioned
from grape.loading.building.views import viewed
from grape.loading.options import ReadOptions
from grape.loading.source import Batches, EdgeBatch, Source, VertexBatch
from grape.mpi.communicator import Communicator
from grape.options import PartitionOptions
from grape.plugin.contraction import Contraction
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.fragment import edge_weights
from grape.plugin.narrowing import does_not_fit
from grape.results.tables import joined_as_agreed

MOST_LEVELS = 200  # a plugin that at least halves its graph each time needs 64
_BATCH_EDGES = 1 << 18
_NO_INDICES = np.empty(0, np.int64)


class _LabelGroups(NamedTuple):
    """Vertices by label: names[codes[v]] is the label of v, unless the code is -1, for a vertex without one."""

    names: Array  # in order
    codes: Array

    @classmethod
    def of(cls, labels: Array) -> "_LabelGroups":
        names, codes = ranked(labels)
        return cls(names[1:], codes - 1) if np.any(names[:1] < 0) else cls(names, codes)

    def members(self) -> tuple[Array, Array]:
        """The vertices with the code c are members[starts[c]:starts[c + 1]]."""
        labelled = np.flatnonzero(self.codes >= 0)
        order, counts = grouped(self.codes[labelled], len(self.names))
        return labelled[order], starts_of(counts)

    def reduced(self, values: Array, merge: np.ufunc, neutral: int) -> Array:
        """The merge of each label's vertices' values."""
        totals = np.full(len(self.names) + 1, neutral, values.dtype)  # the last is for the code -1
        merge.at(totals, self.codes, values)
        return totals[:-1]


def contract(fine: Computation) -> Computation | None:
    """The same query on the graph of the labels, or None if no vertex has one."""
    comm, states = fine.comm, fine.fragments
    asked = _agreed_request(fine)
    if not comm.any(any(np.any(_request(state).labels[: state.g.inner] >= 0) for state in states)):
        return None
    if fine.level == MOST_LEVELS:
        raise GrapeError(
            f"the graph was contracted {MOST_LEVELS} times. Stop calling g.contract when it stays the same"
        )
    directed = fine.partition.facts.directed and fine.query.plugin._traits.edges != "undirected"
    source = Source(
        f"level {fine.level + 1} of {fine.partition.facts.name}", "contracted", _batches(states, directed), True
    )
    graph = load_graph(source, ReadOptions(directed=directed, repeats=asked.repeats), comm)
    _add_columns(graph.vertex_map, asked, states, comm)
    graph.facts.vertex_columns = list(graph.vertex_map.columns)
    partition = partitioned(graph, PartitionOptions(asked.partitioner, asked.fragments or fine.partition.count), comm)
    del graph
    return type(fine)(
        fine.query,
        viewed(partition, fine.query.needs.view(partition.facts), comm),
        fine.options,
        fine.observers,
        comm,
        below=fine,
    )


def expand(fine: Computation, coarse: Computation | None) -> Status:
    """The superstep in which every fragment gets, for its local vertices, the coarse results of their labels."""
    states: list[FragmentState] = []
    fine.on_each_worker(lambda worker: states.extend(worker.fragments))
    labels = [_request(state).labels for state in states]
    columns = _results_by_label(coarse, np.concatenate([_NO_INDICES, *labels])) if coarse else {}
    above = {}
    for state, end in zip(states, np.cumsum([len(some) for some in labels]), strict=True):
        above[state] = {name: values[end - state.g.size : end] for name, values in columns.items()}
        state.contraction = None
    fine.on_each_worker(lambda worker: worker.call_each("expand", [(s, (above[s],)) for s in worker.fragments]))
    return fine.finish_superstep()


def _request(state: FragmentState) -> Contraction:
    if state.contraction is None:
        raise GrapeError(f"fragment {state.g.number} did not call g.contract. All must, in the same superstep")
    return state.contraction


def _agreed_request(fine: Computation) -> Contraction:
    """What all fragments asked for, without their rows. A rank may have no fragment, and needs it too."""

    def without_rows(asked: Contraction) -> Contraction:
        summed, named = ({name: values[:0] for name, values in some.items()} for some in (asked.summed, asked.named))
        return replace(asked, labels=_NO_INDICES, weights=None, summed=summed, named=named)

    def settings(asked: Contraction) -> tuple[Any, ...]:
        return list(asked.summed), list(asked.named), asked.repeats, asked.loops, asked.fragments, asked.partitioner

    mine = [without_rows(_request(state)) for state in fine.fragments]
    requests = [asked for theirs in fine.comm.allgather(mine) for asked in theirs]
    agreed = requests[0]
    if any(settings(asked) != settings(agreed) for asked in requests):
        raise GrapeError("g.contract needs the same merge, loops, cut and names of columns on every fragment")
    agreed.summed = {name: np.concatenate([asked.summed[name] for asked in requests]) for name in agreed.summed}
    return agreed


def _batches(states: list[FragmentState], directed: bool) -> Batches:
    for state in states:
        yield VertexBatch(_LabelGroups.of(_request(state).labels[: state.g.inner]).names)
        yield from _merged_edges(state, directed)


def _merged_edges(state: FragmentState, directed: bool) -> Iterator[EdgeBatch]:
    """A fragment's edges between labels, with the parallel ones merged before they travel."""
    g, asked = state.g, _request(state)
    groups = _LabelGroups.of(asked.labels)
    (names, codes), (members, starts) = groups, groups.members()
    weights = (edge_weights(g) if asked.weights is None else asked.weights).view()
    weights.flags.writeable = False  # so that one compiled kernel serves both
    arcs_before = starts_of(np.where(members < g.inner, np.diff(g.offsets)[members], 0))[starts]
    cuts = distinct(np.r_[np.searchsorted(arcs_before, np.arange(0, arcs_before[-1], _BATCH_EDGES)), len(names)])
    places = np.full(len(names), -1, np.int64)
    rules = directed, asked.loops, asked.repeats == "sum", asked.repeats == "max"
    for first, last in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        room = int(arcs_before[last] - arcs_before[first])
        ends, totals = np.empty((2, room), np.int32), np.empty(room)
        rows = g.offsets, g.targets, weights, g.index, g.inner
        count = _merge_rows(*rows, members[starts[first] : starts[last]], codes, *rules, places, ends, totals)
        yield EdgeBatch(names[ends[0, :count]], names[ends[1, :count]], totals[:count].copy())


@compiled
def _merge_rows(
    offsets: Array,
    targets: Array,
    weights: Array,
    index: Array,
    inner: int,
    members: Array,
    codes: Array,
    directed: bool,
    loops: bool,
    adds: bool,
    greatest: bool,
    places: Array,
    ends: Array,
    totals: Array,
) -> int:
    """Merge the rows of `members`, which are grouped by label. `places` has where the current label's edge to each
    other label stands, and is all -1 between calls. An undirected edge is taken from the row of its lower end."""
    count = row_begin = 0
    for i in range(len(members)):
        u = members[i]
        source = codes[u]
        if i and source != codes[members[i - 1]]:
            row_begin = count
        for arc in range(offsets[u], offsets[u + 1] if u < inner else offsets[u]):
            v = u32(targets[u64(arc)])
            target = codes[v]
            if target < 0 or (target == source and not loops):
                continue
            if not directed and (target < source or (target == source and index[v] < index[u])):
                continue
            weight, at = weights[u64(arc)] if len(weights) else 1.0, places[u32(target)]
            if at < row_begin:
                places[u32(target)] = count
                ends[0, count], ends[1, count], totals[count] = source, target, weight
                count += 1
            elif adds:
                totals[u64(at)] += weight
            else:
                totals[at] = max(totals[at], weight) if greatest else min(totals[at], weight)
    for at in range(count):
        places[ends[1, at]] = -1
    return count


def _add_columns(vertex_map: VertexMap, asked: Contraction, states: list[FragmentState], comm: Communicator) -> None:
    if not (asked.summed or asked.named):
        return
    requests, ranges = [_request(state) for state in states], vertex_map.ranges
    labels = np.concatenate([_NO_INDICES, *(_request(state).labels[: state.g.inner] for state in states)])
    groups = _LabelGroups.of(labels)
    indices = vertex_map.indices_of(groups.names, comm)
    for name, no_rows in asked.summed.items():
        values = np.concatenate([no_rows, *(request.summed[name] for request in requests)])
        sums = ranges.add_up(indices, groups.reduced(values, np.add, 0), comm)
        if sums.dtype.kind == "i":  # one that has wrapped is 2**64 or more from the same sum in floats
            rough = ranges.add_up(indices, groups.reduced(values.astype(np.float64), np.add, 0), comm)
            if np.any(np.abs(rough - sums) > 2.0**63):
                raise does_not_fit(f"contract's column {name!r}", sums.dtype)
        vertex_map.columns[name] = ColumnType(FLOAT if sums.dtype.kind == "f" else INTEGER), sums
    for name in asked.named:
        values = np.concatenate([_NO_INDICES, *(request.named[name] for request in requests)])
        named = vertex_map.indices_of(groups.reduced(values, np.maximum, -1), comm)
        share = np.full(len(ranges.of(comm.rank)), -1, np.int64)
        for places, arrived in ranges.deliver(indices, named, comm):
            np.maximum.at(share, places, arrived)
        vertex_map.columns[name] = ColumnType(INTEGER), share


def _results_by_label(coarse: Computation, labels: Array) -> dict[str, Array]:
    """Each column of the coarse table, for each label. Without a label, a number is 0 and an index is -1."""
    comm, vertex_map = coarse.comm, coarse.partition.vertex_map
    states = [state for state in coarse.fragments if state.g.inner]
    with blamed_on_plugin("in table"):
        tables = [table_of(state) or {} for state in states]
    owned = np.concatenate([_NO_INDICES, *(state.g.index[: state.g.inner] for state in states)])
    groups = _LabelGroups.of(labels)
    wanted, codes = vertex_map.indices_of(groups.names, comm), groups.codes
    results = {}
    for name, column in joined_as_agreed(tables, "table", comm).items():
        values = _as_labels(column.values, vertex_map, comm) if column.ids else column.values
        share = np.empty((len(vertex_map.ranges.of(comm.rank)), *values.shape[1:]), values.dtype)
        for places, arrived in vertex_map.ranges.deliver(owned, values, comm):
            share[places] = arrived
        unlabelled = np.full((1, *values.shape[1:]), -1 if column.ids else 0, values.dtype)  # for the code -1
        results[name] = np.concatenate((vertex_map.ranges.fetch(share, wanted, comm), unlabelled))[codes]
    return results


def _as_labels(indices: Array, vertex_map: VertexMap, comm: Communicator) -> Array:
    """Coarse indices as indices of the level below, which are the coarse graph's ids."""
    known = (indices >= 0) & (indices < len(vertex_map))
    labels = np.full(indices.shape, -1, np.int64)
    labels[known] = vertex_map.values_of(indices[known].astype(np.int64), comm)
    return labels
