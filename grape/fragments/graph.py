"""The graph as loaded, before it is partitioned: each rank has a block of rows, and all have the ids."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grape.arrays import Array, narrowest
from grape.errors import GrapeError
from grape.fragments.adjacency import ROUND_ARCS, Arcs, Block, collect
from grape.fragments.columns import ColumnType, typed
from grape.fragments.doubts import notes_on_ids, notes_on_listed
from grape.fragments.ids import VertexIds
from grape.fragments.interning import Interner
from grape.reading.options import ReadOptions
from grape.reading.source import Cells, EdgeBatch, Source
from grape.transport.communicator import Communicator

WEIGHT_TYPES = ("uint8", "float32", "float64")


@dataclass
class Facts:
    """What is known of the whole graph. A plugin's `validate` gets this."""

    name: str
    format: str
    vertices: int
    edges: int
    directed: bool
    weighted: bool
    loops: int
    repeats: int
    lightest: float
    heaviest: float
    vertex_columns: list[str] = field(default_factory=list)
    edge_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Catalog:
    """What every rank knows: the facts, and tables with an entry for each vertex."""

    facts: Facts
    ids: VertexIds
    vertex_columns: dict[str, tuple[ColumnType, Array]]
    edge_columns: dict[str, ColumnType]


@dataclass
class Graph:
    catalog: Catalog
    block: Block
    degrees: Array  # of all vertices, as NetworkX counts them: arcs in and out, and a loop twice


@dataclass
class _Listed:
    """Vertices or edges as they were read: codes for their ids, and their further columns."""

    codes: list[Array] = field(default_factory=list)
    columns: dict[str, list[Cells]] = field(default_factory=lambda: defaultdict(list))

    def add(self, codes: Array, columns: dict[str, Cells]) -> None:
        self.codes.append(codes)
        for name, cells in columns.items():
            self.columns[name].append(cells)


