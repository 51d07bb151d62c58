"""What a quiet superstep costs one rank as the ranks grow in number, with every rank a thread of this process.

The graph is a road graph in bands, and one border value changes in each band in each superstep. The time is the
thread's own CPU time, without what it spends in the communicator's waiting, which MPI would do.
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import grape
from benchmarks.harness import Table
from grape.engine.computation import Computation, Observer
from grape.engine.observers.timeline import Timeline
from grape.jobs.run import run_job
from grape.mpi.in_process import InProcessCommunicator, run_in_process
from grape.request import RunRequest

SUPERSTEPS = 20


class Quiet(grape.Algorithm, weights="ignored"):
    _value = grape.Variable(np.int64, 0, grape.MAX)
    _count = grape.Aggregate(np.int64)

    def peval(self, g: grape.Fragment) -> None:
        g.again()

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        last = np.arange(g.inner, g.size)[-1:]
        self._value[last] = g.superstep
        self._count.add(1)
        g.report(last)
        g.again()
        if g.superstep > SUPERSTEPS:
            g.stop()


class Cost(NamedTuple):
    microseconds: float
    calls: Counter[str]


class Stopwatch(Observer):
    """Leaves out the first two supersteps, in which variables are made."""

    def __init__(self, comm: InProcessCommunicator) -> None:
        self._comm, self._waiting = comm, 0.0
        self.readings: list[Cost] = []
        for method in ("allreduce_bytes", "neighbor_alltoall"):
            setattr(comm, method, self._untimed(getattr(comm, method)))

    def after_superstep(self, computation: Computation, due: bool) -> None:
        if computation.query.superstep > 1:
            self.readings.append(Cost(1e6 * (time.thread_time() - self._waiting), self._comm.calls.copy()))

    def _untimed(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = method(*arguments)
            self._waiting += time.thread_time() - began
            return result

        return call


def quiet_superstep(ranks: int, side: int) -> Cost:
    """The median superstep of the median rank, and the calls of the busiest rank in its usual superstep."""

    def task(comm: InProcessCommunicator) -> Cost:
        stopwatch = Stopwatch(comm)
        run_job(RunRequest.of(Quiet, f"road:{side}"), Timeline(comm), [stopwatch])
        pairs = list(zip(stopwatch.readings, stopwatch.readings[1:], strict=False))
        calls = min((after.calls - before.calls for before, after in pairs), key=Counter.total)
        return Cost(statistics.median(after.microseconds - before.microseconds for before, after in pairs), calls)

    costs = run_in_process(ranks, task)
    busiest = max((cost.calls for cost in costs), key=Counter.total)
    return Cost(statistics.median(cost.microseconds for cost in costs), busiest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranks", type=int, nargs="+")
    counts, table = parser.parse_args().ranks, Table()
    side = max(counts) * 11 // 10  # a band is then more than a row, and has two neighbours
    grape.run(Quiet, "road:20", fragments=3)  # kernels are loaded before there are threads
    for count in counts:
        cost = quiet_superstep(count, side)
        table.add({"ranks": count, "microseconds": cost.microseconds, **cost.calls})
