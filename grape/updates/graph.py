"""A graph that takes batches of updates."""

from dataclasses import replace

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.updates.batch import UpdateBatch
from grape.updates.drift import Drift
from grape.updates.editing import Applied, EditableGraph
from grape.updates.encoding import SearchedGraph, encoded
from grape.updates.plan import Plan, plan_of
from grape.updates.rebuilding import with_batch, without_room
from grape.updates.vertex_map import GrowingVertexMap

EDITS_WORTH_MAKING = 128  # a batch with more than one row for each so many edges builds the fragments anew
ALWAYS_WORTH_MAKING = 4096  # rows


class ChangingGraph:
    """It has its fragments without room, for runs, or with room, for edits, or both. Each form is made from the other
    when it is asked for, so the properties are collective too."""

    _partition: Partition | None
    _editable: EditableGraph | None

    def __init__(self, partition: Partition, comm: Communicator, ignores_weights: bool) -> None:
        self.comm, self._ignores_weights = comm, ignores_weights
        self.replace(partition)
        self.drift = Drift(partition, comm)
        self.rebuilds = 0

    @property
    def at_hand(self) -> Partition:
        """Whichever form is there. Not collective."""
        if self._partition is None and self._editable is None:
            raise GrapeError("an update of this graph was interrupted halfway. Load the graph again")
        return self._partition or self.editable.stored

    @property
    def partition(self) -> Partition:
        if self.at_hand is not self._partition:
            editable = self.editable
            self._partition = without_room(editable.searched, self.comm)
            editable.stored.facts = self._partition.facts
        return self.at_hand

    @property
    def editable(self) -> EditableGraph:
        self._editable = self._editable or EditableGraph(self.at_hand, self.comm)
        return self._editable

    def replace(self, partition: Partition) -> None:
        self._partition, self._editable = partition, None

    def prepare(self, batch: UpdateBatch, adds_up: bool, wants_edits: bool) -> tuple[Plan | Partition, Array]:
        """What a batch comes to: edits, or else the graph built anew. Nothing changes yet.

        `wants_edits` says whether anything gains from spare room. Also gives the positions that new vertices come at.
        """
        if self._ignores_weights:
            batch = replace(batch, weights=np.full(len(batch), np.nan))
        is_small = len(batch) <= max(ALWAYS_WORTH_MAKING, self.at_hand.facts.edges / EDITS_WORTH_MAKING)
        if self._partition and not (is_small and wants_edits):
            graph, is_small = SearchedGraph(self._partition, GrowingVertexMap(self._partition, self.comm), {}), False
        else:
            graph = self.editable.searched
        rows = encoded(batch, graph, adds_up, self.comm)
        may_fit = is_small and rows.facts.weighted == graph.partition.facts.weighted
        plan = plan_of(rows, graph.partition, self.comm) if may_fit else None
        outcome = plan if plan and self.editable.takes(plan) else with_batch(graph, rows, self.comm)
        if outcome.facts.repeats_rule == "sum" and np.isnan(outcome.facts.lightest):
            raise batch.missing_weight()
        return outcome, rows.inserted

    def apply(self, outcome: Plan | Partition) -> Applied | None:
        """Gives what the edits did, if there were any."""
        if isinstance(outcome, Partition):
            self.replace(outcome)
            self.drift.recount(outcome, self.comm)
            self.rebuilds += 1
            return None
        self.drift.cut_edges += outcome.more_cut_edges
        editable, self._editable, self._partition = self.editable, None, None
        applied = editable.apply(outcome)
        self._editable = editable
        return applied
