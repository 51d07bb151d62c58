#!/usr/bin/env python3
"""Seconds and wire bytes of the six LDBC algorithms on test hosts: beside libgrape-lite, and plain beside coded.

    scripts/in-venv python scripts/hosts_benchmark.py [--graph kron:16] [--libgrape PATH/run_app]

Each host runs one rank with one thread. Every contender starts from fragments that it has saved, cut by hashing, and
each rank writes its own part of the answer. Seconds are the evaluation's, as the contender reports them, in its best
run. Bytes are all that crossed the links during that job, of which starting MPI takes some 0.04 MB. An answer that
differs from the first column's is marked.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from on_hosts import Hosts, HostsUnavailable

ALGORITHMS = ["bfs", "sssp", "wcc", "pagerank", "cdlp", "lcc"]
ITERATIONS = 10
JOB_SECONDS = 600
UNREACHED = 1e18  # libgrape-lite spells it as the largest integer or float
GRAPE = [sys.executable, "-m", "grape"]
EDGES, VERTICES, PARTS = Path("graph.e"), Path("graph.v"), Path("parts.csv")


class Measured(NamedTuple):
    seconds: float
    wire_bytes: int
    answer: NDArray[np.float64]  # in the order of the ids


Contender = Callable[[Hosts, str], Measured]


def run_job(hosts: Hosts, command: list[Any]) -> tuple[str, int]:
    """Gives what the job printed, and its bytes on the links."""
    before = hosts.bytes_sent()
    with hosts.start(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as job:
        try:
            printed = job.communicate(timeout=JOB_SECONDS)[0]
        finally:
            job.kill()
    if job.returncode:
        sys.exit(f"{command} failed:\n{printed}")
    return printed, hosts.bytes_sent() - before


def run_here(*words: Any) -> None:
    subprocess.run([*GRAPE, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def source() -> str:
    with EDGES.open() as edges:
        return edges.readline().split()[0]


def answer_in(paths: list[Path], **layout: Any) -> NDArray[np.float64]:
    rows = np.concatenate([np.loadtxt(path, ndmin=2, **layout) for path in paths])
    values = rows[rows[:, 0].argsort(), 1]
    return np.where(values > UNREACHED, np.inf, values)


def our_words(algorithm: str, fragments: int) -> list[Any]:
    words: list[Any] = ["run", algorithm, f"store-{fragments}", "--output", PARTS, "--parts", "--stats", "stats.json"]
    if algorithm in ("bfs", "sssp"):
        words += ["--source", source()]
    if algorithm in ("pagerank", "cdlp"):
        words += ["--iterations", ITERATIONS]
    return words


def ours(hosts: Hosts, algorithm: str, shuffle: str) -> Measured:
    shutil.rmtree(PARTS, ignore_errors=True)
    _, wire_bytes = run_job(hosts, [*GRAPE, *our_words(algorithm, len(hosts.names)), "--shuffle", shuffle])
    seconds = json.loads(Path("stats.json").read_text())["seconds"]["evaluate"]
    return Measured(seconds, wire_bytes, answer_in(list(PARTS.glob("*.csv")), delimiter=",", skiprows=1))


def libgrape(hosts: Hosts, algorithm: str, program: Path, tuned: bool) -> Measured:
    saved = Path(f"libgrape-{algorithm}-{tuned}")
    flags = {
        "application": algorithm,
        "efile": EDGES,
        "vfile": VERTICES,
        "out_prefix": saved,
        "serialization_prefix": saved,
        "partitioner_type": "hash",
        "sssp_source": source(),
        "bfs_source": source(),
        "pr_mr": ITERATIONS,
        "cdlp_mr": ITERATIONS,
        "app_concurrency": 1,
        "opt": str(tuned).lower(),
    }
    command = [program, *(f"--{name}={value}" for name, value in flags.items())]
    if not saved.exists():
        saved.mkdir()
        run_job(hosts, [*command, "--serialize"])
    printed, wire_bytes = run_job(hosts, [*command, "--deserialize"])
    seconds = float(re.findall(r"run algorithm: (\S+) sec", printed)[0])
    return Measured(seconds, wire_bytes, answer_in(list(saved.glob("result_frag_*"))))


def agree(algorithm: str, one: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    if algorithm == "wcc":  # the same components, whatever their labels
        return len(np.unique(np.column_stack([one, other]), axis=0)) == len(np.unique(one)) == len(np.unique(other))
    return bool(np.allclose(one, other, rtol=1e-4, atol=0))


def print_table(count: int, contenders: dict[str, Contender], arguments: argparse.Namespace) -> None:
    run_here("partition", EDGES, "--partitioner", "hash", "--fragments", count, "--output", f"store-{count}")
    for algorithm in arguments.algorithms:  # compile once, and not on each host
        shutil.rmtree(PARTS, ignore_errors=True)
        run_here(*our_words(algorithm, count), "--ranks", count)
    print(f"\n{arguments.graph} on {count} hosts with links of {arguments.rate}: evaluation, and bytes on the links\n")
    print(f"| Algorithm | {' | '.join(contenders)} |\n|{'---|' * (len(contenders) + 1)}")
    with Hosts(count, arguments.rate) as hosts:
        for algorithm in arguments.algorithms:
            best = {}
            for name, contender in contenders.items():
                runs = [contender(hosts, algorithm) for _ in range(arguments.repeat)]
                best[name] = min(runs, key=lambda run: run.seconds)
            first = next(iter(best.values()))
            cells = []
            for run in best.values():
                remark = "" if agree(algorithm, first.answer, run.answer) else ", **another answer**"
                cells.append(f"{1000 * run.seconds:,.1f} ms, {run.wire_bytes / 1e6:.2f} MB{remark}")
            print(f"| `{algorithm}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graph", default="kron:16", help="a dataset with weights; default: kron:16")
    parser.add_argument("--libgrape", type=Path, metavar="PATH", help="its run_app, built with the bundled MPICH")
    parser.add_argument("--hosts", type=int, default=2, metavar="N", help="beside libgrape-lite; default: 2")
    parser.add_argument("--coded-hosts", type=int, default=3, metavar="N", help="default: 3, the least; 0 for none")
    parser.add_argument("--rate", default="1gbit", help="default: 1gbit")
    parser.add_argument("--repeat", type=int, default=2, metavar="N", help="default: 2")
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    arguments = parser.parse_args()
    peers: dict[str, Contender] = {"Ours": partial(ours, shuffle="plain")}
    if arguments.libgrape:
        peers["libgrape-lite"] = partial(libgrape, program=arguments.libgrape.resolve(), tuned=False)
        peers["libgrape-lite `--opt`"] = partial(libgrape, program=arguments.libgrape.resolve(), tuned=True)
    shuffles: dict[str, Contender] = {"Plain": partial(ours, shuffle="plain"), "Coded": partial(ours, shuffle="coded")}
    with tempfile.TemporaryDirectory(prefix="grape-") as folder:
        os.chdir(folder)
        run_here("generate", arguments.graph, "--output", EDGES)
        print_table(arguments.hosts, peers, arguments)
        if arguments.coded_hosts:
            print_table(arguments.coded_hosts, shuffles, arguments)


if __name__ == "__main__":
    try:
        main()
    except HostsUnavailable as error:
        sys.exit(f"the test hosts cannot be made: {error}")
