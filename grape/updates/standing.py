"""The ranks' side of a `StandingQuery`: its answer, and what the last batch changed in it."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.engine.assembly import assemble, assembled_value, partial_results, table_of
from grape.engine.computation import Computation
from grape.engine.evaluation import evaluate
from grape.engine.observers.timeline import Timeline
from grape.engine.query import Query
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.vertex_map import VertexMap
from grape.kernels.kernel import Kernel
from grape.options import RunOptions
from grape.plugin.algorithm import defines
from grape.plugin.column import Column
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import uninitialised
from grape.plugin.repair import declares_repair
from grape.results.agreement import differs
from grape.results.answer import Answer
from grape.results.rows import ResultRows, joined, row_count, without_old
from grape.results.tables import ResultTable, agreed_columns, vertex_table
from grape.results.vertex_columns import with_result_columns
from grape.updates.batch import UpdateBatch
from grape.updates.changes import RememberedRows, as_they_are, changed_rows, in_order, renumbered
from grape.updates.editing import Applied
from grape.updates.graph import ChangingGraph
from grape.updates.rebuilding import shifted
from grape.updates.repairing import Repairing, repair_of

NO_POSITIONS = np.empty(0, np.int64)


class Step(NamedTuple):
    """What one batch took of one query."""

    seconds: float  # changing the fragments and evaluating, without compiling
    supersteps: int
    changed: int | None  # rows, or without rows whether the value did. None for a listing that is not followed
    incremental: bool


def clock() -> float:
    """It stands still while this rank compiles."""
    return time.perf_counter() - Kernel.seconds


def depends_on_history(query: Query) -> bool:
    """Whether the answer after some batches may differ, if only by its tolerance, from that of a fresh run."""
    traits = query.plugin._traits
    return bool(traits.tolerance or traits.partition_dependent or _uses_last_answer(query))


def _uses_last_answer(query: Query) -> bool:
    return uninitialised(query.plugin, query.parameters).uses_last_answer()


class StandingComputation:
    """Every method is collective."""

    def __init__(
        self, query: Query, options: RunOptions, follows_listing: bool, graph: ChangingGraph, timeline: Timeline
    ) -> None:
        self._query, self._options, self._graph, self._comm = query, options, graph, graph.comm
        self._repair = repair_of(query) if options.shuffle == "plain" else None
        self.needs, self.can_repair = query.needs, self._repair is not None
        self._repairing: Repairing | None = None
        self._answer: Answer | None = None
        self._computation: Computation
        first = self._evaluate(graph.partition, timeline)
        self._stats, self._notes = first.stats, first.notes
        del first
        self._take_over(timeline)
        self.epoch = 0  # how often the indices in the answer have changed
        if not self._repairing:
            self._notes.append(self._why_afresh())
        answer = self.answer()
        self._follows_listing = follows_listing and answer.listing is not None
        self._keys = () if self._follows_listing or not answer.table else answer.table.keys
        self.is_by_vertex = answer.table is not None and answer.table.has_every_vertex and not self._follows_listing
        self._value = answer.raw_value
        self._by_fragment = defaultdict[int, RememberedRows](RememberedRows)
        self._rows: ResultRows = {}  # where they are not by vertex
        self._changes: list[ResultRows] = []
        self._note_changes(False)
        self._no_changes = agreed_columns(self._changes, "table", self._comm)
        self._changes, self._changed = [], 0

    def answer_with_stats(self) -> Answer:
        """With the first run's supersteps and notes, and all traffic so far."""
        sent, delivered = self._query.traffic.totals(self._comm)
        stats = self._stats | {"bytes_sent": sent, "bytes_delivered": delivered}
        return replace(self.answer(), facts=self._graph.at_hand.facts, stats=stats, notes=list(self._notes))

    def answer(self) -> Answer:
        if self._answer is None:
            self._answer = assemble(self._computation, partial_results(self._computation), self._graph.at_hand.facts)
        return self._answer

    def changes(self, ordered: bool = True) -> Answer:
        """The rows that the last batch changed, with the present value."""
        if not self._changed:
            table = ResultTable(self._keys, 0, NO_POSITIONS, self._no_changes)
        elif ordered:
            table = in_order(self._changes, self._keys, self._vertex_map, self._comm)
        else:
            table = as_they_are(self._changes, self._keys, self._comm)
        listing = (lambda: iter([table.own])) if self._follows_listing else None
        facts = self._graph.at_hand.facts
        return Answer.of(facts, self._vertex_map, self._comm, self._value, table if self._keys else None, listing)

    def check(self, batch: UpdateBatch, after: Facts) -> None:
        """Refuse a batch whose weights the plugin would refuse in a graph."""
        plugin, parameters, before = self._query.plugin, self._query.parameters, self._graph.at_hand.facts
        if np.isnan(after.lightest):
            if self.needs.weights:
                raise batch.missing_weight()
            return
        if (after.lightest, after.heaviest) == (before.lightest, before.heaviest):
            return
        extreme = after.lightest if after.lightest < before.lightest else after.heaviest
        row = int(np.argmax(batch.weights == extreme))
        if extreme < 0 and not plugin._traits.negative_weights and self.needs.weights:
            raise batch.fault(row, f"the weight {extreme:g} is negative, which {plugin.__name__} refuses")
        try:
            uninitialised(plugin, parameters).validate(after)
        except GrapeError as refusal:
            raise batch.fault(row, str(refusal)) from None

    def take_over_again(self) -> None:
        """Have the repair take over from a fresh run. That waits for a batch which can be repaired."""
        former = self._vertex_map
        self._take_over(Timeline(self._comm))
        self._renumber(former, self._vertex_map, NO_POSITIONS)

    def step(self, applied: Applied | None, inserted: Array, editing: float) -> Step:
        """Bring the answer up to date. Without `applied`, the fragments were built anew.

        `inserted` has the positions at which the batch brought new vertices, and `editing` the seconds that it took.
        """
        self._answer, former_map, former_value, supersteps = None, self._vertex_map, self._value, 0
        incremental, began = False, clock()
        if self._repairing and applied and self._repairing.editable is self._graph.editable:
            incremental = self._repairing.repair(applied)
            supersteps = self._repairing.computation.query.superstep
        if not incremental:
            partition = self._graph.partition
            self._renumber(former_map, partition.vertex_map, inserted)
            supersteps += self._evaluate(self._with_last_answer(partition), Timeline(self._comm)).stats["supersteps"]
        self._value = self._present_value()
        count = self._note_changes(incremental)
        self._changed = self._comm.sum(count)
        changed: int | None = self._changed
        if not self._keys and not self._follows_listing:
            has_listing = defines(self._query.plugin, "listing")
            changed = None if has_listing else int(differs(former_value, self._value, 0.0) is not None)
        return Step(editing + clock() - began, supersteps, changed, incremental)

    @property
    def _vertex_map(self) -> VertexMap:
        return self._computation.partition.vertex_map

    def _evaluate(self, partition: Partition, timeline: Timeline) -> Answer:
        self._repairing, self.awaits_take_over = None, self._repair is not None
        vars(self).pop("_computation", None)  # its memory is free for the next
        self._answer, self._computation = evaluate(
            replace(self._query, superstep=0), partition, self._options, timeline
        )
        return self._answer

    def _take_over(self, timeline: Timeline) -> None:
        finished, self.awaits_take_over = self._computation, False
        if self._repair:
            with timeline.stage("partition"):
                repairing = Repairing(self._repair, finished, self._graph)
            with timeline.stage("evaluate"):
                if repairing.take_over(finished):
                    self._repairing, self._computation, self._answer = repairing, repairing.computation, None

    def _why_afresh(self) -> str:
        name = self._query.plugin.__name__
        if self._options.shuffle != "plain":
            cause = "an answer is repaired only with the plain shuffle"
        elif self.needs.traits.halo:
            cause = f"{name} has a halo, which takes no edits"
        elif declares_repair(self._query.plugin):
            cause = f"{name} cannot repair its answer with these parameters and weights"
        else:
            cause = f"{name} does not declare how to repair its answer"
        return f"{cause}, so it is run afresh after each batch"

    def _present_value(self) -> Any:
        if self._answer is None and self.is_by_vertex:
            return assembled_value(self._computation)
        return self.answer().raw_value

    def _with_last_answer(self, partition: Partition) -> Partition:
        """For a plugin that asks, each column NAME of its last answer as the vertex column last_NAME."""
        if not (self.is_by_vertex and _uses_last_answer(self._query)):
            return partition
        parts = [
            (f.indices[: f.inner], self._by_fragment[f.number].padded(f.inner, without_old(self._no_changes)))
            for f in partition.fragments
        ]
        table = vertex_table(parts, partition.vertex_map, self._comm)
        assert table is not None
        names = [name for name in table.own if name not in table.keys]
        return with_result_columns(partition, table, f"last_{names[0]}" if len(names) == 1 else "last", self._comm)

    def _renumber(self, former: VertexMap, present: VertexMap, inserted: Array) -> None:
        """Give the remembered rows the indices that their vertices have in another map."""
        if present is former:
            return
        self.epoch += 1

        def renumber(indices: Array) -> Array:
            positions = former.positions_of(indices)
            return present.indices_at(shifted(positions, inserted) if former.count < present.count else positions)

        self._rows = renumbered(self._rows, len(former), renumber)
        for remembered in self._by_fragment.values():
            remembered.rows = renumbered(remembered.rows, len(former), renumber)

    def _note_changes(self, incremental: bool) -> int:
        """Remember the present rows, and find this rank's changed ones. Gives their number."""
        if self.is_by_vertex:
            with blamed_on_plugin("in table or altered"):
                states = [state for state in self._computation.fragments if state.g.inner]
                self._changes = [rows for state in states if (rows := self._changed_in(state, incremental))]
        elif self._keys or self._follows_listing:
            answer = self.answer()
            rows = joined(list(answer.listing())) if answer.listing and not self._keys else answer.table.own  # type: ignore[union-attr]
            self._changes = [changed_rows(self._rows, rows, self._keys, self._vertex_map, self._comm)]
            self._rows = rows
        return sum(map(row_count, self._changes))

    def _changed_in(self, state: Any, incremental: bool) -> ResultRows | None:
        candidates = state.plugin.altered(state.g) if incremental else None
        remembered = self._by_fragment[state.g.number]
        if candidates is not None and not len(candidates) and state.g.inner == remembered.count:
            return None
        changed, rows = remembered.update(table_of(state) or {}, candidates, len(self._vertex_map))
        return {"vertex": Column(state.g.index[changed], ids=True)} | rows if rows else None
