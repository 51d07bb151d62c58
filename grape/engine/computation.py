"""A plugin at work on one partitioned graph, and what a superstep of it consists of."""

from collections.abc import Callable, Sequence
from typing import Any

from grape.engine.exchange import deliver, exchange_borders
from grape.engine.query import Query
from grape.engine.shuffles.plain import Rounds, Shuffle
from grape.engine.status import Reduction, Status
from grape.engine.worker import Worker
from grape.graph.bundle import Bundle, bundle_of
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.options import RunOptions


class Observer:
    """Watches the fixpoint loop from outside, as limits, progress and checkpoints do. Every rank has the same ones."""

    def start(self, computation: "Computation") -> None:
        """Called before PEval, also on each contracted graph. A checkpoint is restored here."""

    def is_due(self) -> bool:
        """Whether this rank wants all ranks to act after the superstep in progress, as when its timer has run out."""
        return False

    def after_superstep(self, computation: "Computation", due: bool) -> None:
        """Called on all ranks when a superstep's exchange is over. `due` says whether any rank was."""


class Computation:
    """Every method is collective."""

    def __init__(
        self,
        query: Query,
        partition: Partition,
        options: RunOptions,
        observers: Sequence[Observer],
        comm: Communicator,
        below: "Computation | None" = None,
    ) -> None:
        """`partition` has the edges that the plugin needs. `below` is the computation that was contracted to it."""
        self.query, self.partition, self.options, self.observers, self.comm = query, partition, options, observers, comm
        self.below = below
        self.level: int = below.level + 1 if below else 0
        self.status: Status | None = None  # of the latest superstep
        self.notes: list[str] = []
        self._make_workers(bundle_of(partition, comm))
        self.fragments = self.worker.fragments
        channels = self.worker.channels
        self._reduction = Reduction(channels.reduced, len(observers) + len(channels.remote), comm)
        for observer in observers:
            observer.start(self)

    def __del__(self) -> None:
        if hasattr(self, "fragments"):
            self.on_each_worker(Worker.release)

    def peval(self) -> Status:
        self.on_each_worker(Worker.peval)
        return self.finish_superstep()

    def inceval(self, everywhere: bool) -> Status:
        self.on_each_worker(Worker.inceval, everywhere)
        return self.finish_superstep()

    def next_phase(self) -> Status:
        """If no fragment starts a new phase, the run is over, and that was no superstep."""
        self.on_each_worker(Worker.next_phase)
        status, due = self.query.traffic.counting(self.comm, self._exchange)
        if not (status.new_phase or status.contract):
            return Status(stop=True)
        return self._count_superstep(status, due)

    def finish_superstep(self) -> Status:
        """What follows the plugin's calls."""
        return self._count_superstep(*self.query.traffic.counting(self.comm, self._exchange))

    def on_each_worker(self, action: Callable[..., None], *arguments: Any) -> None:
        """There is one, unless the shuffle is coded."""
        action(self.worker, *arguments)

    def _make_workers(self, bundle: Bundle) -> None:
        self.shuffle = Shuffle(bundle, self.comm)
        self.worker = Worker(self.query, bundle, self.partition, self.level)

    def _carry_out(self, rounds: Callable[..., Rounds[None]], *arguments: Any) -> None:
        self.shuffle.carry_out(rounds(self.worker, *arguments))

    def _reduce(self, conditions: list[bool]) -> tuple[Status, list[bool]]:
        return self._reduction.run(self.worker.status, conditions)

    def _exchange(self) -> tuple[Status, list[bool]]:
        """Gives the status of all ranks, and whether each observer is due."""
        worker, conditions = self.worker, []
        self._carry_out(exchange_borders)
        for observer in self.observers:
            conditions.append(observer.is_due())
        for channel in worker.channels.remote.values():
            conditions.append(channel.is_pending)
            worker.status.news |= conditions[-1]
        status, conditions = self._reduce(conditions)
        if worker.channels.remote:
            self._carry_out(deliver, conditions[len(self.observers) :])
        return status, conditions

    def _count_superstep(self, status: Status, due: list[bool]) -> Status:
        self.status = status
        self.query.superstep += 1
        self.on_each_worker(Worker.count_superstep)
        for observer, is_due in zip(self.observers, due, strict=False):
            observer.after_superstep(self, is_due)
        return status