def load_graph(source: Source, options: ReadOptions, comm: Communicator) -> Graph:
    interner, edges = Interner(), _Listed()
    listed: dict[tuple[str, ...], _Listed] = defaultdict(_Listed)
    targets, weights = [], []
    for batch in source.batches:
        if isinstance(batch, EdgeBatch):
            edges.add(interner.add(batch.sources), batch.columns)
            targets.append(interner.add(batch.targets))
            weights.append(None if batch.weights is None else narrowest(batch.weights))
        else:
            listed[tuple(batch.columns)].add(interner.add(batch.ids), batch.columns)
    ids = VertexIds(interner.finish(source.name, comm), source.nodes)
    del interner
    if not len(ids):
        raise GrapeError(f"{source.name}: the graph has no vertices. The file is empty, or has no edge in it")
    directed = bool(source.directed if options.directed is None else options.directed)
    notes = [direction_note(directed, source, options), *source.notes, *notes_on_ids(ids, source, comm)]
    vertex_columns = _vertex_columns(list(listed.values()), ids, source.name, comm)

    weighted = source.weighted or (options.repeats == "sum" and not options.unweighted)
    names = next((names for names in comm.allgather(list(edges.columns)) if names), [])
    columns = {name: typed(edges.columns.pop(name, []), comm, largest=2**53) for name in names}
    pieces = []
    for number, sources in enumerate(edges.codes):
        weight = np.ones(len(sources), np.uint8) if (given := weights[number]) is None else given
        data = [weight] * weighted + [narrowest(held[number].astype(float)) for _, held in columns.values()]
        table = np.column_stack(data) if data else np.empty((len(sources), 0), np.uint8)
        for begin in range(0, len(sources), ROUND_ARCS):
            pieces.append(Arcs(*(a[begin : begin + ROUND_ARCS] for a in (sources, targets[number], table))))
    edge_columns = {name: kind for name, (kind, _) in columns.items()}
    del edges, targets, weights, columns
    rule = options.repeats if weighted or options.repeats == "refuse" else "min"
    dtype = np.float64 if rule == "sum" else _widest([piece.data for piece in pieces], comm)
    empty = np.empty((0, weighted + len(names)), dtype)
    both_ways = not directed or source.symmetric
    block, tally = collect(pieces, empty, len(ids), both_ways, rule, comm)
    if tally.repeated and rule == "refuse":
        a, b = ids.objects(np.array(tally.repeated))
        raise GrapeError(
            f"{source.name}: the edge {a!r} {b!r} is repeated ({tally.repeats:,} repeats in all). "
            "Remove them, or pass --repeats min, max or sum"
        )

    degrees = degrees_of(block, len(ids), directed, tally.loops > 0, comm)
    notes += notes_on_listed([codes for some in listed.values() for codes in some.codes], ids, degrees, source, comm)
    values = block.rows.data[:, 0] if weighted else np.ones(min(1, len(block.rows.targets)))
    extremes = comm.allgatherv(np.array([values.min(), values.max()] if len(values) else [], float))
    lightest, heaviest = (float(extremes.min()), float(extremes.max())) if len(extremes) else (1.0, 1.0)
    if not np.isfinite(extremes).all():
        raise GrapeError(f"{source.name}: the weights of a repeated edge add up to infinity. Pass --repeats min or max")
    counts = (len(ids), int(degrees.sum()) // 2, directed, weighted, tally.loops, tally.repeats)
    facts = Facts(source.name, source.format, *counts, lightest, heaviest, [*vertex_columns], names, notes)
    return Graph(Catalog(facts, ids, vertex_columns, edge_columns), block, degrees)


def _widest(arrays: list[Array], comm: Communicator) -> Any:
    return WEIGHT_TYPES[max(comm.allgather(max((WEIGHT_TYPES.index(a.dtype.name) for a in arrays), default=0)))]


def degrees_of(block: Block, vertices: int, directed: bool, has_loops: bool, comm: Communicator) -> Array:
    degrees = np.zeros(vertices, np.int64)
    degrees[block.vertices] = np.diff(block.rows.offsets)
    if directed or has_loops:
        for sources, targets, _ in block.rows.arcs(block.vertices):
            np.add.at(degrees, targets if directed else targets[sources == targets], 1)
    return comm.allreduce(degrees)


def direction_note(directed: bool, source: Source, options: ReadOptions) -> str:
    kind = "directed" if directed else "undirected"
    if options.directed is not None:
        return f"{kind}, as asked"
    return f"{kind}, as the input says" if source.directed is not None else f"{kind}, since --directed was not given"


def _vertex_columns(
    listed: list[_Listed], ids: VertexIds, name: str, comm: Communicator
) -> dict[str, tuple[ColumnType, Array]]:
    """Where the graph and a vertex file both have a column, the vertex file's, which is read first, holds."""
    columns = {}
    mine = [tuple(some.columns) for some in listed]
    groups = dict.fromkeys(group for theirs in comm.allgather(mine) for group in theirs)
    for group, column in ((names, name) for names in groups for name in names):
        if column in columns:
            continue
        some = listed[mine.index(group)] if group in mine else _Listed()
        kind, held = typed(some.columns[column], comm)
        dtype = np.int64 if kind.integral or kind.words else np.float64
        indices = comm.allgatherv(np.concatenate([np.empty(0, np.int32), *some.codes]))
        given = comm.allgatherv(np.concatenate([np.empty(0, dtype), *held], dtype=dtype))
        if kind.integral and not np.bincount(indices, minlength=len(ids)).all():
            kind, dtype = ColumnType(), np.float64  # a missing number is NaN
        values = np.full(len(ids), np.nan if dtype is np.float64 else 0, dtype)
        values[indices] = given
        clash = (values[indices] != given) & (given == given)
        if clash.any():
            vertex = ids[int(indices[clash.argmax()])]
            raise GrapeError(f"{name}: the vertex {vertex!r} is listed twice, with two values of {column!r}")
        columns[column] = kind, values
    return columns
