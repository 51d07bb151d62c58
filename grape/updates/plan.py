"""What a small batch comes to, as edits, once it has been compared with the graph.

The arcs from one vertex to another are a *group*, which has at most one unless the graph keeps parallel edges. A plan
has each group that the batch names, as it was and as it will be. Groups 2i and 2i + 1 lead both ways between one pair
of vertices. The second is empty for a loop, and in a graph without direction.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, distinct, spans, stable_sort, starts_of
from grape.graph.columns import ColumnType
from grape.graph.editable_rows import place_in_row
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.rows import Adjacency
from grape.graph.view import View
from grape.kernels.kernel import compiled
from grape.loading.building.repeats import merged
from grape.mpi.communicator import Communicator
from grape.updates.encoding import EncodedBatch
from grape.updates.playing import Counts, count_up, played, with_counts
from grape.updates.vertex_map import NamedVertices


class Groups(NamedTuple):
    """Some groups before and after a batch, with a row for each. An arc's target is the number of its pair."""

    before: Adjacency
    after: Adjacency
    facts: Facts  # after it. The extreme weights are only bounds


@dataclass
class Plan:
    """It is the same on every rank."""

    batch: EncodedBatch
    ends: Array  # of each group, as numbers among the batch's vertices
    groups: Groups
    links: Array  # for each new copy, the fragment that gets it and the vertex
    moves: int  # about the most arcs that a rank has in the rows of the groups
    loads: Array  # each fragment's vertices, and the sum of their degrees
    more_cut_edges: int
    edge_columns: dict[str, ColumnType]

    @property
    def facts(self) -> Facts:
        return self.groups.facts

    def seen_as(self, view: View, former: Facts) -> Groups:
        """The groups as a view has them, given its facts so far. Without direction there is one for each pair."""
        groups, stored = self.groups, self.groups.facts
        if stored.multigraph and view.repeats != "keep":
            before, after, facts = _merged(groups._replace(facts=former), view.repeats)
            growth = _growth(before, after, self.batch.vertices.addresses[self.ends], len(self.loads))
            facts = replace(facts, edges=former.edges + growth.edges, loops=former.loops + growth.loops)
            groups = Groups(before, after, replace(facts, vertices=stored.vertices, repeats=stored.repeats))
        if stored.directed and view.edges != "undirected":
            return groups
        before, after = (rows._replace(offsets=rows.offsets[::2].copy()) for rows in groups[:2])
        pairs = Groups(before, after, groups.facts)
        return _merged(pairs, view.repeats) if stored.directed else pairs


