"""A graph that takes batches of updates."""

from dataclasses import replace

import numpy as np

from grape.errors import GrapeError
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.updates.batch import UpdateBatch
from grape.updates.drift import Drift
from grape.updates.editing import Applied, EditableGraph
from grape.updates.plan import Plan, Surveyed, plan_of
from grape.updates.rebuilding import rebuilt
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
            self._partition = rebuilt(editable.surveyed, self.comm)
            editable.stored.facts = self._partition.facts
        return self.at_hand

    @property
    def editable(self) -> EditableGraph:
        self._editable = self._editable or EditableGraph(self.at_hand, self.comm)
        return self._editable

    def replace(self, partition: Partition) -> None:
        self._partition, self._editable = partition, None

    def plan(self, batch: UpdateBatch, adds_up: bool, wants_edits: bool) -> Plan:
        """What a batch comes to. Nothing changes yet. `wants_edits` says whether anything gains from spare room."""
        if self._ignores_weights:
            batch = replace(batch, weights=np.full(len(batch), np.nan))
        is_small = len(batch) <= max(ALWAYS_WORTH_MAKING, self.at_hand.facts.edges / EDITS_WORTH_MAKING)
        if self._partition and not (is_small and wants_edits):
            return plan_of(
                batch, Surveyed(self._partition, GrowingVertexMap(self._partition, self.comm), {}), adds_up, self.comm
            )
        editable = self.editable
        plan = plan_of(batch, editable.surveyed, adds_up, self.comm)
        plan.fits = is_small and editable.takes(plan)
        return plan

    def apply(self, plan: Plan) -> Applied | None:
        """Edit the fragments, or else build them anew and give None."""
        self.drift.follow(plan)
        if not plan.fits:
            self.replace(rebuilt(plan.made_on, self.comm, plan))
            self.rebuilds += 1
            return None
        editable, self._editable, self._partition = self.editable, None, None
        applied = editable.apply(plan)
        self._editable = editable
        return applied
