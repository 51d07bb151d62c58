"""Microseconds of a superstep under `hash`: the mean, the median of the quiet ones, and what MPI takes of one.

On a path every superstep is quiet. `seq 0 9999 | awk '{print $1, $1 + 1}' >path.txt` writes one.
"""

import json
import math
import statistics
import sys
from argparse import Namespace
from collections.abc import Iterator

from benchmarks import cases
from benchmarks.engine import Job, from_file
from benchmarks.graphs import Graph
from benchmarks.harness import Row, Run, execute, median, race
from grape.mpi.launcher import mpirun

QUIET = 20  # changed values, at the most
# The calls of a superstep in which two ranks tell each other one value.
MPI_CALLS = """
import time, numpy as np
from mpi4py import MPI
comm, status, flags = MPI.COMM_WORLD, MPI.Status(), np.zeros(96, np.uint8)
message, room, other = np.zeros(40, np.uint8), np.zeros(40, np.uint8), 1 - comm.rank
comm.Barrier()
began = time.perf_counter()
for _ in range(20_000):
    sending = comm.Isend(message, other)
    comm.Probe(other, status=status)
    comm.Irecv(room, other).Wait()
    sending.Wait()
    comm.Iallreduce(MPI.IN_PLACE, flags, MPI.BOR).Wait()
if comm.rank == 0:
    print((time.perf_counter() - began) / 20_000)
"""


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    def mpi_calls() -> Run:
        return Run(float(execute([*mpirun(2), sys.executable, "-c", MPI_CALLS], graph.folder)[0].split()[0]))

    runs = race(
        {"ours": from_file(job, graph, arguments.ranks, partitioner="hash"), "MPI": mpi_calls}, arguments.repeats
    )
    supersteps = from_file(job, graph, arguments.ranks, partitioner="hash", profile="profile.json")().stats[
        "supersteps"
    ]
    events = json.loads((graph.folder / "profile.json").read_text())["traceEvents"]
    quiet = [
        step["dur"] for step in events if step["name"].startswith("superstep") and step["args"]["changed"] <= QUIET
    ]
    yield {
        "supersteps": supersteps,
        "mean": 1e6 * median(runs["ours"]) / supersteps,
        "quiet, under --profile": statistics.median(quiet or [math.nan]),
        "MPI, on 2 ranks": 1e6 * median(runs["MPI"]),
    }


if __name__ == "__main__":
    cases.report(measure, cases.parser_for(__doc__, ["sssp"]).parse_args())
