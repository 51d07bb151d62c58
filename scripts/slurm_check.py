"""Start Slurm on two test hosts, and run the recipes of docs/clusters.md there.

The daemons have their configuration, key and state in a temporary folder. They run inside the hosts, so they reach no
other network and end with them. A recipe is run as it is printed, but for its paths and its number of tasks.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
from on_hosts import Hosts, HostsUnavailable
from pyarrow import parquet

MANUAL = Path(__file__).resolve().parent.parent / "docs" / "clusters.md"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "mpirun.openmpi", "script")
MUNGE_FILES = ("socket", "pid-file", "seed-file", "log-file")
PATIENCE_SECONDS = 180
GRAPE = [sys.executable, "-m", "grape"]
GRAPH = "road:1000"  # on which pagerank takes long enough to be caught at work
FEWER_TASKS = ["--nodes=2", "--ntasks-per-node=2"]  # sbatch's own flags win over a script's
CONFIGURATION = """
ClusterName=check
SlurmctldHost=host1
AuthInfo=socket={local_disk}/munge.socket
StateSaveLocation={folder}/state
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
SlurmctldPidFile={local_disk}/slurmctld.pid
SlurmdSpoolDir={local_disk}
SlurmdPidFile={local_disk}/slurmd.pid
TmpFS={local_disk}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=host[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    """A controller on the first host and a node on each, with their files in the current folder."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts, folder = hosts, Path.cwd()
        Path("slurm.conf").write_text(CONFIGURATION.format(folder=folder, local_disk=hosts.local_disk))
        Path("cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # this one starts where none is mounted, as here
        # A shell's start-up files and history are not those of whoever runs this.
        os.environ.update(SLURM_CONF=str(folder / "slurm.conf"), HOME=str(folder))
        Path("munge.key").touch(0o600)
        Path("munge.key").write_bytes(os.urandom(128))
        munge_files = [f"--{name}={hosts.local_disk}/munge.{name}" for name in MUNGE_FILES]
        for host in hosts.names:  # --force accepts a key in a temporary folder
            self.succeed("munged", "--force", f"--key-file={folder}/munge.key", *munge_files, host=host)
        self.succeed("slurmctld")
        for host in hosts.names:
            self.succeed("slurmd", host=host)
        wait_until(lambda: self.run("sinfo", "--noheader", "--format=%D %t")[0] == "2 idle\n", "the nodes to start")

    def run(self, *command: str, host: str = "host1", typed: str = "") -> tuple[str, int]:
        """What a command prints, and its status."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = self._hosts.start_on(host, list(command), **pipes)
        return process.communicate(typed, PATIENCE_SECONDS)[0], process.returncode

    def succeed(self, *command: str, host: str = "host1") -> str:
        printed, status = self.run(*command, host=host)
        require(status == 0, f"{' '.join(command)} failed:\n{printed}")
        return printed

    def submit(self) -> str:
        """Gives the number of a job of the manual's script."""
        return self.succeed("sbatch", "--parsable", *FEWER_TASKS, "job.sh").strip()

    def output_at_end(self, job: str) -> str:
        wait_until(lambda: not self.run("squeue", "--noheader", "--jobs", job)[0], f"job {job} to end")
        return Path(f"slurm-{job}.out").read_text()


def recipe(first_line: str) -> str:
    """The manual's indented block that begins so."""
    block = re.search(rf"^    {re.escape(first_line)}.*\n(    .*\n)*", MANUAL.read_text(), re.M)
    assert block, f"the manual has no block that begins with {first_line}"
    return textwrap.dedent(block[0])


def write_batch_script() -> None:
    """Debian's Open MPI stands in for the site's, and needs no module."""
    script = recipe("#!/bin/bash").replace("module load", "# module load")
    script = script.replace("/opt/openmpi/lib/libmpi.so", "libmpi.so.40")
    Path("job.sh").write_text(script.replace("/shared/venv", sys.prefix).replace("/shared", str(Path.cwd())))


def batch_job(slurm: Slurm) -> None:
    printed = slurm.output_at_end(slurm.submit())
    require("on 4 ranks" in printed and "warning" not in printed, f"the batch job failed or warned:\n{printed}")
    require_right_answer()
    print("sbatch with srun --mpi=pmix gives the right answer on 2 nodes.")


def time_limit(slurm: Slurm) -> None:
    """The ranks are paused in a superstep, and the limit is moved close, so that the job need not be a long one."""
    shutil.rmtree("saved")
    job = slurm.submit()
    wait_until(lambda: len(evaluating_ranks()) == 4, "the ranks to evaluate")
    for rank in evaluating_ranks():
        os.kill(rank, signal.SIGSTOP)  # Slurm sends SIGCONT with its SIGTERM
    slurm.succeed("scontrol", "update", f"JobId={job}", "TimeLimit=2")
    printed = slurm.output_at_end(job)
    saved = re.search(r"saved after superstep (\d+)", printed)
    require(saved is not None and not Path("ranks.parquet").exists(), f"the job did not save and stop:\n{printed}")
    printed = slurm.output_at_end(slurm.submit())
    require(f"checkpoint after superstep {saved and saved[1]}\n" in printed, f"the job did not resume:\n{printed}")
    require_right_answer()
    print("A job saves before its time limit, and resumes to the right answer.")


def bundled_mpich(slurm: Slurm) -> None:
    words = [*FEWER_TASKS, *GRAPE, "run", "sssp"]
    printed = slurm.succeed("srun", "--mpi=pmi2", *words)
    require(printed.count("on 4 ranks") == 1, f"MPICH failed under srun:\n{printed}")
    for interface in ("none", "pmix"):
        printed, status = slurm.run("srun", f"--mpi={interface}", *words)
        require(status != 0 and printed.count("grape: error:") == 1, f"--mpi={interface} was not refused:\n{printed}")
    print("The bundled MPICH runs with --mpi=pmi2, and another --mpi is refused with one line.")


def shell(slurm: Slurm) -> None:
    """A site's default for --mpi decides which of MPI's variables the shell inherits."""
    srun, typed = recipe("$ srun -n 4 --pty").replace("$ ", "").split("\n", 1)
    for interface in ("none", "pmi2", "pmix"):
        at_terminal = ["script", "--quiet", "--command", f"SLURM_MPI_TYPE={interface} {srun}", "/dev/null"]
        printed, _ = slurm.run(*at_terminal, typed=f"{typed}exit\n")
        require(re.findall(r"sssp on (\d) rank", printed) == ["1", "4"], f"with MpiDefault={interface}:\n{printed}")
    print("At the prompt of srun --pty, a command works alone or with --ranks.")


def evaluating_ranks() -> list[int]:
    """The ids, as seen from here, of the processes that use our checkpoint folder and have begun to catch SIGTERM."""
    ranks = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_text(errors="replace").split("\0")
            if words[:3] == [f"{sys.prefix}/bin/python", "-m", "grape"] and str(Path("saved").resolve()) in words:
                caught = int((process / "status").read_text().split("SigCgt:")[1].split()[0], 16)
                if caught & 1 << (signal.SIGTERM - 1):
                    ranks.append(int(process.name))
    return ranks


def require_right_answer() -> None:
    found, expected = (parquet.read_table(name)[1].to_numpy() for name in ("ranks.parquet", "expected.parquet"))
    require(np.allclose(found, expected, rtol=1e-6, atol=0), "the answer differs from that of a run without Slurm")
    Path("ranks.parquet").unlink()


def wait_until(condition: Callable[[], bool], awaited: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            logs = [f"{path}:\n{path.read_text()[-2000:]}" for path in [*Path().glob("*.log"), *Path().glob("*.out")]]
            require(False, "\n".join([f"waited in vain for {awaited}", *logs]))
        time.sleep(0.05)


def require(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(f"check-slurm: {complaint}")


def main() -> None:
    os.environ["PATH"] += ":/usr/sbin"
    missing = [program for program in PROGRAMS if not shutil.which(program)]
    if not any(Path("/usr/lib").glob("*/pmix2/lib/libpmix.so")):
        missing.append("libpmix-dev")
    if missing:
        print(f"Slurm's checks are skipped, for lack of {', '.join(missing)}.")
        return
    try:
        with Hosts(1):
            pass
    except HostsUnavailable as error:
        print(f"Slurm's checks are skipped, since test hosts cannot be made here: {error}")
        return
    for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH"))]:  # those of a site's own Slurm
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="grape-slurm-") as folder, chdir(folder):
        for words in (f"generate {GRAPH} --output big.e", "run pagerank big.e --ranks 2 --output expected.parquet"):
            subprocess.run([*GRAPE, *words.split()], check=True, stdout=subprocess.DEVNULL)
        write_batch_script()
        with Hosts(2) as hosts:
            slurm = Slurm(hosts)
            for check in (batch_job, time_limit, bundled_mpich, shell):
                check(slurm)


if __name__ == "__main__":
    main()
