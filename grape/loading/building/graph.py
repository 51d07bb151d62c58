"""The graph as loaded, before it is partitioned: each rank has the ids and the rows of one range of vertices."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from grape.arrays import Array, narrowest, starts_of
from grape.errors import GrapeError
from grape.graph.columns import EXACT_IN_FLOAT, FLOAT, INTEGER, TEXT, ColumnType, typed
from grape.graph.facts import Facts
from grape.graph.numbering import Numbering, translated
from grape.graph.ranges import Ranges, batches, index_type
from grape.graph.rows import Adjacency, Arcs
from grape.graph.vertex_map import VertexMap
from grape.loading.building.adjacency import ArcList, RowBlock, collect, row_lengths
from grape.loading.building.id_checks import check_ids, check_listed
from grape.loading.building.interning import Interner
from grape.loading.building.repeats import Tally, merged, mirrored, sort_and_merge, stored_rule
from grape.loading.options import ReadOptions
from grape.loading.source import EdgeBatch, Source, VertexBatch
from grape.mpi.communicator import Communicator

WEIGHT_TYPES = ("uint8", "float32", "float64")
UNDIRECTED_BY_DEFAULT = "since --directed was not given"
_Listed: TypeAlias = dict[tuple[str, ...], list[VertexBatch]]  # by the names of the columns that they came with


@dataclass
class Graph:
    """One rank's part. The block, its degrees and the rank's share of the vertex map are of the same vertices."""

    facts: Facts
    vertex_map: VertexMap
    edge_columns: dict[str, ColumnType]
    block: RowBlock
    block_degrees: Array  # as NetworkX counts them: arcs in and out, and a loop twice


def load_graph(source: Source, options: ReadOptions, comm: Communicator) -> Graph:
    """Read the batches, number the vertices in the order of their ids, and sort the arcs into rows."""
    interner = Interner()
    edges, listed = _read_batches(source, interner)
    ids, indices = interner.finish(source, comm)
    vertex_map = VertexMap.of(ids, source.nodes, comm)
    del ids
    if not len(vertex_map):
        raise GrapeError(f"{source.name}: the graph has no vertices. The file is empty, or has no edge in it")
    facts = facts_of_source(source, options)
    facts.notes += check_ids(vertex_map, source, comm)
    vertex_map.columns = _vertex_columns(listed, indices, vertex_map, source, comm)
    listed_indices = _indices_of([batch for names, some in listed.items() if names for batch in some], indices)
    del listed

    pieces, edge_columns = _arc_pieces(edges, facts.weighted, source.finds_times, comm)
    del edges
    empty = np.empty((0, facts.weighted + len(edge_columns)), widest_type([piece.data for piece in pieces], comm))
    arcs = ArcList(pieces, indices, indices, empty)
    del pieces, indices
    both_ways = not facts.directed or source.symmetric
    graph = graph_of(arcs, vertex_map, edge_columns, facts, both_ways, source.repeats or options.default_repeats, comm)
    check_listed(listed_indices, graph.vertex_map, graph.block_degrees, source, comm)
    return graph


def facts_of_source(source: Source, options: ReadOptions) -> Facts:
    """What is known of a graph before its edges are counted."""
    if options.directed is not None:
        directed, cause = options.directed, "as asked"
    elif source.directed is not None:
        directed, cause = source.directed, "as the input says"
    elif options.needs_direction:
        directed, cause = True, "since this algorithm needs a direction"
    else:
        directed, cause = False, UNDIRECTED_BY_DEFAULT
    return Facts(
        name=source.name,
        format=source.format,
        directed=bool(directed),
        weighted=source.weighted or (options.repeats == "sum" and not options.unweighted),
        notes=[f"{'directed' if directed else 'undirected'}, {cause}", *source.notes],
        repeats_rule=options.repeats or (source.repeats if source.repeats == "keep" else None),
        direction_is_known=cause != UNDIRECTED_BY_DEFAULT,
        weights_are_counts=not source.weighted and options.repeats == "sum",
        weights_were_named=source.weighted and options.weight_column is not None,
    )


def graph_of(
    arcs: ArcList,
    vertex_map: VertexMap,
    edge_columns: dict[str, ColumnType],
    facts: Facts,
    both_ways: bool,
    default_rule: str | None,
    comm: Communicator,
) -> Graph:
    """Sort the arcs into rows, and count up the rest of the `facts`. With `both_ways`, add each arc's reverse."""
    facts = replace(facts, vertex_columns=list(vertex_map.columns), edge_columns=list(edge_columns))
    asked, rule = facts.repeats_rule, stored_rule(facts, default_rule)
    if both_ways and not asked and rule in ("sum", "keep"):
        _take_each_edge_once(arcs, facts, comm)
    if rule == "sum":
        arcs.empty = arcs.empty.astype(np.float64)

    vertex_map, block, tally = rows_of(arcs, vertex_map, facts.directed, both_ways, rule, comm)
    if rule == "refuse" and tally.example:
        a, b = vertex_map.ids_of(np.array(tally.example), comm)
        raise GrapeError(
            f"{facts.name}: the edge {a!r} {b!r} is repeated ({tally.repeats:,} repeats in all). "
            "Remove them, or pass --repeats min, max or sum"
        )
    if rule == "sum" and not asked:
        data = narrowest(block.rows.data)
        block = RowBlock(block.first, block.rows._replace(data=data.astype(widest_type([data], comm), copy=False)))

    degrees = degrees_of(block, vertex_map.ranges, facts.directed, tally.loops > 0, comm)
    facts.vertices, facts.edges = len(vertex_map), comm.sum(int(degrees.sum(dtype=np.int64))) // 2
    facts.loops, facts.repeats = tally.loops, tally.repeats
    facts.multigraph = rule == "keep" and bool(asked or tally.repeats)
    facts.repeats_rule = None if asked == "refuse" else asked
    facts.lightest = 1.0  # so that it is found anew
    return Graph(after_merging(facts, [block.rows], tally, rule, comm), vertex_map, edge_columns, block, degrees)


