"""What a batch comes to, once it has been compared with the graph.

The arcs from one vertex to another are a *group*, which has at most one unless the graph keeps parallel edges. A plan
has each group that the batch names, as it was and as it will be. Groups 2i and 2i + 1 lead both ways between one pair
of vertices. The second is empty for a loop, and in a graph without direction.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, distinct, spans, stable_sort, starts_of
from grape.graph.columns import FLOAT, INTEGER, TIMES, ColumnType
from grape.graph.editable_rows import place_in_row
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.rows import Adjacency
from grape.graph.view import View
from grape.kernels.kernel import compiled
from grape.loading.building.repeats import merged, stored_rule
from grape.mpi.communicator import Communicator
from grape.updates.batch import ADD, ADD_VERTEX, APPEND, REMOVE, SET, BadRow, UpdateBatch
from grape.updates.columns import Words, encoded
from grape.updates.vertex_map import GrowingVertexMap, NamedVertices

_REMOVE_ONE = -1  # the edge that has the row's values, and not its whole group
_FEW = 4096  # values


class Groups(NamedTuple):
    """Some groups before and after a batch, with a row for each."""

    before: Adjacency
    after: Adjacency
    facts: Facts  # after it. The extreme weights are only bounds


class Surveyed(NamedTuple):
    """The form of a graph that a batch is compared with."""

    partition: Partition
    vertex_map: GrowingVertexMap  # the partition's own, if that has room
    words: Words  # those past the ends of its dictionaries


@dataclass
class Plan:
    """But for `made_on`, it is the same on every rank."""

    made_on: Surveyed
    batch: UpdateBatch
    vertices: NamedVertices  # all that it names. The new ones have their addresses, but no indices yet
    arrivals: Array  # the new ones among them
    ends: Array  # of each group, as numbers among the vertices
    groups: Groups
    links: Array  # for each new copy, the fragment that gets it and the vertex
    moves: int  # about the most arcs that a rank has in the rows of the groups
    loads: Array  # each fragment's vertices, and the sum of their degrees
    more_cut_edges: int
    edge_columns: dict[str, ColumnType]
    words: Words
    fits: bool = False  # whether the fragments can take it as edits

    def seen_as(self, view: View, former: Facts) -> Groups:
        """The groups as a view has them, given its facts so far. Without direction there is one for each pair."""
        groups, stored = self.groups, self.groups.facts
        if stored.multigraph and view.repeats != "keep":
            groups = _merged(groups._replace(facts=former), view.repeats)
            counts = _count_up(
                self.vertices.addresses, self.ends, groups.before.offsets, groups.after.offsets, self.loads.copy()
            )
            facts = replace(groups.facts, edges=former.edges + counts[0], loops=former.loops + counts[1])
            groups = groups._replace(facts=replace(facts, vertices=stored.vertices, repeats=stored.repeats))
        if stored.directed and view.edges != "undirected":
            return groups
        before, after = (rows._replace(offsets=rows.offsets[::2].copy()) for rows in groups[:2])
        pairs = Groups(before, after, groups.facts)
        return _merged(pairs, view.repeats) if stored.directed else pairs


def plan_of(batch: UpdateBatch, graph: Surveyed, adds_up: bool, comm: Communicator) -> Plan:
    """Refuses a batch with a bad row. `adds_up` says whether a standing query adds up the weights of repeats."""
    (partition, vertex_map, newer_words), facts = graph, graph.partition.facts
    ids, codes = _distinct_and_codes(batch.ends)
    vertices = vertex_map.look_up(ids, comm)
    if partition.vertex_map is not vertex_map:  # the fragments have no room, and so have plain indices
        vertices = vertices._replace(indices=vertices.loaded_before.copy())
    arrivals = (vertices.addresses < 0).nonzero()[0]
    if len(arrivals):
        vertices.indices[arrivals] = -1
        vertex_map.place(vertices, arrivals, codes, partition.sizes, partition.weights)
    near, far = codes.T
    pairs, pair_of_row = _distinct_and_codes(np.minimum(near, far) * len(ids) + np.maximum(near, far))
    group_of_row = 2 * pair_of_row + (facts.directed & (near > far))
    ends = np.empty((2 * len(pairs), 2), np.int64)
    ends[::2, 0], ends[::2, 1] = ends[1::2, 1], ends[1::2, 0] = np.divmod(pairs, len(ids))
    before, lacks_copy, moves = _survey(partition, vertices, ends, comm)

    data, words = encoded(batch, partition.edge_columns, newer_words, comm)
    has_columns: Any = ~np.isnan(data[:, 1:]).all(axis=1)
    actions = _settled(batch, facts, has_columns, adds_up)
    groups = _played(batch, actions, data, has_columns, group_of_row, before, partition)
    loads = partition.weights + np.bincount(vertices.addresses[arrivals] >> 32, minlength=partition.count)
    edges, loops, repeats, cut_edges = _count_up(vertices.addresses, ends, before.offsets, groups.after.offsets, loads)
    after = groups.facts
    after.vertices, after.edges, after.loops = facts.vertices + len(arrivals), facts.edges + edges, facts.loops + loops
    after.multigraph |= repeats > 0
    if after.multigraph:
        after.repeats = facts.repeats * facts.multigraph + repeats
    if facts.multigraph and not facts.repeats_rule:
        replaces = (batch.actions == ADD) & (actions == SET) & ~np.isnan(batch.weights)
        after.totals_were_replaced |= bool(np.diff(before.offsets)[group_of_row[replaces]].any())

    links = ends[:0]
    if lacks_copy.any():
        wanted = ends[lacks_copy & np.diff(groups.after.offsets[::2]).repeat(2).astype(np.bool_)]
        keys = (vertices.addresses[wanted[:, 0]] >> 32) * len(ids) + wanted[:, 1]
        links = np.column_stack(np.divmod(distinct(keys), len(ids)))
    kinds = _kinds_after(batch, partition.edge_columns, groups)
    return Plan(graph, batch, vertices, arrivals, ends, groups, links, moves, loads, cut_edges, kinds, words)


def missing_weight(batch: UpdateBatch) -> BadRow:
    row = int(np.argmax(np.isnan(batch.weights) & ~np.isin(batch.actions, (REMOVE, ADD_VERTEX))))
    return batch.fault(row, "the weight is missing, and the graph's other edges have one. Give it")


def _settled(batch: UpdateBatch, facts: Facts, has_columns: Array, adds_up: bool) -> Array:
    """The rows' actions, with APPEND or SET for each ADD. docs/updates.md has the table."""
    appends: Array | bool = facts.repeats_rule in ("sum", "keep")
    if facts.repeats_rule is None:
        appends = has_columns | (adds_up and (facts.multigraph or batch.is_table))
    return np.where(batch.actions == ADD, np.where(appends, APPEND, SET), batch.actions)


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
    offsets = starts_of(found[:-1, 0])
    data = np.zeros((offsets[-1], partition.empty.shape[1]))
    if data.size:
        for fragment, begins in zip(partition.fragments, places, strict=True):
            mine = (begins >= 0).nonzero()[0]
            data[spans(offsets[mine], found[mine, 0])] = fragment.out_rows.data[spans(begins[mine], found[mine, 0])]
        data = comm.allreduce(data.view(np.uint64)).view(np.float64)  # all ranks but one add zeros
    return _rows(offsets, data), found[:-1, 1] > 0, int(found[-1, 0])


