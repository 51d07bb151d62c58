"""Many ranks in one process, each in a thread, for checks and for counting what a rank does."""

import functools
import queue
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from grape.arrays import Array
from grape.mpi.communicator import NO_BYTES, Combine, Communicator, Multicast, PackedMessages

T = TypeVar("T")


def run_in_process(ranks: int, task: Callable[["InProcessCommunicator"], T]) -> list[T]:
    """What `task` gives on each of so many ranks. If it raises on any, the first exception is raised here."""
    job = _Job(ranks)
    results: dict[int, T] = {}

    def run(rank: int) -> None:
        try:
            results[rank] = task(InProcessCommunicator(job, rank))
        except BaseException as error:
            job.fail(error)

    threads = [threading.Thread(target=run, args=(rank,), daemon=True) for rank in range(ranks)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if job.errors:
        raise job.errors[0]
    return [results[rank] for rank in range(ranks)]


class _Job:
    """What the ranks share."""

    def __init__(self, ranks: int) -> None:
        self.given: list[Any] = [None] * ranks  # to the collective in progress
        self.finish: Callable[[list[Any]], Any] = list  # which one thread applies to those, once all are there
        self.outcome: Any = None
        self.barrier = threading.Barrier(ranks, self._complete)
        self.inboxes = [queue.SimpleQueue[tuple[int, Array] | None]() for _ in range(ranks)]
        self.errors: list[BaseException] = []

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, threading.BrokenBarrierError):
            self.errors.append(error)
            self.barrier.abort()
            for inbox in self.inboxes:
                inbox.put(None)

    def _complete(self) -> None:
        self.outcome = self.finish(self.given)


class InProcessCommunicator(Communicator):
    def __init__(self, job: _Job, rank: int) -> None:
        super().__init__()
        self.rank, self.size, self._job = rank, len(job.given), job
        self.calls = Counter[str]()  # each kind of collective, and the messages to neighbours
        self._early = defaultdict[int, list[Array]](list)  # by sender, messages that came before they were asked for

    def allreduce_bytes(self, data: bytes, combine: Combine) -> bytes:
        return self._collective("allreduce", data, functools.partial(functools.reduce, combine))

    def gather_bytes(self, data: Array, root: int | None) -> PackedMessages:
        everyone = self._collective("allgather" if root is None else "gather", data.copy(), PackedMessages.joining)
        return everyone._replace(data=everyone.data.copy() if root in (None, self.rank) else data[:0])

    def bcast_bytes(self, data: Array, root: int) -> Array:
        return self._collective("bcast", data, lambda given: given[root].copy()).copy()

    def alltoall(self, outgoing: PackedMessages) -> PackedMessages:
        self._count(len(outgoing.data) - len(outgoing.of(self.rank)))
        return self._collective("alltoall", outgoing, _transposed)[self.rank]

    def neighbor_alltoall(self, neighbors: Sequence[int], outgoing: PackedMessages) -> PackedMessages:
        for place, rank in enumerate(neighbors):
            self._send(outgoing.of(place), rank)
        return PackedMessages.joining([self._receive(rank) for rank in neighbors])

    def multicast(self, transmissions: Sequence[Multicast]) -> None:
        for sender, receivers, data in transmissions:
            if sender == self.rank:
                for receiver in receivers:
                    self._send(data, receiver)
            else:
                data[:] = self._receive(sender)

    def _collective(self, name: str, given: Any, finish: Callable[[list[Any]], Any]) -> Any:
        self.calls[name] += 1
        self._job.given[self.rank], self._job.finish = given, finish
        self._job.barrier.wait()
        return self._job.outcome

    def _send(self, message: Array, rank: int) -> None:
        if rank != self.rank:
            self.calls["message"] += 1
            self._count(len(message))
        self._job.inboxes[rank].put((self.rank, message.copy()))

    def _receive(self, rank: int) -> Array:
        while not self._early[rank]:
            arrived = self._job.inboxes[self.rank].get()
            if arrived is None:
                raise threading.BrokenBarrierError
            self._early[arrived[0]].append(arrived[1])
        return self._early[rank].pop(0)


def _transposed(outgoing: list[PackedMessages]) -> list[PackedMessages]:
    """Each rank's incoming messages. Only those that are not empty cost a step in Python."""
    lengths = np.diff(np.array([messages.starts for messages in outgoing]))
    incoming = []
    for rank, column in enumerate(lengths.T):
        arrived = [outgoing[sender].of(rank) for sender in np.flatnonzero(column)]
        data = np.concatenate([NO_BYTES, *arrived])
        incoming.append(PackedMessages(data, [0, *np.cumsum(column).tolist()]))
    return incoming
