"""Following a description: from the rows of any format to the batches of edges that a run needs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grape.errors import GrapeError
from grape.reading import missing_ids
from grape.reading.describing.names import BOTH_WAYS, ONE_WAY
from grape.reading.description import Block, Description, Roles
from grape.reading.options import ReadOptions
from grape.reading.source import Batches, EdgeBatch, Source, VertexBatch, as_text, is_among, mask_of, rows_where
from grape.transport.communicator import Communicator


def follow(description: Description, options: ReadOptions, comm: Communicator) -> Source:
    """The input as a source of batches. Nothing is guessed here."""
    if description.lists_vertices and (options.bipartite or options.missing_id is not None):
        raise GrapeError(f"{description.name}: it lists its vertices, so leave out --bipartite and --missing-id")
    if options.bipartite is not None:
        description.bipartite = options.bipartite
    if description.counts:
        description.counts.check_room(comm.size)
    roles = _used_roles(description, options)
    source = Source(
        name=description.name,
        format=description.format,
        batches=iter(()),
        weighted=roles.weight is not None,
        directed=description.directed,
        symmetric=description.symmetric,
        notes=[*description.notes_on_columns(roles), *description.notes],
        nodes=description.nodes,
        comments=description.comments,
        text_ids=description.text_ids,
        repeats=None if roles.weight is None else description.repeats,
    )
    if not options.unweighted:
        source.notes += description.notes_on_weight
    if description.bipartite:
        source.notes.append("bipartite: ids start with {!r} or {!r}, by their kind".format(*description.prefixes))
    source.batches = _batches(description, roles, options, source, comm)
    return source


def _used_roles(description: Description, options: ReadOptions) -> Roles:
    """The description's roles, less the columns that this run has no use for."""
    roles = replace(description.roles)
    if options.unweighted:
        roles.weight = None
    elif roles.unclear_weight:
        raise GrapeError(roles.unclear_weight)
    if options.directed is False:
        roles.direction = None
    if options.edge_columns is None:
        roles.further = {name: column for name, column in roles.further.items() if column != roles.weight}
    else:
        wanted = {name: description.column_named(name) for name in options.edge_columns}
        roles.further = {name: column for name, column in wanted.items() if column is not None}
    return roles


def _batches(
    description: Description, roles: Roles, options: ReadOptions, source: Source, comm: Communicator
) -> Batches:
    used = (roles.source, roles.target, roles.weight, roles.direction, *roles.further.values())
    directed = bool(options.directed or description.directed)
    markers = Counter[str]()
    for block in description.scan({column for column in used if column is not None}, comm):
        if isinstance(block, VertexBatch):
            yield block
            continue
        source.comments += block.comments
        if options.missing_id is not None:
            block, lone_ends = missing_ids.split_off(block, roles, options.missing_id)
            for side, ids in enumerate(lone_ends):
                yield VertexBatch(description.of_kind(ids, side))
        edges = _edges(block, roles, description, options, markers)
        yield edges
        if roles.direction is not None:
            yield from _reverse_arcs(block, roles.direction, edges, directed)
    if description.id_ranges:
        yield from description.numbered_vertices(description.id_ranges, comm)
    if not (description.numeric_ids or description.lists_vertices):
        source.notes += missing_ids.warnings(markers, comm)


def _edges(
    block: Block, roles: Roles, description: Description, options: ReadOptions, markers: Counter[str]
) -> EdgeBatch:
    """The block's edges. Ids such as NULL are counted in `markers`."""
    ends = []
    for side, (role, column) in enumerate((("source", roles.source), ("target", roles.target))):
        ids = block.ids(column, role)
        if description.numeric_ids:
            missing_ids.refuse_among_numbers(block, ids, role)
        elif not description.lists_vertices:
            markers.update(missing_ids.markers_in(ids))
        ends.append(description.of_kind(ids, side))
    edges = EdgeBatch(*ends, columns={name: block.cells(column) for name, column in roles.further.items()})
    if roles.weight is not None:
        edges.weights = block.weights(roles.weight)
        if not options.negative_weights and edges.weights.min(initial=0) < 0:
            row = int(np.argmax(edges.weights < 0))
            raise block.fault(row, "the weight is negative, and it must be zero or more here")
    return edges


def _reverse_arcs(block: Block, column: int, edges: EdgeBatch, directed: bool) -> Iterator[EdgeBatch]:
    """In a directed graph, the second arc of each edge that calls itself undirected."""
    import pyarrow.compute as pc

    said = pc.utf8_lower(block.text(column))
    if not directed:
        one_way = is_among(said, ONE_WAY)
        if one_way.any():
            cause = "this edge is directed, and the first ones are not. Pass --directed or --undirected"
            raise block.fault(int(one_way.argmax()), cause)
        return
    both_ways = is_among(said, BOTH_WAYS)
    if both_ways.any():
        both_ways &= mask_of(pc.not_equal(as_text(edges.sources), as_text(edges.targets)))  # a loop is one arc
        yield EdgeBatch(
            rows_where(edges.targets, both_ways),
            rows_where(edges.sources, both_ways),
            None if edges.weights is None else edges.weights[both_ways],
            {name: rows_where(cells, both_ways) for name, cells in edges.columns.items()},
        )
