"""Following a description: from the rows of any format to the batches of edges that a run needs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Ids, as_text, is_among, mask_of
from grape.graph.values import rows_where
from grape.loading import missing_ids, spellings
from grape.loading.describing.names import BOTH_WAYS, ONE_WAY
from grape.loading.description import Block, Description, Roles
from grape.loading.missing_ids import MissingIdCheck
from grape.loading.options import ReadOptions
from grape.loading.schema import IdForm, Schema
from grape.loading.source import UNUSED_WEIGHTS, Batches, EdgeBatch, Source, VertexBatch
from grape.mpi.communicator import Communicator


def follow(description: Description, options: ReadOptions, comm: Communicator) -> Source:
    """The input as a source of batches. Where its ids may be of two kinds, the algorithm can settle that."""
    if options.bipartite and description.lists_vertices:
        raise GrapeError(f"{description.name}: it lists its vertices as one kind, so leave out --bipartite")
    if options.missing_id is not None and not description.may_lack_ids:
        raise GrapeError(f"{description.name}: each of its edges has both ends, so leave out --missing-id")
    if options.bipartite is not None:
        description.bipartite = options.bipartite
    elif description.unclear_kinds:
        if not options.two_sided:
            raise GrapeError(description.unclear_kinds)
        description.bipartite = True
    if options.literal_ids:
        description.untyped_ids = None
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
        notes=[*_notes_on_columns(description, roles), *description.notes],
        nodes=description.nodes,
        text_ids=description.text_ids,
        may_vary_spelling=description.untyped_ids is not None,
        repeats=description.repeats if roles.weight is not None or description.repeats == "keep" else None,
        schema=_schema(description, roles, options),
    )
    if not options.unweighted:
        source.notes += description.notes_on_weight
    elif description.roles.weight is not None:
        source.notes.append(UNUSED_WEIGHTS)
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
        column_named = description.column_named or roles.further.get
        roles.further = {name: column for name in options.edge_columns if (column := column_named(name)) is not None}
    return roles


def _schema(description: Description, used: Roles, options: ReadOptions) -> Schema:
    schema = replace(
        description.schema,
        prefixes=list(description.prefixes) if description.bipartite else None,
        untyped_ids=description.untyped_ids,
        literal_ids=options.literal_ids,
        missing_id=options.missing_id,
        decimal=description.schema.decimal or options.decimal,
    )
    if schema.names:
        return replace(schema, source=used.source, target=used.target, weight=used.weight, direction=used.direction)
    return replace(schema, weight_key=options.weight_column or "weight")


def _notes_on_columns(description: Description, used: Roles) -> Iterator[str]:
    """How the summary shows the columns that a run used. A format that fixes its columns shows none."""
    if description.names:
        roles: dict[int | None, str] = dict.fromkeys(used.further.values(), "data")
        roles |= {used.direction: "direction", used.weight: "weight", used.source: "source", used.target: "target"}
        shown = (f"{name or at + 1} = {roles.get(at, 'unused')}" for at, name in enumerate(description.names))
        yield f"columns: {', '.join(shown)}"
    if description.first_row:
        first = dict(enumerate(description.first_row))
        shown = (first.get(column, "") for column in (used.source, used.target, used.weight) if column is not None)
        yield f"first edge: {' '.join(map(repr, shown))}"


def _batches(
    description: Description, roles: Roles, options: ReadOptions, source: Source, comm: Communicator
) -> Batches:
    used = (roles.source, roles.target, roles.weight, roles.direction, *roles.further.values())
    form, markers = description.untyped_ids, missing_ids.markers_of(options.missing_id)
    check = MissingIdCheck(form, options.missing_id)
    for block in description.scan({column for column in used if column is not None}):
        if isinstance(block, VertexBatch):
            yield missing_ids.without(block, markers) if markers else block
            continue
        if markers:
            block, *with_one_end = missing_ids.split_off(block, roles, markers)
            for side, rows in enumerate(with_one_end):
                yield VertexBatch(_ends(rows, side, description, check))
        edges = _edges(block, roles, description, options, check)
        yield edges
        if roles.direction is not None:
            both_ways = undirected_rows(block, roles.direction, description.directed, options.directed)
            if both_ways.any():
                yield _reverse_arcs(edges, both_ways)
    source.comments = description.comments
    if description.id_ranges:
        yield from description.numbered_vertices(description.id_ranges, comm)
    if form is not None and check.finish(comm):
        source.schema.untyped_ids = None  # words such as NA are ids in later rows too


def _ends(block: Block, side: int, description: Description, check: MissingIdCheck) -> Ids:
    """The ids of the block's sources (side 0) or targets (side 1)."""
    role, column = ("target", description.roles.target) if side else ("source", description.roles.source)
    return description.of_kind(ids_in(block, column, role, description.untyped_ids, check), side)


def ids_in(block: Block, column: int, role: str, form: IdForm | None, check: MissingIdCheck) -> Ids:
    """A column's ids as they were meant."""
    ids = spellings.as_meant(block.ids(column, role), form)
    if form is not None:
        check.add(block, ids, role)
        spellings.refuse_shortened(block, ids, role)
    return ids


def _edges(
    block: Block, roles: Roles, description: Description, options: ReadOptions, check: MissingIdCheck
) -> EdgeBatch:
    sources, targets = (_ends(block, side, description, check) for side in (0, 1))
    edges = EdgeBatch(sources, targets, columns={name: block.cells(column) for name, column in roles.further.items()})
    if roles.weight is not None:
        edges.weights = block.weights(roles.weight)
        if not options.negative_weights and edges.weights.min(initial=0) < 0:
            row = int(np.argmax(edges.weights < 0))
            raise block.fault(row, "the weight is negative, and it must be zero or more here")
    return edges


def undirected_rows(block: Block, column: int, seems_directed: bool | None, asked_directed: bool | None) -> Array:
    """Which edges of a directed graph call themselves undirected. The first rows decided whether it is one."""
    import pyarrow.compute as pc

    said = pc.utf8_lower(block.text(column))
    both_ways = is_among(said, BOTH_WAYS)
    if asked_directed:
        return both_ways
    expected = both_ways | is_among(said, ("", *ONE_WAY) if seems_directed else ("",))
    if not expected.all():
        row = int(expected.argmin())
        cause = f"the direction {said[row].as_py()!r} does not fit the first rows. Pass --directed or --undirected"
        raise block.fault(row, cause)
    return both_ways if seems_directed else np.zeros_like(both_ways)


def _reverse_arcs(edges: EdgeBatch, both_ways: Array) -> EdgeBatch:
    """The second arc of each of these edges. A loop is one arc."""
    import pyarrow.compute as pc

    keep = both_ways & mask_of(pc.not_equal(as_text(edges.sources), as_text(edges.targets)))
    return EdgeBatch(
        sources=rows_where(edges.targets, keep),
        targets=rows_where(edges.sources, keep),
        weights=None if edges.weights is None else edges.weights[keep],
        columns={name: rows_where(cells, keep) for name, cells in edges.columns.items()},
    )
