#!/usr/bin/env python3
"""Time this engine and its peers in turn, check that their answers agree, and print ratios of the medians.

    scripts/in-venv python scripts/benchmark.py [--libgrape RUN_APP] [--gap FOLDER] [--graphs FOLDER]

SciPy, and NetworKit if it is installed, are always compared. A ratio is our time over the peer's: below 1 is a win.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from peers import ALGORITHMS, Case, Contender, Gap, Libgrape, Measured, NetworKit, Ours, SciPy, column_of, execute

SCALING = ("pagerank", "cdlp", "lcc")  # these also run on one rank


def made_cases(folder: Path, datasets: list[str], seed: int) -> Iterator[Case]:
    for dataset in datasets:
        path = folder / f"{dataset.replace(':', '')}.e"
        execute([sys.executable, "-m", "grape", "generate", dataset, "--seed", seed, "--output", path])
        degrees = np.bincount(column_of(path, 0))
        hubs = np.flatnonzero(degrees >= 64)
        yield Case(path, int(hubs[0]) if len(hubs) else 0)


def found_cases(folder: Path, names: list[str] | None) -> Iterator[Case]:
    for path in sorted(folder.glob("*.e")):
        if not names or path.stem in names:
            yield Case(path, int(path.with_suffix(".source").read_text()))


def check_agreement(algorithm: str, name: str, ours: Measured, theirs: Measured) -> None:
    if theirs.answer is None or ours.answer is None:
        return
    mine, other = ours.answer, theirs.answer
    if algorithm == "wcc":  # any names will do, so name each component by its first vertex
        pairs = (np.unique(labels, return_index=True, return_inverse=True) for labels in (mine, other))
        mine, other = (first[inverse] for _, first, inverse in pairs)
    if mine.shape != other.shape or not np.allclose(
        mine, other, rtol=1e-4 if algorithm in ("pagerank", "lcc") else 0, atol=0
    ):
        sys.exit(f"{name} and we disagree on {algorithm}")


def race(case: Case, algorithm: str, ours: Ours, peers: list[Contender], repeats: int) -> dict[str, list[Measured]]:
    """In the first round a peer tries all its settings, and its best time counts. It goes on in the fastest."""
    reference = ours.run(case, algorithm)  # which also warms the caches
    entrants: list[Contender] = [ours, *[Ours(ours.scratch, 1)] * (ours.ranks > 1 and algorithm in SCALING)]
    results = {entrant.name: [entrant.run(case, algorithm)._replace(answer=None)] for entrant in entrants}
    for peer in peers:
        trials = [(variant, variant.run(case, algorithm)) for variant in peer.variants(algorithm, ours.ranks)]
        for variant, measured in trials:
            check_agreement(algorithm, variant.name, reference, measured)
        fastest = [min(trials, key=lambda trial: trial[1].evaluate)] if trials else []
        if trials and algorithm == "sssp" and trials[0][1].whole:
            fastest.append(min(trials, key=lambda trial: trial[1].whole or 0))
        for variant, measured in fastest:
            if variant.name not in results:
                entrants.append(variant)
                results[variant.name] = [measured._replace(answer=None)]
    for _ in range(repeats - 1):
        for entrant in entrants:
            measured = entrant.run(case, algorithm)
            check_agreement(algorithm, entrant.name, reference, measured)
            results[entrant.name].append(measured._replace(answer=None))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", nargs="+", help="default: kron:20 road:1400; with --graphs, the names to take")
    parser.add_argument("--graphs", type=Path, help="a folder of NAME.e, NAME.v and NAME.source, in place of datasets")
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--libgrape", type=Path, help="libgrape-lite's run_app, built for this environment's MPI")
    parser.add_argument("--threads-only", action="store_true", help="try its tuned programs on threads, not ranks")
    parser.add_argument("--gap", type=Path, help="the folder of the GAP benchmark suite's programs")
    parser.add_argument("--no-networkit", action="store_true")
    parser.add_argument("--ranks", type=int, default=2, help="and the peers' threads")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="write the medians")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peers: list[Contender] = [SciPy(), *[NetworKit()] * (not arguments.no_networkit)]
        peers += [Libgrape(scratch, arguments.libgrape, arguments.threads_only)] if arguments.libgrape else []
        peers += [Gap(scratch, arguments.gap)] if arguments.gap else []
        if arguments.graphs:
            cases = found_cases(arguments.graphs, arguments.datasets)
        else:
            cases = made_cases(scratch, arguments.datasets or ["kron:20", "road:1400"], arguments.seed)
        print(f"{'graph':9} {'algorithm':10} {'contender':38} evaluate  ratio    whole  ratio  peak MB")
        for case in cases:
            for algorithm in arguments.algorithms:
                results = race(case, algorithm, Ours(scratch, arguments.ranks), peers, arguments.repeats)
                medians = {
                    name: [statistics.median(run[field] or np.nan for run in runs) for field in range(3)]  # type: ignore[type-var]
                    for name, runs in results.items()
                }
                our_evaluate, our_whole, _ = next(iter(medians.values()))
                for name, (evaluate, whole, peak) in medians.items():
                    figures = f"{evaluate:8.3f} {our_evaluate / evaluate:6.2f}"
                    figures += f" {whole:8.2f} {our_whole / whole:6.2f} {peak:8.0f}"
                    print(f"{case.path.stem:9} {algorithm:10} {name:38} {figures.replace('nan', '  -')}", flush=True)
                    rows.append([case.path.stem, algorithm, name, evaluate, whole, peak])
    if arguments.json:
        arguments.json.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
