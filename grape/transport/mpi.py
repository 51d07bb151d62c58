"""Starting MPI. No other module imports mpi4py."""

import io
import os
import sys
import time
from functools import cache

from grape.errors import GrapeError
from grape.transport.communicator import Communicator
from grape.transport.launcher import launch
from grape.transport.mpi_communicator import MpiCommunicator

_REPORT_SECONDS = 2  # for the first rank to print an error, before another's exit makes the launcher end it


@cache
def world() -> Communicator:
    """All the ranks of this job. MPI starts only if a launcher started several."""
    return Communicator() if launch().size == 1 else _start_mpi()


def _start_mpi() -> MpiCommunicator:
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    from mpi4py import MPI

    # Under Open MPI's launcher, another library aborts as it starts. Under others, each process is alone.
    vendor = MPI.get_vendor()[0]
    foreign = "OMPI_COMM_WORLD_SIZE" in os.environ and vendor == "MPICH"
    if not (foreign or MPI.Is_initialized()):
        MPI.Init_thread(MPI.THREAD_FUNNELED)  # spares MPI its locks: only the main thread calls it
    if foreign or MPI.COMM_WORLD.Get_size() != launch().size:
        time.sleep(_REPORT_SECONDS * (launch().rank > 0))
        raise GrapeError(
            f"the launcher belongs to another MPI than the library in use ({vendor}), so its {launch().size} "
            "processes cannot reach each other. Use the library's own mpirun, or --ranks. To use the "
            "launcher's library instead, run: pip uninstall mpich"
        )
    _keep_lines_whole()
    hosts = MPI.COMM_WORLD.allgather((os.uname().nodename, _cores()))
    here = [cores for host, cores in hosts if host == os.uname().nodename]
    crowded = MPI.COMM_WORLD.allreduce(len(here) > len(set().union(*here)), MPI.LOR)
    return MpiCommunicator(MPI.COMM_WORLD.Dup(), MPI, crowded)


def _keep_lines_whole() -> None:
    """Under PYTHONUNBUFFERED, which containers often set, `print` writes word by word, and the ranks' words mix."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.write_through:
            stream.reconfigure(line_buffering=True, write_through=False)


def _cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
