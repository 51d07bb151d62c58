"""A computation in which each rank also evaluates replicas of other ranks' bundles, for the coded shuffle."""

from collections.abc import Callable
from typing import Any

from grape.engine.computation import Computation
from grape.engine.shuffles.plain import Rounds
from grape.engine.shuffles.replicated import ReplicatedShuffle
from grape.engine.status import Status
from grape.engine.worker import Worker
from grape.graph.bundle import Bundle
from grape.options import DEFAULT_REPLICAS, RunOptions


class ReplicatedComputation(Computation):
    """A replica's calls and rounds are those of the bundle on its own rank, which alone adds to the reduction."""

    def on_each_worker(self, action: Callable[..., None], *arguments: Any) -> None:
        for worker in (self.worker, *self._replicas):
            action(worker, *arguments)

    def _make_workers(self, bundle: Bundle) -> None:
        replicas, xor = self.options.replicas or DEFAULT_REPLICAS, self.options.shuffle == "coded"
        self.shuffle = self._shuffle = ReplicatedShuffle(bundle, self.comm, replicas, xor)
        self.notes = self._shuffle.notes
        self.worker, *self._replicas = (
            Worker(self.query, b, self.partition, self.level) for b in self._shuffle.bundles
        )

    def _carry_out(self, rounds: Callable[..., Rounds[None]], *arguments: Any) -> None:
        self._shuffle.carry_out_in_step([rounds(worker, *arguments) for worker in (self.worker, *self._replicas)])

    def _reduce(self, conditions: list[bool]) -> tuple[Status, list[bool]]:
        outcome = super()._reduce(conditions)
        for replica in self._replicas:
            for theirs, own in zip(replica.channels.reduced, self.worker.channels.reduced, strict=True):
                theirs.follow(own)
        return outcome


def kind_of_computation(options: RunOptions) -> type[Computation]:
    return Computation if options.shuffle == "plain" else ReplicatedComputation
