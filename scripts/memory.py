#!/usr/bin/env python3
"""Measure how a run's memory falls with its ranks, on a road graph.

    scripts/in-venv python scripts/memory.py [--side 3000] [--ranks 2 16] [--job "wcc --partitioner labelprop"]

A figure is the largest rank's peak, less that of the same job on a tiny graph. "In all" counts every rank as the
largest, so it is an upper bound. The targets are set for the default size. The exit status is 1 if one is missed.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MOST_BYTES_AN_EDGE = 60  # in all, on the fewest ranks
LEAST_FALL = 5  # from 2 ranks to 16


def grape(folder: Path, *words: object) -> None:
    subprocess.run([sys.executable, "-m", "grape", *map(str, words)], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def stats_of(folder: Path, job: str, graph: str, ranks: int) -> dict[str, Any]:
    name, *flags = shlex.split(job)
    grape(folder, "run", name, graph, *flags, "--ranks", ranks, "--output", "out.parquet", "--stats", "stats.json")
    return dict(json.loads((folder / "stats.json").read_text()))


def above_idle(folder: Path, job: str, ranks: int) -> tuple[float, float]:
    """The largest rank's megabytes, and all ranks' bytes for each edge."""
    stats_of(folder, job, "tiny.e", ranks)  # the first run may compile
    idle, loaded = (stats_of(folder, job, graph, ranks) for graph in ("tiny.e", "roads.e"))
    megabytes = loaded["peak_rss_mb"] - idle["peak_rss_mb"]
    return megabytes, megabytes * 2**20 * ranks / loaded["edges"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", type=int, default=3000, help="of the lattice")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 16])
    parser.add_argument("--job", action="append", help="an algorithm with its flags; default: wcc")
    arguments, verdicts = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        grape(folder, "generate", "road:40", "--output", "tiny.e")
        grape(folder, "generate", f"road:{arguments.side}", "--output", "roads.e")
        for job in arguments.job or ["wcc"]:
            largest = {}
            for ranks in sorted(arguments.ranks):
                largest[ranks], bytes_an_edge = above_idle(folder, job, ranks)
                print(f"{job}, {ranks} ranks: {largest[ranks]:.0f} MB a rank, {bytes_an_edge:.0f} bytes an edge in all")
                if ranks == min(arguments.ranks):
                    verdicts.append((f"{job}: at most {MOST_BYTES_AN_EDGE} bytes", bytes_an_edge <= MOST_BYTES_AN_EDGE))
            if {2, 16} <= largest.keys():
                verdicts.append((f"{job}: under 1/{LEAST_FALL} on 16 ranks", largest[16] * LEAST_FALL < largest[2]))
    for target, is_met in verdicts:
        print(f"{target}: {'met' if is_met else 'missed'}")
    return 0 if all(is_met for _, is_met in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
