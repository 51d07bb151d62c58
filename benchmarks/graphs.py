"""Any graph that the engine reads: as it is, shuffled, and in the forms that the peers take."""

import sys
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse
from numpy.typing import NDArray
from pyarrow import csv, parquet

import grape
from benchmarks.harness import execute


class Edges(NamedTuple):
    """Between vertices that are numbered in the order of their ids. An undirected edge is there once."""

    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any]


@grape.kernel
def arcs_of(g: grape.Fragment) -> NDArray[Any]:
    arcs, row = np.empty((sum([len(g.neighbors(u)) for u in range(g.inner)]), 3)), 0
    for u in range(g.inner):
        for place, v in enumerate(g.neighbors(u)):
            arcs[row, 0], arcs[row, 1], arcs[row, 2] = g.index[u], g.index[v], g.weights(u)[place]
            row += 1
    return arcs


class Arcs(grape.Algorithm):
    def peval(self, g: grape.Fragment) -> None:
        pass

    def partial(self, g: grape.Fragment) -> NDArray[Any]:
        return arcs_of(g)

    def assemble(self, partials: list[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(partials)


class Graph:
    """`options` are those of `grape.load`. `folder` is for the files that are made from it."""

    def __init__(self, name: str, path: Path, options: dict[str, Any], folder: Path) -> None:
        self.name, self.path, self.options, self.folder = name, path, options, folder
        self.original: Graph | None = None  # of a shuffled one

    @classmethod
    def named(cls, name: str, options: dict[str, Any], scratch: Path) -> "Graph":
        """A file, or a dataset, which is written to a file first."""
        path = Path(name).resolve()
        identity = repr((name, options, path.exists() and path.stat().st_mtime))
        folder = scratch / f"{path.stem.replace(':', '')}-{zlib.crc32(identity.encode()):08x}"
        folder.mkdir(exist_ok=True)
        if path.exists():
            return cls(path.stem, path, options, folder)
        if not (folder / "generated.e").exists():
            execute([sys.executable, "-m", "grape", "generate", name, "--seed", 1, "--output", "generated.e"], folder)
        return cls(name, folder / "generated.e", options, folder)

    @cached_property
    def _loaded(self) -> grape.LoadedGraph:
        options: dict[str, Any] = {"repeats": "min"} | self.options
        return grape.load(self.path, **options)

    @property
    def facts(self) -> grape.Facts:
        return self._loaded.facts

    @cached_property
    def _components(self) -> list[NDArray[Any]]:
        """The ids, and their components."""
        return list(
            grape.run("scc" if self.facts.directed else "wcc", self._loaded, progress=False).to_numpy().values()
        )

    @property
    def ids(self) -> NDArray[Any]:
        return self._components[0]

    @cached_property
    def source(self) -> int:
        """The number of the first vertex of the largest strong component."""
        components = np.unique_all(self._components[1])
        return int(components.indices[components.counts.argmax()])

    @cached_property
    def edges(self) -> Edges:
        arcs = grape.run(Arcs, self._loaded, progress=False).value
        arcs = arcs if self.facts.directed else arcs[arcs[:, 0] <= arcs[:, 1]]
        sources, targets, weights = arcs[np.lexsort((arcs[:, 1], arcs[:, 0]))].T
        are_whole = np.array_equal(weights, weights.round())
        return Edges(sources.astype(int), targets.astype(int), weights.astype(int if are_whole else float))

    @cached_property
    def matrix(self) -> Any:
        """Symmetric if the graph is undirected. Adding its transpose would drop the edges of weight 0."""
        sources, targets, weights = self.edges
        back = (sources != targets) & (not self.facts.directed)
        ends = np.r_[sources, targets[back]].astype(np.int32), np.r_[targets, sources[back]].astype(np.int32)
        return scipy.sparse.csr_array((np.r_[weights, weights[back]].astype(float), ends), (len(self.ids),) * 2)

    @cached_property
    def numbered_text(self) -> Path:
        """With numbers for ids, and always with weights, in LDBC's layout."""
        return _written(self.folder / "numbered.e", self.edges._asdict(), np.arange(len(self.ids)))

    def shuffled(self) -> "Graph":
        """The same graph and source, with the ids dealt out anew and the rows in random order."""
        random, (sources, targets, weights) = np.random.default_rng(1), self.edges
        new_ids, rows = random.permutation(self.ids), random.permutation(len(sources))
        graph = self._copy("shuffled", Edges(new_ids[sources[rows]], new_ids[targets[rows]], weights[rows]))
        graph.original, graph.source = self, int(np.flatnonzero(graph.ids == new_ids[self.source])[0])
        return graph

    def randomly_directed(self) -> "Graph":
        ends = np.array([self.ids[self.edges.sources], self.ids[self.edges.targets]])
        sources, targets = np.random.default_rng(1).permuted(ends, axis=0)
        return self._copy("directed", Edges(sources, targets, self.edges.weights), directed=True)

    def acyclic(self) -> "Graph":
        """Without loops, and with each edge from its smaller id to its larger."""
        sources, targets, weights = (column[self.edges.sources != self.edges.targets] for column in self.edges)
        ends = self.ids[np.minimum(sources, targets)], self.ids[np.maximum(sources, targets)]
        return self._copy("acyclic", Edges(*ends, weights), directed=True)

    def _copy(self, label: str, edges: Edges, directed: bool = False) -> "Graph":
        """Parquet stays Parquet, and any other format becomes text. Of the options, those for reading are dropped."""
        folder = self.folder / label
        folder.mkdir(exist_ok=True)
        columns = dict(zip(("source", "target", "weight")[: 2 + self.facts.weighted], edges, strict=False))
        path = _written(folder / ("graph.parquet" if self.path.suffix == ".parquet" else "graph.e"), columns, self.ids)
        options = {name: value for name, value in self.options.items() if name in ("partitioner", "fragments")}
        return Graph(f"{self.name}, {label}", path, options | {"directed": directed or self.facts.directed}, folder)


def _written(path: Path, columns: dict[str, NDArray[Any]], ids: NDArray[Any]) -> Path:
    if path.suffix == ".parquet":
        parquet.write_table(pa.table(columns), path)
    else:
        plain = csv.WriteOptions(include_header=False, delimiter=" ")
        csv.write_csv(pa.table(columns), path, plain)
        csv.write_csv(pa.table({"id": ids}), path.with_suffix(".v"), plain)
    return path
