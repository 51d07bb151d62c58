"""METIS graph files: line i lists the neighbours of vertex i, so each edge appears from both ends."""

from functools import partial
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.loading.blocks import ArrayBlock, faults_at
from grape.loading.description import Blocks, Description, Roles
from grape.loading.header_counts import HeaderCounts, HeaderLine
from grape.loading.options import ReadOptions
from grape.loading.source import VertexBatch
from grape.loading.text import files
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Dialect, Rows, scan_rows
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


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    header = HeaderLine.of(path, ("%",))
    defaults = {2: ["0", "1"], 3: ["1"]}.get(len(header.words), [])
    numbers = header.numbers(header.words + defaults, 4, "VERTICES EDGES [CODE [WEIGHTS]]")
    vertices, edges, code, vertex_weights = numbers
    counts = HeaderCounts(path, header.offset, vertices, edges, bytes_per_vertex=1)
    if code > 111 or set(str(code)) - {"0", "1"} or vertex_weights > _MAX_VERTEX_WEIGHTS:
        raise counts.fault("the weight code must be up to three digits, each 0 or 1")
    has_size, has_vertex_weights, has_edge_weights = (digit == "1" for digit in f"{code:03}")
    names = ["size"] if has_size else []
    if has_vertex_weights:
        names += ["weight"] if vertex_weights <= 1 else [f"weight{c + 1}" for c in range(vertex_weights)]
    blocks = scan_rows([path], header.end, Dialect(comments=b"%", keep_empty=True), comm)
    lines = (_parsed(rows, names, has_edge_weights, vertices) for rows in blocks)
    return Description(
        name=str(path),
        format="METIS",
        scan=lambda columns: _edges(list(lines), counts, comm),
        roles=Roles(weight=2 if has_edge_weights else None),
        directed=False,
        symmetric=True,
        lists_vertices=True,
        counts=counts,
    )


def _parsed(rows: Rows, names: list[str], has_weights: bool, vertices: int) -> _Lines:
    """`names` are what each line has before the neighbours."""
    filled = rows.widths > 0
    listed = np.maximum(rows.widths - len(names), 0)
    step = 2 if has_weights else 1
    rows.refuse(filled & (rows.widths < len(names)), f"expected the vertex's {', '.join(names)} first")
    rows.refuse(listed % step != 0, "each neighbour must be followed by a weight")
    fields = spans(rows.first_spans + len(names), listed)
    row_of = np.repeat(np.arange(len(rows)), listed // step)
    targets = rows.integers(rows.spans[fields[::step]], "neighbour", 1, vertices, row_of)
    weights = NumberColumn("weight").read(rows, rows.spans[fields[1::2]], row_of) if has_weights else None
    columns = {name: np.zeros(len(rows), np.int64) for name in names}
    full = rows.where(filled)
    for number, name in enumerate(names):
        columns[name][filled] = full.integers(full.column(number), f"vertex's {name}", 0, 2**63 - 1)
    narrow = targets.astype(np.min_scalar_type(vertices))
    return _Lines(rows.offset, rows.begins, filled, listed // step, narrow, weights, columns)


def _edges(mine: list[_Lines], counts: HeaderCounts, comm: Communicator) -> Blocks:
    """Each edge once, and the vertices. Empties `mine` as it goes."""
    arcs = imbalance = 0
    for first in _first_vertices(mine, counts, comm):
        lines = mine.pop(0)
        fault = faults_at(lines.offset + lines.begins.astype(np.int64), partial(files.fault, counts.path))
        ids = first + np.arange(len(lines.degrees))
        is_vertex = ids <= counts.vertices
        for line in np.flatnonzero(lines.filled & ~is_vertex)[:1].tolist():
            raise fault(line, f"the header claims only {counts.vertices:,} vertices. Correct the header")
        sources, targets = np.repeat(ids, lines.degrees), lines.targets.astype(np.int64)
        arcs += len(targets) + int(np.count_nonzero(sources == targets))
        imbalance += _digest(sources, targets, lines.weights) - _digest(targets, sources, lines.weights)
        once = sources <= targets
        edges = {0: sources[once], 1: targets[once]}
        if lines.weights is not None:
            edges[2] = lines.weights[once]
        yield ArrayBlock(edges, faults_at(edges[0] - first, fault))
        yield VertexBatch(ids[is_vertex], {name: values[is_vertex] for name, values in lines.columns.items()})
    if comm.sum(imbalance % _DIGEST_MODULUS) % _DIGEST_MODULUS:
        raise counts.fault("some edge is listed from one end only, or with two weights. List it from both")
    counts.check_edges(comm.sum(arcs) // 2)


def _first_vertices(mine: list[_Lines], counts: HeaderCounts, comm: Communicator) -> list[int]:
    """The vertex that each of this rank's blocks starts with. Ranks tell each other two numbers a block."""
    sizes = np.array([(lines.offset, len(lines.degrees)) for lines in mine], np.int64).reshape(-1, 2)
    offsets, lengths = comm.allgatherv(sizes).T
    order = np.argsort(offsets)
    starts = starts_of(lengths[order])
    counts.check_vertices(min(counts.vertices, int(starts[-1])))  # empty lines may follow
    return list((1 + starts[np.searchsorted(offsets[order], sizes[:, 0])]).tolist())


def _digest(sources: Array, targets: Array, weights: Array | None) -> int:
    """A sum that is the same for two sets of arcs only if the sets are, whatever their order."""
    arcs = mix(sources, targets)
    return int((arcs if weights is None else mix(arcs, weights.view(np.int64))).sum())
