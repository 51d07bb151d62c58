"""The loop of "Parallelizing Sequential Graph Computations": PEval, then IncEval until nothing changes."""

from collections.abc import Sequence

from grape.plugin.algorithm import defines
from grape.runtime.worker import AGAIN, NEWS, PHASE, RAN, STOP, Worker
from grape.shuffles.plain import Shuffle


class Observer:
    """Watches the loop from outside, as limits, progress and checkpoints do."""

    def request(self) -> int:
        """Flags for all ranks to see after the next exchange, so that they can act together."""
        return 0

    def after_superstep(self, workers: list[Worker], flags: int) -> None:
        """Called on all ranks when an exchange is over. `flags` is the same on all."""


def fixpoint(workers: list[Worker], shuffle: Shuffle, observers: Sequence[Observer], flags: int | None) -> None:
    """`flags` are those of the last exchange if the run is being resumed, else None."""
    in_phases = defines(workers[0].query.plugin, "next_phase")
    if flags is None:
        for worker in workers:
            worker.peval()
        flags = _exchange(workers, shuffle, observers)
    while not flags & STOP:
        if flags & (NEWS | AGAIN):
            for worker in workers:
                worker.inceval(everywhere=bool(flags & AGAIN))
            flags = _exchange(workers, shuffle, observers)
        elif in_phases:
            for worker in workers:
                worker.next_phase()
            flags = _exchange(workers, shuffle, observers, ends_unless=PHASE)
        else:
            break


def _exchange(workers: list[Worker], shuffle: Shuffle, observers: Sequence[Observer], ends_unless: int = 0) -> int:
    """Merge the border values that changed: copies tell their owners, then owners tell their copies."""
    flags = 0
    for direction in workers[0].directions:
        outgoing = [worker.outgoing(direction) for worker in workers]
        mine = 0
        for worker in workers:
            mine, worker.flags = mine | worker.flags, 0
        for observer in observers:
            mine |= observer.request()
        incoming, heard = shuffle(outgoing, mine)
        for number, worker in enumerate(workers):
            worker.receive(direction, incoming[number], heard)
        flags |= heard
    for worker in workers:
        worker.settle()
    if ends_unless and not flags & ends_unless:
        return flags | STOP
    if flags & RAN:  # news that altered no value wakes no fragment, and that is no superstep
        workers[0].query.superstep += 1
        for observer in observers:
            observer.after_superstep(workers, flags)
    return flags