def _played(
    batch: UpdateBatch, actions: Array, data: Array, has_columns: Array, group_of_row: Array,
    before: Adjacency, partition: Partition,
) -> Groups:  # fmt: skip
    """Apply the rows to the groups."""
    facts = partition.facts
    if facts.multigraph:
        is_particular = has_columns | (~np.isnan(batch.weights) & (facts.repeats_rule == "keep"))
        actions = np.where((actions == REMOVE) & is_particular, _REMOVE_ONE, actions)
    weight = batch.default_weight if facts.weighted and not facts.weights_are_counts else 1.0
    blank = np.array([weight, *(kind.missing for kind in partition.edge_columns.values())], np.float64)
    former = before.data if facts.weighted else np.column_stack([np.ones(len(before.data)), before.data])
    offsets, held = np.zeros_like(before.offsets), np.empty((len(former) + len(batch), len(blank)))
    order = stable_sort(group_of_row)[1]
    bad_row, has_repeats = _play(before.offsets, former, order, group_of_row, actions, data, blank, offsets, held)
    if bad_row < len(batch):
        raise batch.fault(bad_row, "the graph has no such edge to remove")
    held = held[: offsets[-1]]
    if facts.repeats_rule == "sum" and np.isnan(held[:, 0]).any():
        raise missing_weight(batch)
    facts = replace(facts, weighted=facts.weighted or bool((held[:, 0] != 1).any()))
    if not facts.weighted:
        former, held = before.data, held[:, 1:].copy()
    after = _rows(offsets, held)
    if has_repeats:
        after = merged(after, 1, stored_rule(facts, "keep"))[0]
    return Groups(_rows(before.offsets, former), after, _with_extremes(facts, after))