def _take_each_edge_once(arcs: ArcList, facts: Facts, comm: Communicator) -> None:
    """If every edge is listed from both ends, drop one listing. Both stay if they differ in some of their data."""
    *by_column, in_all = mirrored(arcs, comm)
    if in_all:
        arcs.pieces = [some.without(arcs.indices[some.sources] > arcs.indices[some.targets]) for some in arcs.pieces]
        facts.notes = [*facts.notes, "each edge is listed from both ends, and counts once"]
        facts.listed_from_both_ends = True
    elif any(by_column):
        facts.alike_from_both_ends = list(compress(facts.data_columns, by_column))


def with_repeats_merged(graph: Graph, rule: str | None, comm: Communicator) -> Graph:
    """The graph with this rule applied to any parallel edges."""
    if not graph.facts.multigraph or rule == "keep":
        return graph
    [rows], facts = merged_on_all_ranks([graph.block.rows], graph.block.first, graph.facts, rule, comm)
    block = RowBlock(graph.block.first, rows)
    degrees = degrees_of(block, graph.vertex_map.ranges, facts.directed, facts.loops > 0, comm)
    return replace(graph, facts=facts, block=block, block_degrees=degrees)


def merged_on_all_ranks(
    parts: list[Adjacency], first: int, facts: Facts, rule: str | None, comm: Communicator
) -> tuple[list[Adjacency], Facts]:
    """A multigraph's rows with the rule applied, and its facts then. Each part's first row is of the vertex `first`."""
    results = [merged(part, facts.vertices, rule, first) for part in parts]
    rows, tally = [rows for rows, _ in results], Tally.of_all_ranks([tally for _, tally in results], comm)
    facts = replace(facts, edges=facts.edges - facts.repeats, loops=tally.loops, multigraph=False)
    return rows, after_merging(facts, rows, tally, rule, comm)


def after_merging(facts: Facts, rows: list[Adjacency], tally: Tally, rule: str | None, comm: Communicator) -> Facts:
    """The facts with the extreme weights of the merged rows, and with what differed if there was no rule.

    A weight that was missing might have been the least, so the extremes then stay unknown.
    """
    facts = replace(facts) if np.isnan(facts.lightest) else with_extreme_weights(facts, rows, comm)
    if rule is None:
        facts.differing = facts.differing + tally.differing(facts.data_columns)
    return facts


def rows_of(
    arcs: ArcList, vertex_map: VertexMap, directed: bool, both_ways: bool, rule: str | None, comm: Communicator
) -> tuple[VertexMap, RowBlock, Tally]:
    """Sort the arcs into blocks with about equal sums of degrees, and move the vertex map to the same ranges."""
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
    rows, tally = sort_and_merge(rows, first, len(vertex_map), both_ways, rule)
    return vertex_map, RowBlock(first, rows), Tally.of_all_ranks([tally], comm)


def degrees_of(block: RowBlock, homes: Ranges, directed: bool, has_loops: bool, comm: Communicator) -> Array:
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


