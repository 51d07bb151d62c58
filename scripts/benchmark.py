#!/usr/bin/env python3
"""Time this engine and its peers in turn, check that their answers agree, and print ratios of the medians.

    scripts/in-venv python scripts/benchmark.py [--libgrape RUN_APP] [--gap FOLDER] [--graphs FOLDER]

SciPy, and NetworKit if it is installed, are always compared. Each peer counts with its best set-up, which in a
traversal may be one core. A ratio is our time over the peer's: below 1 is a win.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from peers import ALGORITHMS, Case, Contender, Gap, Libgrape, Measured, NetworKit, Ours, SciPy, column_of, execute
from pyarrow import csv

SCALING = ("pagerank", "cdlp", "lcc")  # these also run on one rank
LONGEST_REPEATED = 8  # seconds. A peer's run that takes longer varies little, and is made only once
FURTHER_RACES = ("analytics", "communities")  # each has a script peers_NAME.py


class Medians(NamedTuple):
    evaluate: float
    whole: float
    peak_mb: float

    @classmethod
    def of(cls, runs: list[Measured]) -> "Medians":
        return cls(*(statistics.median(getattr(run, name) or np.nan for run in runs) for name in cls._fields))


def made_cases(folder: Path, datasets: list[str], seed: int) -> Iterator[Case]:
    for dataset in datasets:
        path = folder / f"{dataset.replace(':', '')}.e"
        execute([sys.executable, "-m", "grape", "generate", dataset, "--seed", seed, "--output", path])
        degrees = np.bincount(column_of(path, 0))
        hubs = np.flatnonzero(degrees >= 64)
        source = int(hubs[0]) if len(hubs) else 0
        path.with_suffix(".source").write_text(f"{source}\n")
        yield Case(path, source)


def found_cases(folder: Path, names: list[str] | None) -> Iterator[Case]:
    for path in sorted(folder.glob("*.e")):
        if not names or path.stem in names:
            yield Case(path, int(path.with_suffix(".source").read_text()))


def shuffled(case: Case, folder: Path, seed: int) -> Case:
    """The same graph with its ids in random order, as real ids are."""
    path, new_id = folder / f"{case.path.stem}-shuffled-{seed}.e", np.zeros(case.ids[-1] + 1, np.int64)
    new_id[case.ids] = np.random.default_rng(seed).permutation(case.ids)
    edges = [new_id[column_of(case.path, 0)], new_id[column_of(case.path, 1)], column_of(case.path, 2, "float64")]
    plain = csv.WriteOptions(include_header=False, delimiter=" ")
    csv.write_csv(pa.table(edges, names=["source", "target", "weight"]), path, plain)
    csv.write_csv(pa.table({"id": case.ids}), path.with_suffix(".v"), plain)
    path.with_suffix(".source").write_text(f"{new_id[case.source]}\n")
    return Case(path, int(new_id[case.source]))


def named_by_first_vertex(labels: np.ndarray) -> np.ndarray:
    distinct = np.unique_all(labels)
    return distinct.indices[distinct.inverse_indices]


def check_agreement(algorithm: str, name: str, ours: Measured, theirs: Measured) -> None:
    if theirs.answer is None or ours.answer is None:
        return
    mine, other = ours.answer, theirs.answer
    if algorithm == "wcc":  # any names for the components will do
        mine, other = named_by_first_vertex(mine), named_by_first_vertex(other)
    tolerance = 1e-4 if algorithm in ("pagerank", "lcc") else 0
    if mine.shape != other.shape or not np.allclose(mine, other, rtol=tolerance, atol=0):
        sys.exit(f"{name} and we disagree on {algorithm}")


def race(case: Case, algorithm: str, ours: Ours, peers: list[Contender], repeats: int) -> dict[str, list[Measured]]:
    """In the first round a peer tries all its settings, and its best time counts. It goes on in the fastest."""
    reference = ours.run(case, algorithm)

    def checked_run(entrant: Contender) -> Measured:
        measured = entrant.run(case, algorithm)
        check_agreement(algorithm, entrant.name, reference, measured)
        return measured._replace(answer=None)

    entrants: list[Contender] = [ours]
    results = {ours.name: [reference._replace(answer=None)]}
    if ours.ranks > 1 and algorithm in SCALING:
        entrants.append(Ours(ours.scratch, 1))
        results[entrants[-1].name] = [checked_run(entrants[-1])]
    for peer in peers:
        variants = {variant.name: variant for variant in peer.variants(algorithm, ours.ranks)}
        trials = {name: checked_run(variant) for name, variant in variants.items()}
        for name in fastest(trials):
            results[name] = [trials[name]]
            if (trials[name].whole or trials[name].evaluate) <= LONGEST_REPEATED:
                entrants.append(variants[name])
    for _ in range(repeats - 1):
        for entrant in entrants:
            results[entrant.name].append(checked_run(entrant))
    return results


def fastest(trials: dict[str, Measured]) -> list[str]:
    """The set-up that evaluates fastest, and the fastest of those that go from file to answer."""
    if not trials:
        return []
    names = {min(trials, key=lambda name: trials[name].evaluate)}
    whole = {name: trial.whole for name, trial in trials.items() if trial.whole}
    if whole:
        names.add(min(whole, key=whole.__getitem__))
    return sorted(names)


def print_rows(graph: str, algorithm: str, medians: dict[str, Medians]) -> None:
    ours = next(iter(medians.values()))
    for name, theirs in medians.items():
        figures = f"{theirs.evaluate:8.3f} {ours.evaluate / theirs.evaluate:6.2f}"
        figures += f" {theirs.whole:8.2f} {ours.whole / theirs.whole:6.2f} {theirs.peak_mb:8.0f}"
        print(f"{graph:16} {algorithm:11} {name:44} {figures.replace('nan', '  -')}", flush=True)


def parsed_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", nargs="+", help="default: kron:20 road:1400; with --graphs, the names to take")
    parser.add_argument("--graphs", type=Path, help="a folder of NAME.e, NAME.v and NAME.source, in place of datasets")
    parser.add_argument("--algorithms", nargs="*", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--shuffled", action="store_true", help="shuffle each graph's ids first")
    parser.add_argument("--also", nargs="+", choices=FURTHER_RACES, default=[], help="then race these on the graphs")
    parser.add_argument("--libgrape", type=Path, help="libgrape-lite's run_app, built for this environment's MPI")
    parser.add_argument("--threads-only", action="store_true", help="try its tuned programs on threads, not ranks")
    parser.add_argument("--gap", type=Path, help="the folder of the GAP benchmark suite's programs")
    parser.add_argument("--converted", type=Path, help="a folder in which the peers keep these graphs for later runs")
    parser.add_argument("--no-networkit", action="store_true")
    parser.add_argument("--ranks", type=int, default=2, help="and the peers' threads")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="write the medians")
    return parser.parse_args()


def peers_of(arguments: argparse.Namespace, scratch: Path) -> list[Contender]:
    peers: list[Contender] = [SciPy()]
    converted = (arguments.converted or scratch).resolve()
    converted.mkdir(exist_ok=True)
    if not arguments.no_networkit:
        peers.append(NetworKit())
    if arguments.libgrape:
        peers.append(Libgrape(scratch, converted, arguments.libgrape.resolve(), arguments.threads_only))
    if arguments.gap:
        peers.append(Gap(converted, arguments.gap))
    return peers


def main() -> None:
    arguments, rows = parsed_arguments(), []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        ours, peers = Ours(scratch, arguments.ranks), peers_of(arguments, scratch)
        if arguments.graphs:
            cases = found_cases(arguments.graphs, arguments.datasets)
        else:
            cases = made_cases(scratch, arguments.datasets or ["kron:20", "road:1400"], arguments.seed)
        if arguments.shuffled:
            cases = (shuffled(case, scratch, arguments.seed) for case in cases)
        print(f"{'graph':16} {'algorithm':11} {'contender':44} evaluate  ratio    whole  ratio  peak MB")
        for case in cases:
            for peer in peers:
                if isinstance(peer, Gap) and "betweenness" in arguments.algorithms:
                    case.betweenness_sources = peer.betweenness_sources(case)
            for algorithm in arguments.algorithms:
                results = race(case, algorithm, ours, peers, arguments.repeats)
                medians = {name: Medians.of(runs) for name, runs in results.items()}
                print_rows(case.path.stem, algorithm, medians)
                rows += [[case.path.stem, algorithm, name, *figures] for name, figures in medians.items()]
                if arguments.json:
                    arguments.json.write_text(json.dumps(rows))
        for name in arguments.also:
            flags = [
                "--graphs",
                arguments.graphs or scratch,
                "--ranks",
                arguments.ranks,
                "--repeats",
                arguments.repeats,
            ]
            subprocess.run([sys.executable, Path(__file__).with_name(f"peers_{name}.py"), *map(str, flags)], check=True)


if __name__ == "__main__":
    main()
