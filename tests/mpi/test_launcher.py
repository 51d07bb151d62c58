"""Each launcher's signs are understood, and no copy of a job runs alone by mistake."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import commands
import pytest

from grape.mpi.launcher import Launch, launch, mpirun

SLURM_STEP = {
    "SLURM_JOBID": "7",
    "SLURM_NODELIST": "absent[1-2]",
    "SLURM_NNODES": "2",
    "SLURM_TASKS_PER_NODE": "2(x2)",
    "SLURM_STEP_NUM_TASKS": "4",
    "SLURM_PROCID": "3",
}
SRUN_PTY = SLURM_STEP | {"SLURM_PROCID": "0", "SLURM_PTY_PORT": "4000", "SLURM_TASK_PID": str(os.getpgrp() + 1)}
ONE_BY_PMI = {"PMI_SIZE": "1", "PMI_RANK": "0"}
OPEN_MPI = shutil.which("mpirun.openmpi")
SIZE = "from grape.mpi.world import world; print(f'<{world().size}>')"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        (ONE_BY_PMI, None),
        ({"PMI_SIZE": "4", "PMI_RANK": "2"} | SLURM_STEP, Launch(2, 4)),
        ({"PMI_PORT": "host:1", "PMI_ID": "2"} | ONE_BY_PMI, Launch(2, None)),
        ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "2"} | ONE_BY_PMI, Launch(2, 4)),
        ({"OMPI_COMM_WORLD_SIZE": "1", "PMIX_RANK": "0"} | SLURM_STEP, None),
        ({"MPI_LOCALNRANKS": "1"} | ONE_BY_PMI | SLURM_STEP, None),
        (SLURM_STEP | ONE_BY_PMI, Launch(3, 4, offers_mpi=False)),
        (SLURM_STEP | {"PMIX_RANK": "3"}, Launch(3, 4)),
        ({"PMIX_RANK": "3"}, Launch(3, None)),
        (SRUN_PTY, None),
        (SRUN_PTY | {"PMIX_RANK": "0"}, None),
        (SRUN_PTY | {"PMI_SIZE": "4", "PMI_RANK": "0"}, None),
        (SRUN_PTY | {"PMI_SIZE": "2", "PMI_RANK": "1", "MPI_LOCALNRANKS": "2"}, Launch(1, 2)),
        (SRUN_PTY | {"PMIX_RANK": "0", "SLURM_TASK_PID": str(os.getpgrp())}, Launch(0, 4)),
    ],
)
def test_the_innermost_launcher_is_believed(variables, expected, monkeypatch):
    monkeypatch.setattr(os, "environ", variables)
    assert launch() == expected


@pytest.mark.parametrize("words", [["list"], ["new", "mine.py"], ["run", "--help"], ["info", "karate", "--ranks=1"]])
def test_a_task_of_a_slurm_step_works_alone_where_it_needs_no_other(words, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | SLURM_STEP)
    assert commands.grape(*words).strip()


def test_ranks_start_on_this_host_in_a_slurm_step_with_a_long_temporary_folder():
    scratch = Path("scratch" * 15).resolve()
    scratch.mkdir()
    call = "from grape.frontends.python.ranks import ranks_for; print(ranks_for(2).call(lambda comm, held: comm.size))"
    assert commands.python("-c", call, env=os.environ | SLURM_STEP | {"TMPDIR": str(scratch)}) == ("2\n", 0)


def test_mpirun_works_within_a_step_that_offers_pmix():
    printed, status = commands.python("-c", SIZE, ranks=2, env=os.environ | {"PMIX_NAMESPACE": "slurm.pmix.7.0"})
    assert status == 0 and printed.count("<2>") == 2


def test_under_mpirun_a_command_for_one_process_is_carried_out_once():
    assert commands.grape("new", "mine.py", ranks=2).count("Wrote") == 1


@pytest.mark.skipif(not Path(mpirun(2)[0]).with_name("mpiexec.hydra").exists(), reason="it is not MPICH's launcher")
def test_ranks_find_each_other_by_pmi_port_despite_an_inherited_size_of_one():
    command = [*mpirun(2), "-pmi-port", sys.executable, "-c", SIZE]
    printed = subprocess.check_output(command, env=os.environ | ONE_BY_PMI, text=True, timeout=120)
    assert printed.count("<2>") == 2


def test_a_library_that_cannot_be_loaded_is_explained():
    broken = {"MPI4PY_LIBMPI": str(Path("libmpi.so").resolve()), "PMI_SIZE": "2", "PMI_RANK": "0"}
    printed, status = commands.python("-m", "grape", "info", "karate", env=os.environ | broken)
    assert status == 1 and printed.count("\n") == 1 and "the MPI library cannot be loaded" in printed


@pytest.mark.skipif("MPI4PY_LIBMPI" in os.environ, reason="it is not the bundled MPICH")
def test_the_bundled_mpich_under_pmix_is_explained():
    step = SLURM_STEP | {"SLURM_PROCID": "0", "PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.7.0"}
    printed, status = commands.python("-m", "grape", "info", "karate", env=os.environ | step)
    assert status == 1 and printed.count("\n") == 1 and "--mpi=pmi2" in printed


def test_a_launcher_that_fails_is_quoted(monkeypatch):
    Path(commands.write("bin/mpirun", "#!/bin/sh\necho no slots >&2\nexit 3")).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    monkeypatch.setenv("MPI4PY_LIBMPI", "libmpi.so")
    assert "(status 3):\nno slots" in commands.refused("info", "karate", "--ranks", 2)


SLOW_TO_SAVE = """
import os, time, grape

class SlowToSave(grape.Algorithm):
    def peval(self, g):
        if g.number == 0:
            os.kill(int(open("supervisor").read()), 15)
        time.sleep(3)  # Open MPI's launcher kills its ranks two seconds after a SIGTERM
        g.again()

    def inceval(self, g, changed):
        g.again()
"""


@pytest.mark.skipif(OPEN_MPI is None, reason="Debian's openmpi-bin is not installed")
def test_open_mpi_is_chosen_over_the_bundled_mpich_oversubscribes_and_lets_sigterm_save():
    Path("bin").mkdir()
    Path("bin/mpirun").symlink_to(OPEN_MPI)
    environment = os.environ | {
        "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}",
        "MPI4PY_LIBMPI": "libmpi.so.40",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_orte_set_default_slots": "1",  # as on a machine with one core
    }
    script = "import os; print(os.getpid(), file=open('supervisor', 'w'), flush=True); import grape.__main__"
    words = ["run", commands.write("slow.py", SLOW_TO_SAVE), "karate", "--ranks", 2, "--checkpoint", "saved"]
    printed, status = commands.python("-c", script, *words, env=environment)
    assert status == 143 and "saved after superstep" in printed, printed
