"""Run jobs on test hosts, and compare their answers with NetworkX's. Then lose a host, and a link.

scripts/check-hosts [--hosts 4] [--ranks-per-host 2]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx as nx
from on_hosts import Hosts, HostsUnavailable

JOB_SECONDS = 150
LINK_TIMEOUT_SECONDS = 5
CUT_ENDS_JOB_SECONDS = LINK_TIMEOUT_SECONDS + 10  # with time for the launcher to end the other ranks
GRAPE = [sys.executable, "-m", "grape"]
GRAPH = ["graph.csv", "--partitioner", "hash"]
PLUGIN = '''
import os, time
import numpy as np
import grape


class Hops(grape.Algorithm):
    """Hops from the source. While the file `hold` exists, the first fragment does not finish superstep 3."""

    source: grape.Vertex
    hops = grape.Variable(np.float64, np.inf, merge=grape.MIN)

    def peval(self, g):
        self.hops[g.find(self.source)] = 0
        self.inceval(g, g.find(self.source))

    def inceval(self, g, changed):
        while g.superstep == 3 and g.number == 0 and os.path.exists("hold"):
            open("held", "w").close()
            time.sleep(0.1)
        queue = list(changed)
        for u in queue:
            for v in g.neighbors(u):
                if self.hops[u] + 1 < self.hops[v]:
                    self.hops[v] = self.hops[u] + 1
                    queue.append(v)
'''


class Checks:
    """Each check makes its own hosts. All work in the current folder."""

    def __init__(self, hosts: int, ranks_per_host: int) -> None:
        self._count, self._ranks_per_host = hosts, ranks_per_host
        graph, lengths = nx.connected_watts_strogatz_graph(3000, 6, 0.02, seed=1), random.Random(1)
        nx.set_edge_attributes(graph, {edge: lengths.randint(1, 99) for edge in graph.edges}, "weight")
        rows = [f"{u},{v},{weight}\n" for u, v, weight in graph.edges(data="weight")]
        Path("graph.csv").write_text("".join(["source,target,weight\n", *rows]))
        Path("hops.py").write_text(PLUGIN)
        self._distances = nx.single_source_dijkstra_path_length(graph, 0)
        self._hops = nx.single_source_shortest_path_length(graph, 0)
        self._checkpointed = ["hops.py", *GRAPH, "--fragments", hosts * ranks_per_host, "--checkpoint-every", 1]

    def compile_once(self) -> None:
        """Fills this machine's kernel cache, of which each host gets a copy."""
        for algorithm in ("sssp", "hops.py"):
            command = [*GRAPE, "run", algorithm, *GRAPH, "--output", "out.csv", "--ranks", "2"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def answers(self) -> None:
        with Hosts(self._count, "1gbit") as hosts:
            stats = self._run(hosts, ["sssp", *GRAPH], self._distances)
            # Only the share that is meant for ranks of the same host may bypass the links.
            require(hosts.bytes_sent() > stats["bytes_sent"] / 2, "the messages did not cross the links")
            require(stats["ranks"] == self._count * self._ranks_per_host, "the ranks did not form one job")
            print(f"sssp is right on {self._count} hosts, with {hosts.bytes_sent():,} bytes on their links.")
            self._run(hosts, ["hops.py", *GRAPH], self._hops)
            print("A user's plugin is right.")
            replicas = min(2, stats["ranks"] - 1)
            self._run(hosts, ["sssp", *GRAPH, "--shuffle", "coded", "--replicas", replicas], self._distances)
            print("A coded shuffle is right.")
            self._finish(self._start(hosts, ["partition", *GRAPH, "--output", "store"]))
            self._run(hosts, ["sssp", "store"], self._distances)
            print("A store is right.")

    def killed_host(self) -> None:
        flags = [*self._checkpointed, "--checkpoint", "after-kill"]
        with Hosts(self._count) as hosts:
            with self._held_job(hosts, flags) as job:
                hosts.kill(hosts.names[-1])
                self._fail_within(job, CUT_ENDS_JOB_SECONDS, "a killed host")
            stats = self._run(hosts, [*flags, "--resume"], self._hops, on=hosts.names[:-1])
        require(stats["resumed_from"] == 3, f"the job resumed from superstep {stats['resumed_from']}")
        print(f"A killed host ends the job, which resumes on the other {self._count - 1}.")

    def cut_link(self) -> None:
        with Hosts(self._count) as hosts, self._held_job(hosts, ["hops.py", *GRAPH]) as job:
            time.sleep(2 * LINK_TIMEOUT_SECONDS)
            require(job.poll() is None, "a long superstep ended the job")
            hosts.cut(hosts.names[-1])
            began = time.monotonic()
            printed = self._fail_within(job, CUT_ENDS_JOB_SECONDS, "a cut link")
            require("has had no answer from" in printed, f"nothing was said of the cut link:\n{printed}")
            print(f"A long superstep goes on, and a cut link ends the job after {time.monotonic() - began:.1f} s.")

    def _run(self, hosts: Hosts, words: list[Any], expected: dict[int, int], on: list[str] | None = None) -> Any:
        """Gives the run's statistics."""
        Path("out.csv").unlink(missing_ok=True)
        self._finish(self._start(hosts, ["run", *words, "--output", "out.csv", "--stats", "stats.json"], on))
        with open("out.csv", newline="") as file:
            found = {int(vertex): float(value) for vertex, value in list(csv.reader(file))[1:]}
        require(found == expected, f"the answer of {words} is wrong")
        return json.loads(Path("stats.json").read_text())

    @contextmanager
    def _held_job(self, hosts: Hosts, words: list[Any]) -> Iterator["subprocess.Popen[str]"]:
        """A job that stays in one superstep until the block ends."""
        Path("held").unlink(missing_ok=True)
        Path("hold").touch()
        job, deadline = self._start(hosts, ["run", *words]), time.monotonic() + JOB_SECONDS
        while not Path("held").exists():
            if job.poll() is not None or time.monotonic() > deadline:
                job.kill()
                sys.exit(f"check-hosts: the job did not reach superstep 3:\n{Path('printed').read_text()}")
            time.sleep(0.1)
        yield job
        Path("hold").unlink()

    def _start(self, hosts: Hosts, words: list[Any], on: list[str] | None = None) -> "subprocess.Popen[str]":
        with open("printed", "w") as printed:
            return hosts.start([*GRAPE, *words], self._ranks_per_host, on, stdout=printed, stderr=printed)

    def _finish(self, job: "subprocess.Popen[str]") -> None:
        printed = printed_within(job, JOB_SECONDS, "a job")
        require(job.returncode == 0 and "warning" not in printed, f"a job failed or warned:\n{printed}")

    def _fail_within(self, job: "subprocess.Popen[str]", seconds: int, cause: str) -> str:
        printed = printed_within(job, seconds, f"a job with {cause}")
        require(job.returncode != 0, f"a job with {cause} reported success:\n{printed}")
        return printed


def printed_within(job: "subprocess.Popen[str]", seconds: int, name: str) -> str:
    try:
        job.wait(seconds)
    except subprocess.TimeoutExpired:
        job.kill()
        sys.exit(f"check-hosts: {name} did not end within {seconds} seconds:\n{Path('printed').read_text()}")
    return Path("printed").read_text()


def require(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(f"check-hosts: {complaint}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--ranks-per-host", type=int, default=2)
    arguments = parser.parse_args()
    try:
        with Hosts(1, "1gbit"):
            pass
    except HostsUnavailable as error:
        print(f"Test hosts cannot be made here, so their checks are skipped: {error}")
        return
    os.environ["GRAPE_LINK_TIMEOUT"] = str(LINK_TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory(prefix="grape-") as folder:
        os.chdir(folder)
        checks = Checks(arguments.hosts, arguments.ranks_per_host)
        checks.compile_once()
        checks.answers()
        checks.killed_host()
        checks.cut_link()


if __name__ == "__main__":
    main()
