"""Starting MPI. No other module imports mpi4py."""

import io
import os
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.mpi.launcher import Launch, launch
from grape.mpi.mpi_communicator import MpiCommunicator
from grape.mpi.supervised_links import watch_links

_REPORT_SECONDS = 2  # for the first rank to print an error, before another's exit makes the launcher end it


class _Place(NamedTuple):
    """Where a rank runs."""

    host: str
    machine: str  # containers have their own host names, and yet share their machine's cores
    cores: set[int]


@cache
def world() -> Communicator:
    """All the ranks of this job. MPI starts only if a launcher started several."""
    job = launch()
    if job is None:
        return Communicator()
    try:
        mpi = _start_mpi(job)
    except GrapeError:
        if job.rank > 0:
            time.sleep(_REPORT_SECONDS)
        raise
    everyone = mpi.COMM_WORLD
    if everyone.Get_size() == 1:
        return Communicator()
    _keep_lines_whole()
    here = _place()
    places = everyone.allgather(here)
    watch_links(everyone, [place.host for place in places], _ending_of_job(mpi))
    cores_here = [place.cores for place in places if place.machine == here.machine]
    crowded = everyone.allreduce(len(cores_here) > len(set().union(*cores_here)), mpi.LOR)
    return MpiCommunicator(everyone.Dup(), mpi, crowded)


def _start_mpi(job: Launch) -> Any:
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise GrapeError(
            f"the MPI library cannot be loaded ({'; '.join(str(error).splitlines())}). Set MPI4PY_LIBMPI to the path "
            "of your MPI's libmpi.so, or unset it and run: pip install mpich"
        ) from None

    # In the cases here MPICH would abort as it starts. In other mismatches, each process finds itself alone.
    vendor, build = MPI.get_vendor()[0], MPI.Get_library_version()
    if int(os.environ.get("OMPI_COMM_WORLD_SIZE", 1)) > 1 and vendor == "MPICH":
        raise _mismatch(job, vendor)
    if vendor == "MPICH" and {"PMI_RANK", "PMI_PORT"} & os.environ.keys():
        os.environ.pop("PMIX_NAMESPACE", None)  # of an srun further out. MPICH would not choose between the two
    if "PMIX_NAMESPACE" in os.environ and "--with-pm=hydra" in build and "pmix" not in build:
        raise GrapeError(
            "the launcher offers PMIx, which the MPICH in use lacks. Give srun --mpi=pmi2, or set MPI4PY_LIBMPI to the "
            "path of your cluster's libmpi.so"
        )
    if not MPI.Is_initialized():
        # The watch on the links aborts from its own thread. MPICH's locks add 0.15 µs to a superstep's calls.
        MPI.Init_thread(MPI.THREAD_MULTIPLE)
    least_size = job.size or max(job.rank + 1, int(os.environ.get("MPI_LOCALNRANKS", 1)))
    if MPI.COMM_WORLD.Get_size() < least_size:
        raise _mismatch(job, vendor)
    return MPI


def _ending_of_job(mpi: Any) -> Callable[[int], object]:
    """What any thread may call with a status. An exit is second best: MPICH's launcher then waits for a lost host."""
    return mpi.COMM_WORLD.Abort if mpi.Query_thread() == mpi.THREAD_MULTIPLE else os._exit


def _mismatch(job: Launch, vendor: str) -> GrapeError:
    if not job.offers_mpi:
        return GrapeError(
            f"srun started {job.size} tasks without MPI, or for another MPI than the library in use ({vendor}). Give "
            "srun the library's --mpi=pmix or --mpi=pmi2. To let this task work by itself instead, add --ranks"
        )
    return GrapeError(
        f"the launcher belongs to another MPI than the library in use ({vendor}), so its processes cannot reach each "
        "other. Use the library's own mpirun, or --ranks. To use the launcher's library instead, set MPI4PY_LIBMPI "
        "to the path of its libmpi.so"
    )


def _keep_lines_whole() -> None:
    """Under PYTHONUNBUFFERED, which containers often set, `print` writes word by word, and the ranks' words mix."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.write_through:
            stream.reconfigure(line_buffering=True, write_through=False)


def _place() -> _Place:
    host = os.uname().nodename
    if sys.platform != "linux":
        return _Place(host, host, set(range(os.cpu_count() or 1)))
    return _Place(host, Path("/proc/sys/kernel/random/boot_id").read_text(), os.sched_getaffinity(0))
