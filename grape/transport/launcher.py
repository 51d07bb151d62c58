"""The launcher, such as mpirun: whether it started this process, and how to call it. Imports nothing heavy."""

import os
import shutil
import sys
from typing import NamedTuple

from grape.errors import GrapeError

MAX_RANKS = 1024  # that this program starts itself, on one machine
# What Hydra (MPICH, Intel MPI), Open MPI and srun set: the job's size, and this process's rank.
_VARIABLES = (
    ("PMI_SIZE", "PMI_RANK"),
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)


class Launch(NamedTuple):
    size: int
    rank: int


def launch() -> Launch:
    """This process's place in its job, as the launcher tells it: rank 0 of 1 without one."""
    for size, rank in _VARIABLES:
        if size in os.environ and rank in os.environ:
            return Launch(int(os.environ[size]), int(os.environ[rank]))
    return Launch(1, 0)


def mpirun(ranks: int) -> list[str]:
    """The launcher beside this Python comes first: it belongs to the MPI in the same environment."""
    places = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    found = shutil.which("mpirun", path=places)
    if found is None:
        raise GrapeError("no mpirun was found. Install the mpich package, or put your MPI's mpirun on the PATH")
    return [found, "-n", str(ranks)]
