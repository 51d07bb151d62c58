"""The graph as loaded, before it is partitioned: each rank has the ids and the rows of one range of vertices."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, narrowest, starts_of
from grape.errors import GrapeError
from grape.fragments import ranges
from grape.fragments.adjacency import ArcList, Block, collect, row_lengths
from grape.fragments.columns import EXACT_IN_FLOAT, FLOAT, INTEGER, MISSING_TIME, TIMES, ColumnType, typed
from grape.fragments.facts import Facts
from grape.fragments.id_warnings import notes_on_ids, notes_on_listed
from grape.fragments.interning import Interner
from grape.fragments.numbering import Numbering, translated
from grape.fragments.ranges import Ranges, index_type
from grape.fragments.repeats import Tally, sort_and_merge
from grape.fragments.rows import Arcs
from grape.fragments.vertex_map import VertexMap
from grape.reading.options import ReadOptions
from grape.reading.source import WARNING, Cells, EdgeBatch, Source
from grape.transport.communicator import Communicator

WEIGHT_TYPES = ("uint8", "float32", "float64")


@dataclass
class Graph:
    """One rank's part. The block, its degrees and the rank's share of the vertex map are of the same vertices."""

    facts: Facts
    vertex_map: VertexMap
    edge_columns: dict[str, ColumnType]
    block: Block
    block_degrees: Array  # as NetworkX counts them: arcs in and out, and a loop twice


@dataclass
class _Vertices:
    """Batches of vertices as they were read: the codes of their ids, and their columns."""

    codes: list[Array] = field(default_factory=list)
    columns: dict[str, list[Cells]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class _Edges:
    """Batches of edges as they were read, with the codes of their ends."""

    sources: list[Array] = field(default_factory=list)
    targets: list[Array] = field(default_factory=list)
    weights: list[Array | None] = field(default_factory=list)
    columns: dict[str, list[Cells]] = field(default_factory=lambda: defaultdict(list))


class Rows(NamedTuple):
    """Arcs once they are rows, with the vertex map moved to the same ranges."""

    vertex_map: VertexMap
    block: Block
    tally: Tally


def load_graph(source: Source, options: ReadOptions, comm: Communicator) -> Graph:
    """Read the batches, number the vertices in the order of their ids, and sort the arcs into rows."""
    interner = Interner()
    edges, listed = _read_batches(source, interner)
    source.text_ids &= not options.version_1_types
    finds_times = not options.version_1_types
    ids, indices = interner.finish(source, comm)
    vertex_map = VertexMap.of(ids, source.nodes, comm)
    del ids
    if not len(vertex_map):
        raise GrapeError(f"{source.name}: the graph has no vertices. The file is empty, or has no edge in it")
    directed = is_directed(source, options)
    notes = [direction_note(source, options), *source.notes, *notes_on_ids(vertex_map, source, comm)]
    vertex_map.columns = _vertex_columns(listed, indices, vertex_map, source.name, finds_times, comm)
    listed_indices = _indices_of([codes for names, some in listed.items() if names for codes in some.codes], indices)
    del listed

    weighted = source.weighted or (options.repeats == "sum" and not options.unweighted)
    rule = options.repeats or source.repeats or "min"
    if not weighted and rule not in ("refuse", "keep"):
        rule = "min"
    pieces, edge_columns = _arc_pieces(edges, weighted, finds_times, comm)
    del edges
    dtype = "float64" if rule == "sum" else widest_type([piece.data for piece in pieces], comm)
    arcs = ArcList(pieces, indices, indices, np.empty((0, weighted + len(edge_columns)), dtype))
    vertex_map, block, tally = rows_of(arcs, vertex_map, directed, not directed or source.symmetric, rule, comm)
    del arcs, indices
    notes += notes_on_repeats(tally, options.repeats or source.repeats, weighted, source.name, vertex_map, comm)
    if rule == "sum" and options.repeats is None:
        data = narrowest(block.rows.data)
        block = Block(block.first, block.rows._replace(data=data.astype(widest_type([data], comm), copy=False)))

    degrees = degrees_of(block, vertex_map.ranges, directed, tally.loops > 0, comm)
    notes += notes_on_listed(listed_indices, vertex_map, degrees, source, comm)
    edge_count, lightest, heaviest = totals(block, degrees, weighted, source.name, comm)
    facts = Facts(
        name=source.name,
        format=source.format,
        vertices=len(vertex_map),
        edges=edge_count,
        directed=directed,
        weighted=weighted,
        loops=tally.loops,
        repeats=tally.repeats,
        lightest=lightest,
        heaviest=heaviest,
        vertex_columns=list(vertex_map.columns),
        edge_columns=list(edge_columns),
        notes=notes,
        multigraph=rule == "keep",
    )
    return Graph(facts, vertex_map, edge_columns, block, degrees)


def is_directed(source: Source, options: ReadOptions) -> bool:
    return bool(source.directed if options.directed is None else options.directed)


def direction_note(source: Source, options: ReadOptions) -> str:
    kind = "directed" if is_directed(source, options) else "undirected"
    if options.directed is not None:
        return f"{kind}, as asked"
    return f"{kind}, as the input says" if source.directed is not None else f"{kind}, since --directed was not given"


def rows_of(
    arcs: ArcList, vertex_map: VertexMap, directed: bool, both_ways: bool, rule: str, comm: Communicator
) -> Rows:
    """Sort the arcs into blocks with about equal sums of degrees. With `both_ways`, add each arc's reverse."""
    homes = vertex_map.ranges
    lengths = row_lengths(arcs, both_ways, homes, comm)
    if comm.size > 1:
        degrees = row_lengths(arcs, True, homes, comm) if directed and not both_ways else lengths
        vertex_map = vertex_map.moved(homes.balanced(degrees + 1, comm), comm)
        del degrees
        lengths = homes.moved(lengths, vertex_map.ranges, comm)
    offsets, first = starts_of(lengths), vertex_map.ranges.of(comm.rank).start
    del lengths
    rows = collect(arcs, both_ways, vertex_map.ranges, offsets, comm)
    rows, mine = sort_and_merge(rows, first, len(vertex_map), both_ways, rule)
    tallies = comm.allgather(mine)
    tally = Tally(
        loops=sum(tally.loops for tally in tallies),
        repeats=sum(tally.repeats for tally in tallies),
        differing=sum(tally.differing for tally in tallies),
        example=next((tally.example for tally in tallies if tally.example), None),
    )
    return Rows(vertex_map, Block(first, rows), tally)


