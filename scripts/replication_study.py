#!/usr/bin/env python3
"""Generate skewed and uniform streams of queries on a graph, run them, and replay their traces under each strategy.

    scripts/in-venv python scripts/replication_study.py GRAPH [--hops 2] [--blocks 4 16 64]

Each stream has 8 windows of 2,000 queries, served 50 at a time on 4 ranks with the hash partitioner.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from peers import execute
from pyarrow import csv

import grape

WINDOWS, QUERIES = 8, 2000
ZIPF = 1.2  # the n-th most popular source is asked for in proportion to 1 / n^ZIPF, in every window


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph")
    parser.add_argument("--hops", type=int, default=2)
    parser.add_argument("--blocks", type=int, nargs="+", default=[4])
    arguments, random = parser.parse_args(), np.random.default_rng(1)
    ids = random.permutation(list(grape.run("wcc", arguments.graph).to_dict()))
    command = [sys.executable, "-m", "grape"]
    with tempfile.TemporaryDirectory() as folder:
        queries, trace, costs = (Path(folder, name) for name in ("queries.csv", "trace.csv", "costs.json"))
        for workload, exponent in (("skewed", ZIPF), ("uniform", 0.0)):
            chances = np.arange(1, len(ids) + 1) ** -exponent
            sources = random.choice(ids, WINDOWS * QUERIES, p=chances / chances.sum())
            windows = np.arange(len(sources)) // QUERIES
            csv.write_csv(
                pa.table({"source": sources, "hops": [arguments.hops] * len(sources), "window": windows}), queries
            )
            for block in arguments.blocks:
                flags = ["--ranks", 4, "--partitioner", "hash", "--batch", 50, "--block", block, "--trace", trace]
                execute([*command, "query", arguments.graph, queries, *flags])
                execute([*command, "replicate", trace, "--json", costs])
                cost = json.loads(costs.read_text())
                savings = (
                    f"{name} {1 - spent / min(cost['never'], cost['always']):.0%}" for name, spent in cost.items()
                )
                print(f"{workload}, block {block}, ski-rental {cost['ski-rental']:,.0f} bytes: {', '.join(savings)}")


if __name__ == "__main__":
    main()
