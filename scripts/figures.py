#!/usr/bin/env python3
"""Measure the figures in docs/ that are no race against a peer. Run it on an otherwise idle machine.

    scripts/in-venv python scripts/figures.py FOLDER [TOPIC ...]

FOLDER has kron.e and road.e, with their .v and .source files, as for benchmark.py --graphs, and the roads of
Delaware from the 9th DIMACS challenge as DE.gr.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa
import scipy.sparse
from peers import column_of, execute
from pyarrow import compute, csv
from scipy.sparse import csgraph

import grape
from grape.shuffles.codec import Round
from grape.transport.launcher import mpirun

GRAPE = (sys.executable, "-m", "grape")
BASELINE = "import numba, numpy\nfrom mpi4py import MPI\nnumba.njit(cache=True)(lambda a: a.sum())(numpy.ones(3))\n"
# What MPI itself takes for a superstep in which one of two ranks tells the other one value.
MPI_CALLS = """
import time, numpy as np
from mpi4py import MPI
comm, status, flags = MPI.COMM_WORLD, MPI.Status(), np.zeros(96, np.uint8)
message, room, other = np.zeros(40, np.uint8), np.zeros(40, np.uint8), 1 - comm.rank
comm.Barrier()
began = time.perf_counter()
for _ in range(20_000):
    sending = comm.Isend(message, other)
    comm.Probe(other, status=status)
    comm.Irecv(room, other).Wait()
    sending.Wait()
    comm.Iallreduce(MPI.IN_PLACE, flags, MPI.BOR).Wait()
if comm.rank == 0:
    print((time.perf_counter() - began) / 20_000)