def notes_on_repeats(
    tally: Tally, asked: str | None, weighted: bool, graph: str, vertex_map: VertexMap, comm: Communicator
) -> list[str]:
    """Refuse repeats if that was asked for. If no rule was, warn of the weights that merging has lost."""
    if tally.example and asked == "refuse":
        a, b = vertex_map.ids_of(np.array(tally.example), comm)
        raise GrapeError(
            f"{graph}: the edge {a!r} {b!r} is repeated ({tally.repeats:,} repeats in all). "
            "Remove them, or pass --repeats min, max or sum"
        )
    if asked or not (weighted and tally.differing):
        return []
    repeats = "1 repeat with another weight was"
    if tally.differing > 1:
        repeats = f"{tally.differing:,} repeats with different weights were"
    return [f"{WARNING}{repeats} merged to the least. Pass --repeats sum, max or min"]


def degrees_of(block: Block, homes: Ranges, directed: bool, has_loops: bool, comm: Communicator) -> Array:
    offsets, targets, _ = block.rows
    degrees = np.subtract(offsets[1:], offsets[:-1], dtype=index_type(2 * homes.total), casting="unsafe")
    if directed:
        heads = Numbering([targets])
        codes = heads.add(targets)
        in_degrees = np.zeros(len(heads.keys), degrees.dtype)
        np.add.at(in_degrees, codes, degrees.dtype.type(1))
        degrees += homes.add_up(heads.keys, in_degrees, comm)
    elif has_loops:
        for arcs in block.arcs():
            np.add.at(degrees, arcs.sources[arcs.sources == arcs.targets] - block.first, 1)
    return degrees


def _read_batches(source: Source, interner: Interner) -> tuple[_Edges, dict[tuple[str, ...], _Vertices]]:
    """The edges, and the listed vertices by the names of the columns that they came with."""
    edges = _Edges()
    listed: dict[tuple[str, ...], _Vertices] = defaultdict(_Vertices)
    for batch in source.batches:
        if isinstance(batch, EdgeBatch):
            edges.sources.append(interner.add(batch.sources))
            edges.targets.append(interner.add(batch.targets))
            edges.weights.append(None if batch.weights is None else narrowest(batch.weights))
            columns = edges.columns
        else:
            vertices = listed[tuple(batch.columns)]
            vertices.codes.append(interner.add(batch.ids))
            columns = vertices.columns
        for name, cells in batch.columns.items():
            columns[name].append(cells)
    return edges, listed


