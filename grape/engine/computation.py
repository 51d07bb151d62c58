"""A plugin at work on one partitioned graph, and what a superstep of it consists of."""

from collections.abc import Callable, Sequence
from typing import Any

from grape.engine.exchange import deliver, exchange_borders
from grape.engine.query import Query
from grape.engine.shuffles.plain import Shuffle
from grape.engine.shuffles.replicated import ReplicatedShuffle
from grape.engine.status import Reduction, Status
from grape.engine.worker import Worker
from grape.graph.bundle import bundle_of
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
    """Every method is collective.

    `worker` has this rank's own fragments. Under a coded shuffle, `workers` has replicas of other ranks' too, which
    make the same calls and rounds as they do on their own rank, and add nothing to the reduction.
    """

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
        bundle, replicas = bundle_of(partition, comm), options.replicas or DEFAULT_REPLICAS
        if options.shuffle == "plain":
            self.shuffle = Shuffle(bundle, comm)
        else:
            self.shuffle = ReplicatedShuffle(bundle, comm, replicas, xor=options.shuffle == "coded")
        self.notes = list(self.shuffle.notes)
        self.workers = [Worker(query, held, partition, self.level) for held in self.shuffle.bundles]
        self.worker, self.fragments = self.workers[0], self.workers[0].fragments
        conditions = len(observers) + len(self.worker.channels.remote)
        self._reduction = Reduction([worker.channels.reduced for worker in self.workers], conditions, comm)
        self._start()

    def __del__(self) -> None:
        if hasattr(self, "fragments"):
            self.on_each_worker(Worker.release)

    def peval(self) -> Status:
        self.on_each_worker(Worker.peval)
        return self.finish_superstep()

    def inceval(self, everywhere: bool) -> Status:
        for worker in self.workers:
            worker.inceval(everywhere)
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
        for worker in self.workers:
            action(worker, *arguments)

    def _start(self) -> None:
        for observer in self.observers:
            observer.start(self)

    def _exchange(self) -> tuple[Status, list[bool]]:
        """Gives the status of all ranks, and whether each observer is due."""
        worker, conditions = self.worker, []
        self.shuffle.carry_out(*map(exchange_borders, self.workers))
        for observer in self.observers:
            conditions.append(observer.is_due())
        for channel in worker.channels.remote.values():
            conditions.append(channel.is_pending)
            worker.status.news |= conditions[-1]
        status, conditions = self._reduction.run(worker.status, conditions)
        if worker.channels.remote:
            self.shuffle.carry_out(*(deliver(each, conditions[len(self.observers) :]) for each in self.workers))
        return status, conditions

    def _count_superstep(self, status: Status, due: list[bool]) -> Status:
        self.status = status
        self.query.superstep += 1
        for worker in self.workers:
            worker.superstep += 1
        for observer, is_due in zip(self.observers, due, strict=False):
            observer.after_superstep(self, is_due)
        return status
