#!/usr/bin/env python
"""What a batch of updates costs beside a fresh evaluation. Run it under mpirun -n 2, with nothing else running.

A batch removes random edges of the graph, and adds as many that were taken out before, with their weights. So the
graph keeps its size and its shape. With --far, the added edges join random vertices instead.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import grape
from grape.runtime.timeline import peak_megabytes
from grape.transport.mpi import world

ALGORITHMS = ("sssp", "bfs", "wcc", "triangles", "pagerank", "core")
QUIET_SUPERSTEPS = 2000


class Quiet(grape.Algorithm, bounded=True):
    """Supersteps in which no value changes."""

    value = grape.Variable(np.float64, 0, grape.MIN)

    def peval(self, g: grape.Fragment) -> None:
        self.inceval(g, self.value[:0].astype(np.int32))

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(changed)
        if g.superstep < QUIET_SUPERSTEPS:
            g.again()


class SomeEdges(grape.Algorithm):
    """A seeded sample of the edges."""

    share: float

    def peval(self, g: grape.Fragment) -> None:
        pass

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        picks = np.flatnonzero(np.random.default_rng(g.number).random(len(g.targets)) < self.share)
        sources = g.offsets.searchsorted(picks, "right") - 1
        weights = np.array([g.weights(u)[at - g.offsets[u]] for u, at in zip(sources, picks, strict=True)])
        ends = g.index[sources], g.index[g.targets[picks]]
        once = np.ones(len(picks), np.bool_) if g.directed else ends[0] < ends[1]
        return {"source": ends[0][once], "target": ends[1][once], "weight": weights[once]}


class Churn:
    """Edges that are in the graph, and as many that are held out."""

    def __init__(self, graph: grape.LoadedGraph, count: int, far: bool) -> None:
        rows = grape.run(SomeEdges, graph, share=min(1.0, 2.5 * count / graph.facts.edges)).to_numpy()
        edges = list(zip(*(rows[name].tolist() for name in ("source", "target", "weight")), strict=True))
        self._generator = np.random.default_rng(1)
        edges = [edges[at] for at in self._generator.permutation(len(edges))]
        self.source = edges[0][0]
        self._present, self._absent = edges[:count], edges[count : 2 * count]
        if far:
            ends = {(a[0], b[1]) if a[0] < b[1] else (b[1], a[0]) for a, b in zip(edges, edges[1:], strict=False)}
            self._absent = [(*pair, edge[2]) for pair, edge in zip(sorted(ends), self._absent, strict=False)]
        else:
            graph.update(remove=self._absent)

    def batches(self, size: int, count: int) -> Iterator[dict[str, Any]]:
        for number in range(count):
            removals = (size + number % 2) // 2
            remove, add = self._present[:removals], self._absent[: size - removals]
            self._present, self._absent = self._present[removals:] + add, self._absent[size - removals :] + remove
            yield {"add": add, "remove": remove}


def evaluation_seconds(algorithm: Any, graph: grape.LoadedGraph, **parameters: Any) -> float:
    return grape.run(algorithm, graph, gather=False, progress=False, **parameters).stats["seconds"]["evaluate"]


def measure(path: str, name: str, options: argparse.Namespace) -> Iterator[str]:
    with grape.load(path, **({} if name == "sssp" else {"unweighted": True})) as graph:
        churn = Churn(graph, max(options.sizes) * min(options.batches, 8) + 10_000, options.far)
        parameters = {"source": churn.source} if name in ("sssp", "bfs") else {}
        fresh = statistics.median(evaluation_seconds(name, graph, **parameters) for _ in range(3))
        quiet = evaluation_seconds(Quiet, graph) / QUIET_SUPERSTEPS
        began = time.perf_counter()
        standing = graph.watch(name, gather=False, progress=False, **parameters)
        yield f"{name}: fresh {1e3 * fresh:,.1f} ms, watch {time.perf_counter() - began:.2f} s"
        for size in options.sizes:
            memory = peak_megabytes()
            for batch in churn.batches(size, options.batches):
                graph.update(**batch)
            steps = standing.changes.stats["batches"][-options.batches :]
            seconds, tenth = [step["seconds"] for step in steps], max(len(steps) // 10, 1)
            median = statistics.median(seconds)
            yield (
                f"  {size:>9,} edges: {1e3 * median:9.2f} ms, {fresh / median:7.1f}x, {median / quiet:7.0f} quiet "
                f"supersteps; worst {1e3 * max(seconds):,.0f} ms; "
                f"{sum(step['incremental'] for step in steps)} repaired; "
                f"median supersteps {statistics.median(step['supersteps'] for step in steps):g}, "
                f"rows {statistics.median(step['changed'] for step in steps):,.0f}; last tenth over first "
                f"{statistics.median(seconds[-tenth:]) / statistics.median(seconds[:tenth]):.2f}, "
                f"peak memory {peak_megabytes() / memory:.2f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="a file or a dataset")
    parser.add_argument("--algorithms", nargs="+", default=ALGORITHMS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 100, 1000], help="edges in a batch")
    parser.add_argument("--batches", type=int, default=21, help="of each size")
    parser.add_argument("--far", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", grape.GrapeWarning)
    for name in options.algorithms:
        for line in measure(options.graph, name, options):
            if world().rank == 0:
                print(line, flush=True)


if __name__ == "__main__":
    main()
