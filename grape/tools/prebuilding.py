"""The machine code that is made with the package. setup.py runs `python -m grape.tools.prebuilding FOLDER`.

It is that of the engine and of the commonest algorithms. All built-ins would take minutes: `grape warm` has the rest.
"""

import functools
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.jobs.run import run_job
from grape.kernels import cache
from grape.mpi.communicator import Communicator
from grape.mpi.in_process import run_in_process
from grape.mpi.launcher import leave_job
from grape.request import RunRequest
from grape.tools.warming import warm_algorithm, warm_partitioner, warm_variables

ALGORITHMS = ("sssp", "bfs", "wcc", "pagerank", "dijkstra")  # the last has what a user's queue needs
MOST_PROCESSES = 4


def prebuild(folder: Path) -> None:
    """What the user's cache has already is taken from there, so only a machine's first build compiles."""
    with ProcessPoolExecutor(min(MOST_PROCESSES, os.cpu_count() or 1)) as pool:
        jobs = [warm_variables, *(functools.partial(_warm, name) for name in ALGORITHMS)]
        jobs.append(functools.partial(run_in_process, 2, functools.partial(warm_partitioner, "auto")))
        entries = {name: data for used in pool.map(_entries_used_by, jobs) for name, data in used.items()}
    if folder.exists():
        shutil.rmtree(folder)
    for name, data in entries.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _entries_used_by(job: Callable[[], object]) -> dict[Path, bytes]:
    with cache.recording() as entries:
        job()
    return entries


def _warm(algorithm: str) -> None:
    """Files on two ranks, and a graph in memory on one."""
    refusal = run_in_process(2, functools.partial(warm_algorithm, algorithm, repair=False))[0]
    if refusal:
        raise GrapeError(f"{algorithm} could not be compiled ahead: {refusal}")
    run_job(RunRequest.of(algorithm, "lesmis", {}), Timeline(Communicator()))


if __name__ == "__main__":
    leave_job()
    prebuild(Path(sys.argv[1]))
