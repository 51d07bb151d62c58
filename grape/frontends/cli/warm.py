"""`grape warm`."""

import argparse
import tempfile
import time
from pathlib import Path

from grape.mpi.world import world
from grape.plugin import registry
from grape.tools.warming import warm_algorithm, warm_partitioner, warm_repair, warm_variables, write_samples


def warm_command(arguments: argparse.Namespace) -> None:
    comm = world()
    work = [(name, warm_algorithm) for name in arguments.algorithms or sorted(registry.names("algorithm"))]
    if not arguments.algorithms:
        warm_variables()
        work += [(name, warm_partitioner) for name in sorted(registry.names("partitioner"))]
    with tempfile.TemporaryDirectory(prefix="grape-") as folder:  # each rank writes the same files on its own host
        samples = write_samples(Path(folder))
        for name, warm in work:
            began = time.perf_counter()
            refusal = warm(name, samples, comm)
            if warm is warm_algorithm and not refusal:
                warm_repair(name, samples, comm)
            if comm.rank == 0:
                outcome = f"skipped: {refusal}" if refusal else f"ready, {time.perf_counter() - began:.1f} s"
                print(f"{name:<20} {outcome}", flush=True)
