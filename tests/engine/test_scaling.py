"""What a rank does as the ranks grow in number, in counts. benchmarks/many_ranks.py takes the times."""

import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import grape
from grape.engine.computation import Observer
from grape.engine.observers.timeline import Timeline
from grape.jobs.run import run_job
from grape.mpi.in_process import run_in_process
from grape.request import RunRequest


class Quiet(grape.Algorithm, weights="ignored"):
    _value = grape.Variable(np.int64, 0, grape.MAX)
    _count = grape.Aggregate(np.int64)

    def peval(self, g):
        g.again()

    def inceval(self, g, changed):
        self._value[g.inner :] = g.superstep
        self._count.add(1)
        g.again()
        if g.superstep == 8:
            g.stop()


class Tally(Observer):
    """The communicator's calls, and the lines of the runtime and the shuffles that have run, after each superstep."""

    def __init__(self):
        self.readings, self._lines = [], 0

    def after_superstep(self, computation, due):
        self.readings.append(computation.comm.calls + Counter(lines=self._lines))
        sys.settrace(self._trace if not computation.status.stop else None)

    def _trace(self, frame, event, argument):
        self._lines += event == "line"
        return (
            self._trace
            if frame.f_globals.get("__name__", "").startswith(("grape.engine", "grape.engine.shuffles"))
            else None
        )


def usual_superstep(ranks):
    def task(comm):
        tally = Tally()
        run_job(RunRequest.of(Quiet, "road:140", partitioner="range"), Timeline(comm), [tally])
        # The least, since the progress line adds a reduction now and then.
        return min((after - before for before, after in pairwise(tally.readings[2:])), key=Counter.total)

    return run_in_process(ranks, task)[ranks // 2]


def test_a_superstep_on_a_road_graph_is_the_same_work_on_8_ranks_and_on_128():
    few = usual_superstep(8)
    many = usual_superstep(128)
    assert few.pop("lines") == many.pop("lines") > 0
    assert few == many == {"message": 4, "allreduce": 1}  # two neighbours, each told twice


@pytest.mark.parametrize("ranks", [3, 12])
def test_a_whole_small_run_takes_few_collectives_on_any_number_of_ranks(ranks):
    def task(comm):
        report = run_job(RunRequest.of("dijkstra", "road:10"), Timeline(comm))
        return comm.calls - Counter(allreduce=report.stats["supersteps"], message=comm.calls["message"])

    outside_supersteps = run_in_process(ranks, task)[0]
    assert outside_supersteps["alltoall"] <= 14 and outside_supersteps.total() <= 54