def _kinds_after(batch: UpdateBatch, kinds: dict[str, ColumnType], groups: Groups) -> dict[str, ColumnType]:
    """A column of integers becomes one of floats once an edge has a fraction or no value in it."""
    kinds = dict(kinds)
    for column, (name, kind) in enumerate(kinds.items(), int(groups.facts.weighted)):
        if kind.kind == INTEGER and np.any(groups.after.data[:, column] % 1 != 0):
            kinds[name] = ColumnType(FLOAT)
        if kind.kind == TIMES and kind.dictionary is not None and np.any(batch.actions != REMOVE):
            raise batch.fault(0, f"the column {name!r} has times before 1685 or after 2255, and takes no new edge")
    return kinds


def _merged(groups: Groups, rule: str | None) -> Groups:
    (before, _), (after, tally) = (merged(rows, 1, rule) for rows in groups[:2])
    facts = _with_extremes(groups.facts, after)
    if rule is None:
        facts.differing = sorted({*facts.differing, *tally.differing(facts.data_columns)})
    return Groups(before, after, facts)


def _with_extremes(facts: Facts, rows: Adjacency) -> Facts:
    weights = rows.data[:, :1] if facts.weighted else rows.data[:0]
    lightest, heaviest = weights.min(initial=facts.lightest), weights.max(initial=facts.heaviest)
    return replace(facts, lightest=float(lightest), heaviest=float(heaviest))


def _rows(offsets: Array, data: Array) -> Adjacency:
    """Groups as rows. All arcs of a row have one target, so they are repeats of one another."""
    return Adjacency(offsets, np.zeros(len(data), np.int32), data)


def _distinct_and_codes(values: Array) -> tuple[Array, Array]:
    """`np.unique` takes five times as long for a few values, and a search three times as long for many."""
    if values.size > _FEW:
        ordered, codes = np.unique(values, return_inverse=True)
        return ordered, codes.reshape(values.shape)
    ordered = distinct(values.reshape(-1))
    return ordered, ordered.searchsorted(values)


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


@compiled
def _play(
    offsets: Array, former: Array, order: Array, group_of_row: Array, actions: Array, given: Array, blank: Array,
    new_offsets: Array, held: Array,
) -> tuple[int, bool]:  # fmt: skip
    """Fill `new_offsets` and `held`. `order` has the rows by group, and `blank` the data of a new arc.

    Gives the first row that removes what is not there, or else their number, and whether any group has repeats.
    """
    end = at = 0
    bad_row, has_repeats = len(order), False
    for group in range(len(offsets) - 1):
        begin = end
        for arc in range(offsets[group], offsets[group + 1]):
            _overlay(held[end], former[arc], former[arc])
            end += 1
        while at < len(order) and group_of_row[order[at]] == group:
            row, action = given[order[at]], actions[order[at]]
            if action == APPEND or (action == SET and end == begin):
                _overlay(held[end], blank, row)
                end += 1
            elif action == SET:
                end = end if np.isnan(row[0]) else begin + 1
                _overlay(held[end - 1], held[end - 1], row)
            elif action != ADD_VERTEX:
                arc = begin if action == REMOVE else _first_like(held, begin, end, row)
                if arc == end:
                    bad_row = min(bad_row, order[at])
                else:
                    end = begin if action == REMOVE else end - 1
                    _overlay(held[arc], held[end], held[end])
            at += 1
        new_offsets[group + 1] = end
        has_repeats |= end - begin > 1
    return bad_row, has_repeats


@compiled
def _overlay(into: Array, under: Array, over: Array) -> None:
    for c in range(len(into)):
        into[c] = under[c] if np.isnan(over[c]) else over[c]


@compiled
def _first_like(held: Array, begin: int, end: int, row: Array) -> int:
    """The first of these arcs that has all the values that the row gives, or else `end`."""
    for arc in range(begin, end):
        is_like = True
        for c in range(len(row)):
            is_like &= np.isnan(row[c]) or row[c] == held[arc, c]
        if is_like:
            return arc
    return end


@compiled
def _count_up(addresses: Array, ends: Array, before: Array, after: Array, loads: Array) -> tuple[int, int, int, int]:
    """Gives how many more edges, loops, repeats and cut edges there are, and brings the `loads` forward."""
    edges = loops = repeats = cut_edges = 0
    for group in range(len(ends)):
        former, present = before[group + 1] - before[group], after[group + 1] - after[group]
        near, far, growth = addresses[ends[group, 0]], addresses[ends[group, 1]], present - former
        loads[near >> 32] += growth
        loads[far >> 32] += growth
        edges += growth
        loops += growth if near == far else 0
        repeats += max(present, 1) - max(former, 1)
        cut_edges += growth if near >> 32 != far >> 32 else 0
    return edges, loops, repeats, cut_edges
