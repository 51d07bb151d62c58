"""Applying a batch's rows to rows of arcs, and counting up what results.

The arcs are those of a whole fragment when it is built anew, and else just those between the batch's ends.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.graph.columns import FLOAT, INTEGER, ColumnType
from grape.graph.facts import Facts
from grape.graph.rows import Adjacency
from grape.kernels.kernel import compiled
from grape.kernels.primitives import prefetch, u32, u64
from grape.loading.building.repeats import merged, stored_rule
from grape.mpi.communicator import Communicator
from grape.updates.batch import ADD, ADD_VERTEX, APPEND, REMOVE
from grape.updates.encoding import AMEND, REMOVE_ONE, EncodedBatch


class Played(NamedTuple):
    rows: list[Adjacency]
    facts: Facts  # whose edges are not counted yet
    edge_columns: dict[str, ColumnType]


class Counts(NamedTuple):
    edges: int
    loops: int
    repeats: int
    cut_edges: int
    degrees: Array  # the sum of each fragment's

    @classmethod
    def of(cls, counted: Array) -> "Counts":
        return cls(*counted[:4].tolist(), counted[4:])  # type: ignore[call-arg]


def with_counts(facts: Facts, edges: int, loops: int, repeats: int) -> Facts:
    """A graph without parallel edges keeps its count of the repeats that were merged."""
    multigraph = facts.multigraph or repeats > 0
    repeats = repeats if multigraph else facts.repeats
    return replace(facts, edges=edges, loops=loops, multigraph=multigraph, repeats=repeats)


def played(
    batch: EncodedBatch,
    parts: Iterable[tuple[Adjacency, Adjacency]],
    kinds: dict[str, ColumnType],
    comm: Communicator,
    targets: int,
) -> Played:
    """Refuses a batch that removes what is not there. All targets are below `targets`.

    A part has rows of arcs, in a type that holds the batch's data too, and as many rows of the batch's. Each of those
    has its target, and its number in the batch as data. Both are in the order of the targets, and then of their data.
    """
    facts, results, first_bad, replaces = batch.facts, [], len(batch.given), False
    for rows, todo in parts:
        room = rows.with_room_for(rows.offsets + todo.offsets)
        bad_row, has_repeats, has_replaced = _play(*rows, *todo, batch.actions, batch.data, batch.blank, *room)
        result = Adjacency(room.offsets, room.targets[: room.offsets[-1]], room.data[: room.offsets[-1]])
        results.append(merged(result, targets, stored_rule(facts, "keep"))[0] if has_repeats else result)
        first_bad, replaces = min(first_bad, bad_row), replaces or has_replaced
    if (first_bad := -comm.max(-first_bad)) < len(batch.given):
        raise batch.given.fault(first_bad, "the graph has no such edge to remove")
    if facts.multigraph and not facts.repeats_rule and comm.any(replaces):
        facts = replace(facts, totals_were_replaced=True)
    kinds = dict(kinds)
    for column, (name, kind) in enumerate(kinds.items(), int(facts.weighted)):
        values = (rows.data[:, column] for rows in results)
        if kind.kind == INTEGER and comm.any(any(np.any(np.trunc(some) != some) for some in values)):
            kinds[name] = ColumnType(FLOAT)  # an edge has a fraction or no value in it
    return Played(results, facts, kinds)


@compiled
def count_up(offsets: Array, targets: Array, near: Array, far: Array, are_both_ways: bool, fragments: int) -> Array:
    """For `Counts.of`. `near` has the address of each row's vertex, and `far` that of each target."""
    edges = loops = repeats = cut_edges = 0
    counted = np.zeros(4 + fragments, np.int64)
    for row in range(len(offsets) - 1):
        source, before = near[row], edges
        for arc in range(offsets[row], offsets[row + 1]):
            target = far[u32(targets[u64(arc)])]
            counts = source <= target or not are_both_ways
            edges += counts
            loops += source == target
            repeats += counts and arc > offsets[row] and targets[u64(arc)] == targets[u64(arc - 1)]
            if source >> 32 != target >> 32:
                cut_edges += counts
                counted[4 + (source >> 32)] -= counts
                counted[4 + (target >> 32)] += counts
        counted[4 + (source >> 32)] += 2 * (edges - before)
    counted[0], counted[1], counted[2], counted[3] = edges, loops, repeats, cut_edges
    return counted


@compiled
def _play(
    offsets: Array, targets: Array, data: Array, todo_offsets: Array, todo_targets: Array, numbers: Array,
    actions: Array, given: Array, blank: Array, new_offsets: Array, new_targets: Array, held: Array,
) -> tuple[int, bool, bool]:  # fmt: skip
    """Fill the last three. Gives the first row of the batch that removes what is not there, or else their number,
    whether any arcs that it names are parallel now, and whether an ADD has replaced one."""
    end, width = 0, len(blank)
    bad_row, has_repeats, has_replaced = len(actions), False, False
    for row in range(len(offsets) - 1):
        arc, at = offsets[row], todo_offsets[row]
        while True:
            target = todo_targets[u64(at)] if at < todo_offsets[row + 1] else np.iinfo(np.int64).max
            begin = end  # of the arcs to that target
            while arc < offsets[row + 1] and targets[u64(arc)] <= target:
                new_targets[u64(end)] = targets[u64(arc)]
                for c in range(width):
                    held[u64(end), c] = data[u64(arc), c]
                begin += targets[u64(arc)] < target
                arc, end = arc + 1, end + 1
            if at == todo_offsets[row + 1]:
                break
            was_there = end > begin
            while at < todo_offsets[row + 1] and todo_targets[u64(at)] == target:
                soon = int(numbers[min(at + 16, len(numbers) - 1), 0])
                prefetch(actions, soon)
                prefetch(given, soon * width)
                number = int(numbers[u64(at), 0])
                action, at = actions[u64(number)], at + 1
                if action in (REMOVE, REMOVE_ONE):
                    gone = begin if action == REMOVE else _first_like(held, begin, end, given[number])
                    if gone == end:
                        bad_row = min(bad_row, number)
                    else:
                        end = begin if action == REMOVE else end - 1
                        for c in range(width):
                            held[gone, c] = held[end, c]
                elif action != ADD_VERTEX:
                    is_new = action == APPEND or end == begin
                    end = end + 1 if is_new else end if action == AMEND else begin + 1
                    new_targets[u64(end - 1)] = target
                    has_replaced |= action == ADD and was_there
                    for c in range(width):
                        value = given[u64(number), c]
                        if is_new or not np.isnan(value):
                            held[u64(end - 1), c] = blank[c] if np.isnan(value) else value
            has_repeats |= end - begin > 1
        new_offsets[row + 1] = end
    return bad_row, has_repeats, has_replaced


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
