"""A plugin at work on one partitioned graph, and what a superstep of it consists of."""

from collections.abc import Sequence

from grape.engine.exchange import deliver, exchange_borders
from grape.engine.query import Query
from grape.engine.shuffles.plain import Shuffle
from grape.engine.shuffles.replicated import ReplicatedShuffle
from grape.engine.status import Reduction, Status
from grape.engine.worker import Worker
from grape.graph.bundle import Bundle, bundle_of
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.options import DEFAULT_REPLICAS, RunOptions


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
        self.shuffle = _shuffle(bundle_of(partition, comm), options, comm)
        self.workers = [Worker(query, bundle, partition, self.level) for bundle in self.shuffle.bundles]
        self.worker = self.workers[0]  # of this rank's own fragments. The others are replicas of other ranks'
        self.fragments = self.worker.fragments
        aggregates = [list(worker.channels.aggregates.values()) for worker in self.workers]
        self._reduction = Reduction(aggregates, len(observers) + len(self.worker.channels.remote), comm)
        for observer in observers:
            observer.start(self)

    def __del__(self) -> None:
        for worker in getattr(self, "workers", ()):
            worker.release()

    def peval(self) -> Status:
        for worker in self.workers:
            worker.peval()
        return self.finish_superstep()

    def inceval(self, everywhere: bool) -> Status:
        for worker in self.workers:
            worker.inceval(everywhere)
        return self.finish_superstep()

    def next_phase(self) -> Status:
        """If no fragment starts a new phase, the run is over, and that was no superstep."""
        for worker in self.workers:
            worker.next_phase()
        status, due = self.query.traffic.counting(self.comm, self._exchange)
        if not (status.new_phase or status.contract):
            return Status(stop=True)
        return self._count_superstep(status, due)

    def finish_superstep(self) -> Status:
        """What follows the plugin's calls."""
        return self._count_superstep(*self.query.traffic.counting(self.comm, self._exchange))

    def _exchange(self) -> tuple[Status, list[bool]]:
        """Gives the status of all ranks, and whether each observer is due."""
        own, observers = self.worker, self.observers
        exchange_borders(self.workers, self.shuffle)
        pending = [channel.is_pending for channel in own.channels.remote.values()]
        own.status.news = len(own.changed) > 0 or any(pending)
        status, conditions = self._reduction.run(own.status, [observer.is_due() for observer in observers] + pending)
        if pending:
            deliver(self.workers, conditions[len(observers) :], self.shuffle)
        return status, conditions[: len(observers)]

    def _count_superstep(self, status: Status, due: list[bool]) -> Status:
        self.status = status
        self.query.superstep += 1
        for worker in self.workers:
            worker.superstep += 1
        for observer, is_due in zip(self.observers, due, strict=True):
            observer.after_superstep(self, is_due)
        return status


def _shuffle(bundle: Bundle, options: RunOptions, comm: Communicator) -> Shuffle:
    if options.shuffle == "plain":
        return Shuffle(bundle, comm)
    return ReplicatedShuffle(bundle, comm, options.replicas or DEFAULT_REPLICAS, xor=options.shuffle == "coded")
