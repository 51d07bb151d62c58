"""The launcher, such as mpirun: whether it started this process, and how to call it. Imports nothing heavy."""

import os
import shutil
import sys
from typing import NamedTuple

from grape.errors import GrapeError

MAX_RANKS = 1024  # that this program starts itself, on one machine
# By how their names begin. SLURM_JOBID is the old spelling, by which Open MPI would spread over the job's hosts.
_JOB_VARIABLES = ("OMPI_COMM_WORLD_", "PMI_", "PMIX_RANK", "MPI_LOCAL", "SLURM_STEP_NUM_TASKS", "SLURM_JOBID")


class Launch(NamedTuple):
    """This process's place in a job of several, as the launcher tells it."""

    rank: int
    size: int | None  # None if the launcher tells only the MPI library
    offers_mpi: bool = True  # False in a Slurm step that shows no sign of MPI, where each task may have its own work


def launch() -> Launch | None:
    """None if this process was started alone.

    A process also inherits the variables of the launchers further out, as when mpirun is typed in a Slurm step.
    An MPI launcher is therefore believed before Slurm, and a size of one counts last.
    """
    env = os.environ
    if int(env.get("OMPI_COMM_WORLD_SIZE", 1)) > 1:  # Open MPI
        return Launch(int(env.get("OMPI_COMM_WORLD_RANK", 0)), int(env["OMPI_COMM_WORLD_SIZE"]))
    if "PMI_PORT" in env and "PMI_ID" in env:  # Hydra (MPICH, Intel MPI) with -pmi-port
        return Launch(int(env["PMI_ID"]), None)
    if _is_typed_at_srun_s_prompt() and "MPI_LOCALNRANKS" not in env:  # which Hydra sets, and srun does not
        return None
    if int(env.get("PMI_SIZE", 1)) > 1 and "PMI_RANK" in env:  # Hydra, or srun --mpi=pmi2
        return Launch(int(env["PMI_RANK"]), int(env["PMI_SIZE"]))
    if "OMPI_COMM_WORLD_SIZE" in env or "MPI_LOCALNRANKS" in env:  # mpirun -n 1
        return None
    if "SLURM_STEP_NUM_TASKS" in env and "SLURM_PROCID" in env:
        tasks = int(env["SLURM_STEP_NUM_TASKS"])
        return Launch(int(env["SLURM_PROCID"]), tasks, offers_mpi="PMIX_RANK" in env) if tasks > 1 else None
    if "PMIX_RANK" in env:  # prun, jsrun
        return Launch(int(env["PMIX_RANK"]), None)
    return None


def _is_typed_at_srun_s_prompt() -> bool:
    """After `srun -n 4 --pty bash`, the shell is the first task, and the other three have ended for lack of input.

    Only an interactive shell gives its commands process groups of their own. A task, or its script, keeps the task's.
    """
    env = os.environ
    is_first_task = env.get("SLURM_PROCID") == "0"
    return "SLURM_PTY_PORT" in env and is_first_task and env.get("SLURM_TASK_PID") != str(os.getpgrp())


def is_first_rank() -> bool:
    """Whether this process is the one that speaks for its job."""
    job = launch()
    return job is None or job.rank == 0


def in_mpi_job() -> bool:
    """Whether an MPI launcher has started this process among others, so that it cannot start ranks of its own."""
    job = launch()
    return job is not None and job.offers_mpi


def job_variables() -> list[str]:
    """The environment variables that make this process part of a launcher's job."""
    return [name for name in os.environ if name.startswith(_JOB_VARIABLES)]


def leave_job() -> None:
    """From now on this process works alone, whoever started it. MPI must not have started yet."""
    for name in job_variables():
        del os.environ[name]


def mpirun(ranks: int) -> list[str]:
    """The start of a command that runs a program on this many ranks.

    The launcher must belong to the library that mpi4py loads. That is the one in Python's own environment, unless
    MPI4PY_LIBMPI names another.
    """
    beside_python = os.path.dirname(sys.executable)
    folders = [folder for folder in os.get_exec_path() if folder != beside_python]
    folders.insert(len(folders) if "MPI4PY_LIBMPI" in os.environ else 0, beside_python)
    found = shutil.which("mpirun", path=os.pathsep.join(folders))
    if found is None:
        raise GrapeError("no mpirun was found. Install the mpich package, or put your MPI's mpirun on the PATH")
    return [found, "-n", str(ranks)]