def plan_of(batch: EncodedBatch, partition: Partition, comm: Communicator) -> Plan:
    """Refuses a batch with a bad row."""
    near, far, addresses, former = batch.sources, batch.targets, batch.vertices.addresses, partition.facts
    keys = np.minimum(near, far, dtype=np.int64) * len(addresses) + np.maximum(near, far)
    pairs = distinct(keys)
    ends = np.empty((2 * len(pairs), 2), np.int64)
    ends[::2, 0], ends[::2, 1] = ends[1::2, 1], ends[1::2, 0] = np.divmod(pairs, len(addresses))
    before, lacks_copy, moves = _survey(partition, batch.vertices, ends, comm)

    in_order, numbers = stable_sort(2 * keys + (former.directed & (near > far)))
    groups = 2 * pairs.searchsorted(in_order // 2) + in_order % 2
    todo = _as_rows(np.bincount(groups, minlength=len(ends)), numbers.astype(np.float64).reshape(-1, 1))
    [after], facts, kinds = played(batch, [(before, todo)], partition.edge_columns, Communicator(), len(pairs))
    growth = _growth(before, after, addresses[ends], partition.count)
    repeats = former.repeats * former.multigraph + growth.repeats
    facts = with_counts(facts, former.edges + growth.edges, former.loops + growth.loops, repeats)
    loads = partition.weights + growth.degrees + np.bincount(addresses[batch.arrivals] >> 32, minlength=partition.count)

    links = ends[:0]
    if lacks_copy.any():
        wanted = ends[lacks_copy & np.diff(after.offsets[::2]).repeat(2).astype(np.bool_)]
        keys = (addresses[wanted[:, 0]] >> 32) * len(addresses) + wanted[:, 1]
        links = np.column_stack(np.divmod(distinct(keys), len(addresses)))
    facts = _with_extremes(facts, after)
    return Plan(batch, ends, Groups(before, after, facts), links, moves, loads, growth.cut_edges, kinds)


def _survey(
    partition: Partition, vertices: NamedVertices, ends: Array, comm: Communicator
) -> tuple[Adjacency, Array, int]:
    """The groups as they are, whether each one's fragment lacks the far end, and the most arcs that a rank may move."""
    found, places = np.zeros((len(ends) + 1, 2), np.int64), []
    for fragment in partition.fragments:
        rows, local = fragment.out_rows, fragment.local(vertices.indices)
        arrays = rows.begins, rows.ends, rows.targets, fragment.indices, local, vertices.addresses
        places.append(_find_groups(*arrays, fragment.number, partition.facts.directed, ends, found))
    found = comm.allreduce(found, np.maximum)
    groups = _as_rows(found[:-1, 0], np.zeros((found[:-1, 0].sum(), partition.empty.shape[1])))
    if groups.data.size:
        for fragment, begins in zip(partition.fragments, places, strict=True):
            mine = (begins >= 0).nonzero()[0]
            sizes = found[mine, 0]
            groups.data[spans(groups.offsets[mine], sizes)] = fragment.out_rows.data[spans(begins[mine], sizes)]
        groups.data[:] = comm.allreduce(groups.data.view(np.uint64)).view(np.float64)  # all ranks but one add zeros
    return groups, found[:-1, 1] > 0, int(found[-1, 0])


def _growth(before: Adjacency, after: Adjacency, ends: Array, fragments: int) -> Counts:
    """`ends` has the groups' addresses. Direction counts for nothing here, so both of a pair go as its first."""
    near, far = ends[::2, 0].repeat(2), ends[::2, 1].copy()
    former, present = (count_up(rows.offsets, rows.targets, near, far, False, fragments) for rows in (before, after))
    return Counts.of(present - former)


def _merged(groups: Groups, rule: str | None) -> Groups:
    (before, _), (after, tally) = (merged(rows, len(rows.offsets), rule) for rows in groups[:2])
    facts = _with_extremes(groups.facts, after)
    if rule is None:
        facts.differing = sorted({*facts.differing, *tally.differing(facts.data_columns)})
    return Groups(before, after, facts)


def _with_extremes(facts: Facts, rows: Adjacency) -> Facts:
    weights = rows.data[:, :1] if facts.weighted else rows.data[:0]
    lightest, heaviest = weights.min(initial=facts.lightest), weights.max(initial=facts.heaviest)
    return replace(facts, lightest=float(lightest), heaviest=float(heaviest))


def _as_rows(sizes: Array, data: Array) -> Adjacency:
    return Adjacency(starts_of(sizes), (np.arange(len(sizes), dtype=np.int32) // 2).repeat(sizes), data)


@compiled
def _find_groups(
    begins: Array, row_ends: Array, targets: Array, indices: Array, local: Array, addresses: Array,
    number: int, directed: bool, ends: Array, found: Array,
) -> Array:  # fmt: skip
    """Gives where each group of this fragment begins in its rows, or -1.

    `found` gets the group's size, and whether the far end needs a copy. Its last row counts the arcs of the rows.
    """
    places = np.full(len(ends), -1, np.int64)
    for group in range(len(ends)):
        near, far = ends[group, 0], ends[group, 1]
        if addresses[near] >> 32 != number:
            continue
        u, v = local[near], local[far]
        found[group, 1] = v < 0 and addresses[far] >> 32 != number
        if u >= 0:
            found[-1, 0] += row_ends[u] - begins[u]
        if u >= 0 and v >= 0 and (group % 2 == 0 or (directed and u != v)):
            places[group], end = place_in_row(begins[u], row_ends[u], targets, indices, indices[v])
            found[group, 0] = end - places[group]
    return places