def _read_batches(source: Source, interner: Interner) -> tuple[list[EdgeBatch], _Listed]:
    """The batches, with codes in place of their ids."""
    edges: list[EdgeBatch] = []
    listed: _Listed = defaultdict(list)
    for batch in source.batches:
        if isinstance(batch, EdgeBatch):
            weights = None if batch.weights is None else narrowest(batch.weights)
            sources, targets = interner.add(batch.sources), interner.add(batch.targets)
            edges.append(EdgeBatch(sources, targets, weights, dict(batch.columns)))
        else:
            listed[tuple(batch.columns)].append(VertexBatch(interner.add(batch.ids), dict(batch.columns)))
    return edges, listed


def _indices_of(listed: list[VertexBatch], indices: Array) -> Array:
    return translated(np.concatenate([np.empty(0, np.int32), *(batch.ids for batch in listed)]), indices)


def _arc_pieces(
    edges: list[EdgeBatch], weighted: bool, finds_times: bool, comm: Communicator
) -> tuple[list[Arcs], dict[str, ColumnType]]:
    """The edges in bounded pieces, with their weights and columns in one table, and the columns' types."""
    names = next(filter(None, comm.allgather(list(edges[0].columns) if edges else [])), list[str]())
    columns = {name: typed([b.columns.pop(name) for b in edges], comm, finds_times, EXACT_IN_FLOAT) for name in names}
    pieces = []
    for number, batch in enumerate(edges):
        data = [narrowest(held[number].astype(float)) for _, held in columns.values()]
        if weighted:
            data.insert(0, np.ones(len(batch.sources), np.uint8) if batch.weights is None else batch.weights)
        table = np.column_stack(data) if data else np.empty((len(batch.sources), 0), np.uint8)
        batch.weights = None
        pieces += [Arcs(batch.sources[some], batch.targets[some], table[some]) for some in batches(len(table))]
    return pieces, {name: kind for name, (kind, _) in columns.items()}


def widest_type(arrays: list[Array], comm: Communicator) -> str:
    return WEIGHT_TYPES[comm.max(max((WEIGHT_TYPES.index(array.dtype.name) for array in arrays), default=0))]


def with_extreme_weights(facts: Facts, rows: list[Adjacency], comm: Communicator) -> Facts:
    """The facts, with the lightest and the heaviest weight in all ranks' rows."""
    weights = [some.data[:, 0] for some in rows if facts.weighted and len(some.data)]
    extremes = comm.allgatherv(np.array([end for some in weights for end in (some.min(), some.max())], np.float64))
    if np.isinf(extremes).any():
        raise GrapeError(f"{facts.name}: the weights of a repeated edge add up to infinity. Pass --repeats min or max")
    lightest, heaviest = (float(extremes.min()), float(extremes.max())) if len(extremes) else (1.0, 1.0)
    return replace(facts, lightest=lightest, heaviest=heaviest)


def _vertex_columns(
    listed: _Listed, indices: Array, vertex_map: VertexMap, source: Source, comm: Communicator
) -> dict[str, tuple[ColumnType, Array]]:
    """Where the graph and a vertex file both have a column, the vertex file's, which is read first, holds."""
    columns, mine = {}, vertex_map.ranges.of(comm.rank)
    for names in dict.fromkeys(names for theirs in comm.allgather(list(listed)) for names in theirs):
        vertices = listed.get(names, [])
        for name in (name for name in names if name not in columns):
            kind, held = typed([batch.columns.pop(name) for batch in vertices], comm, source.finds_times)
            dtype = np.float64 if kind.kind == FLOAT else np.int64
            values = np.concatenate([np.empty(0, dtype), *held], dtype=dtype)
            arrived = vertex_map.ranges.deliver(_indices_of(vertices, indices), values, comm)
            places, values = map(np.concatenate, zip(*arrived, strict=True))
            if kind.kind == INTEGER and comm.any(not np.bincount(places, minlength=len(mine)).all()):
                kind, values = kind.admitting_none(values)
            if kind.kind != TEXT:  # a blank is no second value, but an empty text is one
                given = ~kind.is_missing(values)
                places, values = places[given], values[given]
            share = np.full(len(mine), 0 if kind.kind == INTEGER else kind.missing, values.dtype)
            share[places] = values
            if len(clashes := places[share[places] != values]):
                vertex = vertex_map.ids[mine.start + int(clashes.min())]
                raise GrapeError(f"{source.name}: the vertex {vertex!r} is listed twice, with two values of {name!r}")
            columns[name] = kind, share
    return columns
