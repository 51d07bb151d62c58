#!/usr/bin/env python3
"""Time this engine and another install of it in turn, and print the ratios of the medians.

    scripts/in-venv python scripts/against_commit.py OTHER/bin/python --graphs FOLDER

FOLDER is as for benchmark.py --graphs. Each side keeps the graph loaded on its own ranks, which sleep while the other's
work. A ratio is our time over the other's: below 1 we are faster.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

# Reads [algorithm, parameters] lines, and answers each with the evaluation's seconds.
SERVER = """
import json, sys, grape
with grape.load(sys.argv[1], ranks=int(sys.argv[2])) as graph:
    for line in sys.stdin:
        algorithm, parameters = json.loads(line)
        print(grape.run(algorithm, graph, **parameters).stats["seconds"]["evaluate"], flush=True)
"""


def evaluation(server: "subprocess.Popen[str]", algorithm: str, parameters: dict[str, Any]) -> float:
    assert server.stdin and server.stdout
    print(json.dumps([algorithm, parameters]), file=server.stdin, flush=True)
    return float(server.stdout.readline())


def file_to_answer(python: str, graph: Path, source: int, ranks: int, folder: str) -> float:
    words = ["-m", "grape", "run", "sssp", graph, "--source", source, "--ranks", ranks, "--output", "answer.txt"]
    began = time.perf_counter()
    subprocess.run([python, *map(str, words)], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def race(title: str, contenders: list[Callable[[], float]], repeats: int) -> None:
    """The first round only warms the caches."""
    rounds = [[contender() for contender in contenders] for _ in range(repeats + 1)][1:]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{title:24} {ours:8.3f} s {theirs:8.3f} s {ours / theirs:6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="the other install's")
    parser.add_argument("--graphs", type=Path, required=True)
    parser.add_argument("--datasets", nargs="+", help="the names to take; default: all")
    parser.add_argument("--algorithms", nargs="+", default=["sssp", "bfs", "wcc", "pagerank", "cdlp", "lcc"])
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    pythons = [sys.executable, arguments.python]
    for graph in sorted(arguments.graphs.resolve().glob("*.e")):
        if arguments.datasets and graph.stem not in arguments.datasets:
            continue
        source = int(graph.with_suffix(".source").read_text())
        parameters = {"sssp": {"source": source}, "bfs": {"source": source}, "pagerank": {"iterations": 10}}
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            runs = [partial(file_to_answer, python, graph, source, arguments.ranks, folder) for python in pythons]
            race(f"{graph.stem} file to answer", list(runs), min(arguments.repeats, 3))
            start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder)
            servers = [start([python, "-c", SERVER, graph, str(arguments.ranks)]) for python in pythons]
            for server in servers:
                stack.enter_context(server)
            for name in arguments.algorithms:
                runs = [partial(evaluation, server, name, parameters.get(name, {})) for server in servers]
                race(f"{graph.stem} {name}", list(runs), arguments.repeats)


if __name__ == "__main__":
    main()