def _indices_of(codes: list[Array], indices: Array) -> Array:
    return translated(np.concatenate([np.empty(0, np.int32), *codes]), indices)


def _arc_pieces(
    edges: _Edges, weighted: bool, finds_times: bool, comm: Communicator
) -> tuple[list[Arcs], dict[str, ColumnType]]:
    """The edges in bounded pieces, with their weights and columns in one table, and the columns' types."""
    names = next((names for names in comm.allgather(list(edges.columns)) if names), [])
    columns = {name: typed(edges.columns.pop(name, []), comm, finds_times, largest=EXACT_IN_FLOAT) for name in names}
    pieces = []
    for number, (sources, targets, weights) in enumerate(zip(edges.sources, edges.targets, edges.weights, strict=True)):
        data = [narrowest(held[number].astype(float)) for _, held in columns.values()]
        if weighted:
            data.insert(0, np.ones(len(sources), np.uint8) if weights is None else weights)
        table = np.column_stack(data) if data else np.empty((len(sources), 0), np.uint8)
        edges.weights[number] = None
        for begin in range(0, len(sources), ranges.ROUND_ITEMS):
            piece = slice(begin, begin + ranges.ROUND_ITEMS)
            pieces.append(Arcs(sources[piece], targets[piece], table[piece]))
    return pieces, {name: kind for name, (kind, _) in columns.items()}


def widest_type(arrays: list[Array], comm: Communicator) -> str:
    return WEIGHT_TYPES[comm.max(max((WEIGHT_TYPES.index(array.dtype.name) for array in arrays), default=0))]


def totals(block: Block, degrees: Array, weighted: bool, graph: str, comm: Communicator) -> tuple[int, float, float]:
    """The graph's number of edges, and its lightest and its heaviest weight."""
    weights = block.rows.data[:, 0] if weighted else np.empty(0)
    extremes = [float(weights.min()), float(weights.max())] if len(weights) else []
    everyone = comm.allgather((int(degrees.sum(dtype=np.int64)), extremes))
    extremes = [weight for _, theirs in everyone for weight in theirs] or [1.0]
    if not np.isfinite(extremes).all():
        raise GrapeError(f"{graph}: the weights of a repeated edge add up to infinity. Pass --repeats min or max")
    return sum(ends for ends, _ in everyone) // 2, float(np.min(extremes)), float(np.max(extremes))


def _vertex_columns(
    listed: dict[tuple[str, ...], _Vertices],
    indices: Array,
    vertex_map: VertexMap,
    graph: str,
    finds_times: bool,
    comm: Communicator,
) -> dict[str, tuple[ColumnType, Array]]:
    """Where the graph and a vertex file both have a column, the vertex file's, which is read first, holds."""
    columns = {}
    for names in dict.fromkeys(names for theirs in comm.allgather(list(listed)) for names in theirs):
        vertices = listed.get(names, _Vertices())
        for name in names:
            if name not in columns:
                kind, held = typed(vertices.columns.pop(name, []), comm, finds_times)
                dtype = np.float64 if kind.kind == FLOAT else np.int64
                values = np.concatenate([np.empty(0, dtype), *held], dtype=dtype)
                arrived = list(vertex_map.ranges.deliver(_indices_of(vertices.codes, indices), values, comm))
                places, values = map(np.concatenate, zip(*arrived, strict=True))
                kind, share, clashes = _column_share(kind, places, values, vertex_map.ranges.of(comm.rank), comm)
                if len(clashes):
                    vertex = vertex_map.ids[int(clashes.min())]
                    raise GrapeError(f"{graph}: the vertex {vertex!r} is listed twice, with two values of {name!r}")
                columns[name] = kind, share
    return columns


def _column_share(
    kind: ColumnType, places: Array, values: Array, mine: range, comm: Communicator
) -> tuple[ColumnType, Array, Array]:
    """The column's final type, this rank's share of it, and the indices that were given two values."""
    if kind.kind == INTEGER and comm.any(not np.bincount(places, minlength=len(mine)).all()):
        kind, values = ColumnType(FLOAT), values.astype(np.float64)  # so that a missing number can be NaN
    if kind.kind == FLOAT:
        share, given = np.full(len(mine), np.nan), ~np.isnan(values)
    elif kind.kind == TIMES:
        share, given = np.full(len(mine), MISSING_TIME), values != MISSING_TIME
    else:
        share, given = np.zeros(len(mine), np.int64), np.ones(len(values), np.bool_)
    places, values = places[given], values[given]
    share[places] = values
    return kind, share, mine.start + places[share[places] != values]
