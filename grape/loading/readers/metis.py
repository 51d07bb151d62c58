"""METIS graph files: line i lists the neighbours of vertex i, so each edge appears from both ends."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.errors import GrapeError
from grape.loading.blocks import ArrayBlock
from grape.loading.description import Blocks, Description, Roles
from grape.loading.header_counts import HeaderCounts, HeaderLine
from grape.loading.options import ReadOptions
from grape.loading.source import VertexBatch
from grape.loading.text import files
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Dialect, Rows, scan
from grape.mpi.communicator import Communicator
from grape.places import Location
from grape.random import mix

_MAX_VERTEX_WEIGHTS = 1000
_DIGEST_MODULUS = 2**44  # small enough for the ranks' digests to add up in 64 bits


class _Lines(NamedTuple):
    """Consecutive lines, before it is known which vertex the first one belongs to."""

    offset: int
    begins: Array  # of each line, from `offset`
    filled: Array  # whether each line has anything on it
    degrees: Array
    targets: Array
    weights: Array | None
    columns: dict[str, Array]


@dataclass(kw_only=True)
class Metis(Description):
    counts: HeaderCounts
    start: int  # the offset of the line after the header
    vertex_columns: list[str]  # what each line has before the neighbours

    def scan(self, columns: Collection[int], comm: Communicator) -> Blocks:
        numbers, dialect = NumberColumn("weight"), Dialect(comments=b"%", keep_empty=True)
        mine = [self._parsed(rows, numbers) for rows in scan([self.counts.path], self.start, dialect, comm)]
        arcs = imbalance = 0
        for first in self._first_vertices(mine, comm):
            lines = mine.pop(0)
            ids = first + np.arange(len(lines.degrees))
            is_vertex = ids <= self.counts.vertices
            if lines.filled[~is_vertex].any():
                cause = f"the header claims only {self.counts.vertices:,} vertices. Correct the header"
                raise self._fault(lines, np.flatnonzero(lines.filled & ~is_vertex), 0, 0, cause)
            sources, targets = np.repeat(ids, lines.degrees), lines.targets.astype(np.int64)
            arcs += len(targets) + int(np.count_nonzero(sources == targets))
            imbalance += _digest(sources, targets, lines.weights) - _digest(targets, sources, lines.weights)
            once = sources <= targets
            edges = {0: sources[once], 1: targets[once]}
            if lines.weights is not None:
                edges[2] = lines.weights[once]
            yield ArrayBlock(edges, partial(self._fault, lines, edges[0], first))
            yield VertexBatch(ids[is_vertex], {name: values[is_vertex] for name, values in lines.columns.items()})
        if comm.sum(imbalance % _DIGEST_MODULUS) % _DIGEST_MODULUS:
            raise self.counts.fault("some edge is listed from one end only, or with two weights. List it from both")
        self.counts.check_edges(comm.sum(arcs) // 2)

    def _parsed(self, rows: Rows, numbers: NumberColumn) -> _Lines:
        names, has_weights = self.vertex_columns, self.roles.weight is not None
        filled = rows.widths > 0
        listed = np.maximum(rows.widths - len(names), 0)
        step = 2 if has_weights else 1
        rows.refuse(filled & (rows.widths < len(names)), f"expected the vertex's {', '.join(names)} first")
        rows.refuse(listed % step != 0, "each neighbour must be followed by a weight")
        fields = spans(rows.first_spans + len(names), listed)
        row_of = np.repeat(np.arange(len(rows)), listed // step)
        targets = rows.integers(rows.spans[fields[::step]], "neighbour", 1, self.counts.vertices, row_of)
        weights = numbers.read(rows, rows.spans[fields[1::2]], row_of) if has_weights else None
        columns = {name: np.zeros(len(rows), np.int64) for name in names}
        full = rows.where(filled)
        for number, name in enumerate(names):
            columns[name][filled] = full.integers(full.column(number), f"vertex's {name}", 0, 2**63 - 1)
        narrow = targets.astype(np.min_scalar_type(self.counts.vertices))
        return _Lines(rows.offset, rows.begins, filled, listed // step, narrow, weights, columns)

    def _first_vertices(self, mine: list[_Lines], comm: Communicator) -> list[int]:
        """The vertex that each of this rank's blocks starts with. Ranks tell each other two numbers a block."""
        sizes = np.array([(lines.offset, len(lines.degrees)) for lines in mine], np.int64).reshape(-1, 2)
        offsets, lengths = comm.allgatherv(sizes).T
        order = np.argsort(offsets)
        starts = starts_of(lengths[order])
        self.counts.check_vertices(min(self.counts.vertices, int(starts[-1])))  # empty lines may follow
        return list((1 + starts[np.searchsorted(offsets[order], sizes[:, 0])]).tolist())

    def _fault(self, lines: _Lines, sources: Array, first: int, row: int, cause: str) -> GrapeError:
        """An error on the line of sources[row], where the first of the lines is vertex `first`."""
        return files.fault(self.counts.path, lines.offset + int(lines.begins[sources[row] - first]), cause)


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    header = HeaderLine.of(path, ("%",))
    defaults = {2: ["0", "1"], 3: ["1"]}.get(len(header.words), [])
    numbers = header.numbers(header.words + defaults, 4, "VERTICES EDGES [CODE [WEIGHTS]]")
    vertices, edges, code, vertex_weights = numbers
    counts = HeaderCounts(path, header.offset, vertices, edges, bytes_per_vertex=1)
    if code > 111 or set(str(code)) - {"0", "1"} or vertex_weights > _MAX_VERTEX_WEIGHTS:
        raise counts.fault("the weight code must be up to three digits, each 0 or 1")
    has_size, has_vertex_weights, has_edge_weights = (digit == "1" for digit in f"{code:03}")
    vertex_columns = ["size"] if has_size else []
    if has_vertex_weights:
        vertex_columns += ["weight"] if vertex_weights <= 1 else [f"weight{c + 1}" for c in range(vertex_weights)]
    return Metis(
        name=str(path),
        format="METIS",
        roles=Roles(weight=2 if has_edge_weights else None),
        directed=False,
        symmetric=True,
        lists_vertices=True,
        counts=counts,
        start=header.end,
        vertex_columns=vertex_columns,
    )


def _digest(sources: Array, targets: Array, weights: Array | None) -> int:
    """A sum that is the same for two sets of arcs only if the sets are, whatever their order."""
    arcs = mix(sources, targets)
    return int((arcs if weights is None else mix(arcs, weights.view(np.int64))).sum())
