"""`grape warm`."""

import argparse
import time
from collections.abc import Callable

from grape.mpi.world import world
from grape.plugin import registry
from grape.tools.warming import warm_algorithm, warm_partitioner, warm_variables


def warm_command(arguments: argparse.Namespace) -> None:
    comm = world()
    names = arguments.algorithms or sorted(registry.names("algorithm"))
    work: list[tuple[str, Callable[..., str | None]]] = [(name, warm_algorithm) for name in names]
    if not arguments.algorithms:
        warm_variables()
        work += [(name, warm_partitioner) for name in sorted(registry.names("partitioner"))]
    for name, warm in work:
        began = time.perf_counter()
        refusal = warm(name, comm)
        if comm.rank == 0:
            outcome = f"skipped: {refusal}" if refusal else f"ready, {time.perf_counter() - began:.1f} s"
            print(f"{name:<20} {outcome}", flush=True)
