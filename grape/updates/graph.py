"""A graph that takes batches of updates, with the queries that stand on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from grape.compiling.kernel import Kernel
from grape.errors import GrapeError
from grape.fragments.facts import Facts
from grape.fragments.partition import Partition
from grape.plugin.algorithm import Traits
from grape.runtime.computation import bundle_for
from grape.transport.communicator import Communicator
from grape.updates.batch import Batch
from grape.updates.drift import Drift
from grape.updates.partition import EditablePartition
from grape.updates.snapshot import inserted_positions, snapshot
from grape.updates.standing import NO_POSITIONS, Standing, Step


class ChangingGraph:
    """It has its fragments in ordinary form, for runs, or in editable form, or in both. Each is made from the other
    when it is asked for, so the properties are collective too."""

    def __init__(self, partition: Partition, comm: Communicator, ignores_weights: bool) -> None:
        if partition.facts.multigraph:
            raise GrapeError(
                f"{partition.facts.name} keeps parallel edges, which an update cannot tell apart. Merge them"
            )
        self.comm, self._ignores_weights = comm, ignores_weights
        self._partition: Partition | None = partition
        self._editable: EditablePartition | None = None
        self._is_torn = False
        self.drift = Drift(partition, comm)
        self.standing: dict[int, Standing] = {}
        self.rebuilds = 0

    @property
    def either(self) -> Partition:
        """Whichever form is at hand. Not collective."""
        if self._is_torn:
            raise GrapeError("an update of this graph was interrupted halfway. Load the graph again")
        either = self._partition or self._editable
        assert either is not None
        return either

    @property
    def facts(self) -> Facts:
        return self.either.facts

    @property
    def partition(self) -> Partition:
        either = self.either
        if isinstance(either, EditablePartition):
            self._partition = snapshot(either, self.comm)
            either.facts = self._partition.facts
        return self.either

    @property
    def editable(self) -> EditablePartition:
        either = self.either
        if self._editable is None:
            self._editable = EditablePartition(either, bundle_for(Traits(edges="both"), either, self.comm), self.comm)
        return self._editable

    def replace(self, partition: Partition) -> None:
        """Take the same fragments with other vertex columns. The next batch then runs every query afresh."""
        self._partition, self._editable = partition, None
        for standing in self.standing.values():
            standing.end_repair()

    def update(self, batch: Batch) -> dict[int, Step | GrapeError]:
        """Apply a batch, or refuse it. A query that then fails gives its error, and no longer stands."""
        began, editable = _clock(), self.editable
        if self._ignores_weights:
            batch = replace(batch, weights=np.full(len(batch), np.nan))
        plan = editable.plan(batch, self.comm)
        for standing in self.standing.values():
            standing.check(plan, editable.facts)
        inserted = inserted_positions(editable, plan) if len(plan.arrivals) else NO_POSITIONS
        steps: dict[int, Step | GrapeError] = {}
        if plan.fits:
            for number, standing in list(self.standing.items()):
                if standing.awaits_take_over:
                    with self._ending_on_failure(number, steps):
                        standing.prepare()
            self._is_torn = True
            applied, self._partition = editable.apply(plan), None
            self._is_torn = False
        else:
            applied, self._partition, self._editable = None, snapshot(editable, self.comm, plan), None
            self.rebuilds += 1
        del editable
        self.drift.follow(plan)
        editing = _clock() - began

        for number, standing in list(self.standing.items()):
            began = _clock()
            with self._ending_on_failure(number, steps):
                steps[number] = standing.step(applied, inserted)._replace(seconds=editing + _clock() - began)
        return steps

    @contextmanager
    def _ending_on_failure(self, number: int, steps: dict[int, Step | GrapeError]) -> Iterator[None]:
        try:
            with self.comm.together():
                yield
        except GrapeError as failure:
            del self.standing[number]
            steps[number] = failure


def _clock() -> float:
    """It stands still while this rank compiles."""
    return time.perf_counter() - Kernel.seconds