"""


class Figures:
    def __init__(self, graphs: Path, scratch: Path) -> None:
        self._kron, self._road, self._scratch = graphs / "kron.e", graphs / "road.e", scratch
        self._delaware = graphs / "DE.gr"
        self._source = ["--source", (graphs / "kron.source").read_text().strip()]

    def startup(self) -> None:
        baseline, plugin = self._scratch / "baseline.py", self._scratch / "mine.py"
        baseline.write_text(BASELINE)
        execute([*GRAPE, "new", plugin])
        floor = statistics.median(execute([sys.executable, baseline])[1] for _ in range(5))
        print(f"the floor: {floor:.2f} s")
        commands: dict[str, list[Any]] = {
            "run sssp": [*GRAPE, "run", "sssp"],
            "run sssp on 8 ranks": [*mpirun(8), *GRAPE, "run", "sssp"],
            "run sssp on kron": [*mpirun(2), *GRAPE, "run", "sssp", self._kron, *self._source],
            "check of a new plugin": [*GRAPE, "check", plugin],
        }
        for number, (name, command) in enumerate(commands.items()):
            cache = str(self._scratch / f"cache-{number}")
            cold, *warm = (execute(command, GRAPE_CACHE_DIR=cache)[1] for _ in range(3))
            later = statistics.median(warm)
            print(f"{name}: empty cache {cold:.2f} s ({cold / floor:.1f} floors, {cold / later:.2f} times warm)")
        edited = []
        for number in range(4):
            plugin.write_text(plugin.read_text().replace("    queue = ", f"    _ = {number}\n    queue = "))
            edited.append(execute([*GRAPE, "run", plugin], GRAPE_CACHE_DIR=cache)[1])
        seconds = statistics.median(edited[1:])
        print(f"a run after an edit to the plugin's kernel: {seconds:.2f} s ({seconds / floor:.1f} floors)")

    def delaware(self) -> None:
        """`sssp` on a small graph, as a first run and on a graph that stays loaded."""
        arcs = np.loadtxt(self._delaware, np.int64, comments=("c", "p"), usecols=(1, 2, 3))
        arcs = arcs[np.argsort(arcs[:, 2], kind="stable")]
        arcs = arcs[np.unique(arcs[:, :2], axis=0, return_index=True)[1]]  # SciPy would add up repeats
        matrix = scipy.sparse.csr_array((arcs[:, 2].astype(float), (arcs[:, 0], arcs[:, 1])))
        theirs = _timed(lambda: csgraph.dijkstra(matrix, indices=1), 15)
        print(f"sssp on Delaware: SciPy {1e3 * theirs:.1f} ms")
        for ranks in (1, 2):
            first = self._stats(ranks, "run", "sssp", self._delaware, "--source", 1)["seconds"]["evaluate"]
            with grape.load(self._delaware, ranks=ranks) as graph:
                later = statistics.median(
                    grape.run("sssp", graph, source=1).stats["seconds"]["evaluate"] for _ in range(15)
                )
            for name, seconds in (("a first run", first), ("later runs", later)):
                print(f"  {ranks} rank(s), {name}: {1e3 * seconds:.1f} ms, {seconds / theirs:.2f} of SciPy's")

    def supersteps(self) -> None:
        profile = self._scratch / "profile.json"
        self._stats(2, "run", "sssp", self._road, "--partitioner", "hash", "--profile", profile, runs=1)
        steps = [e for e in json.loads(profile.read_text())["traceEvents"] if e["name"].startswith("superstep")]
        quiet = [step["dur"] for step in steps if step["args"]["changed"] <= 20]
        print(f"road with hash, supersteps that change 20 values or fewer: {statistics.median(quiet):.0f} us")
        path = self._scratch / "path.txt"
        path.write_text("".join(f"{v} {v + 1}\n" for v in range(10_000)))
        for ranks, runs in ((2, 3), (8, 1)):
            stats = self._stats(ranks, "run", "sssp", path, "--partitioner", "hash", runs=runs)
            print(f"a path with hash, {ranks} ranks: {1e6 * stats['seconds']['evaluate'] / stats['supersteps']:.0f} us")
        calls = float(execute([*mpirun(2), sys.executable, "-c", MPI_CALLS])[0].split()[0])
        print(f"the MPI calls of such a superstep on 2 ranks: {1e6 * calls:.1f} us")

    def memory(self) -> None:
        idle = self._stats(2, "run", "sssp", runs=2)["peak_rss_mb"]
        for name, flags in (("sssp", self._source), ("lcc", [])):
            runs = {ranks: self._stats(ranks, "run", name, self._kron, *flags, runs=1) for ranks in (2, 4, 8)}
            peaks = (f"{n} ranks {s['peak_rss_mb']:.0f} MB in {s['seconds']['total']:.1f} s" for n, s in runs.items())
            print(f"{name} on kron: {', '.join(peaks)}; an idle rank {idle:.0f} MB")

    def loading(self) -> None:
        options = csv.ReadOptions(autogenerate_column_names=True, use_threads=False), csv.ParseOptions(delimiter=" ")
        print(f"a read: {_timed(lambda: csv.read_csv(self._kron, *options), 3):.2f} s")
        table, plain = (
            csv.read_csv(self._kron, *options),
            csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none"),
        )
        ends = [table[0].to_numpy(), table[1].to_numpy()]
        variants = {
            "large ids": [ids * 10**12 + 10**18 for ids in ends],
            "text ids": [compute.binary_join_element_wise("v", pa.array(ids).cast("string"), "") for ids in ends],
        }
        paths = {"small ids": self._kron, "the store": self._scratch / "store"}
        execute([*mpirun(2), *GRAPE, "partition", self._kron, "--output", paths["the store"]])
        for name, columns in variants.items():
            paths[name] = self._scratch / f"{name}.txt"
            csv.write_csv(pa.table([*columns, table[2]], names=list("abc")), paths[name], plain)
        for name, path in paths.items():
            stats = self._stats(2, "run", "sssp", path)
            print(f"loading {name}: {stats['seconds']['load']:.2f} s, {stats['peak_rss_mb']:.0f} MB")

    def reducers(self) -> None:
        jobs = [
            ["span"],
            ["degrees"],
            ["triangles-spectral"],
            ["triangles-spectral", "--method", "sketch"],
        ]
        for graph, job in [*((self._kron, job) for job in jobs), ("kron:17", ["triangles-wedges"])]:
            stats = self._stats(2, "run", job[0], graph, *job[1:], runs=1)
            print(*job, f"{stats['seconds']['evaluate']:.3f} s, {stats['peak_rss_mb']:.0f} MB: {stats['result']!s:.80}")

    def xor(self) -> None:
        known = {member: np.ones(30 << 20, np.uint8) for member in (1, 2, 3)}
        lengths = dict.fromkeys(range(4), 30 << 20)
        coding = Round(0, lengths, known)
        encode, decode = _timed(lambda: Round(0, lengths, known), 5), _timed(coding.message, 5)
        print(f"XOR, 3 replicas: encodes {lengths[0] / encode / 1e9:.1f} GB/s, decodes {lengths[0] / decode / 1e9:.1f}")

    def queries(self) -> None:
        random, path = np.random.default_rng(1), self._scratch / "queries.csv"
        ids = column_of(self._road.with_suffix(".v"), 0)
        sources = random.choice(ids, 100_000)
        csv.write_csv(pa.table({"source": sources, "hops": [2] * 100_000}), path)
        graph = nx.Graph(zip(column_of(self._road, 0).tolist(), column_of(self._road, 1).tolist(), strict=True))
        theirs = _timed(lambda: [len(nx.single_source_shortest_path_length(graph, s, 2)) for s in sources.tolist()], 1)
        graph.clear()
        for flags in ([], *(["--partitioner", "hash", "--batch", batch] for batch in (256, 4096, 65536))):
            ours = self._stats(2, "query", self._road, path, *flags, runs=1)["seconds"]["evaluate"]
            print(f"100,000 two-hop queries on road {flags}: {ours:.3f} s, NetworkX {theirs:.2f} s")

    def backend(self) -> None:
        nx.config.warnings_to_ignore.add("cache")
        graph, random = nx.barabasi_albert_graph(100_000, 10, seed=1), np.random.default_rng(1)
        nx.set_edge_attributes(
            graph, dict(zip(graph.edges, random.integers(1, 256, graph.size()).tolist(), strict=True)), "weight"
        )
        jobs: list[Any] = [[nx.pagerank], [nx.triangles], [nx.single_source_dijkstra_path_length, 0]]
        for function, *arguments in jobs:
            graph.__networkx_cache__.clear()
            calls = [partial(function, graph, *arguments, backend=backend) for backend in ("grape", "networkx")]
            first, cached, theirs = _timed(calls[0], 1), _timed(calls[0], 3), _timed(calls[1], 1)
            print(f"{function.__name__}: first {first:.2f} s, cached {cached:.3f} s, NetworkX {theirs:.2f} s")

    def _stats(self, ranks: int, *words: Any, runs: int = 3) -> dict[str, Any]:
        """Those of the run with the median total, after one that warms the caches."""
        path, every = self._scratch / "stats.json", []
        for _ in range(runs + 1):
            execute([*mpirun(ranks), *GRAPE, *words, "--stats", path])
            every.append(json.loads(path.read_text()))
        return sorted(every[1:], key=lambda stats: stats["seconds"]["total"])[runs // 2]


def _timed(call: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main() -> None:
    topics = [name for name in vars(Figures) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("topics", nargs="*", default=topics, help=", ".join(topics))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for topic in arguments.topics:
            getattr(Figures(arguments.folder, Path(scratch)), topic)()


if __name__ == "__main__":
    main()
