"""Writing an answer: indices become ids a batch at a time, on their way to the writers."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import arrow
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator
from grape.options import Place, ResultOptions
from grape.plugin.column import Column
from grape.results.answer import Answer
from grape.results.rows import ResultRows, flat, rows_at
from grape.results.tables import EDGE_KEYS, ResultTable, agreed_columns, converted, every_vertex, keyed_table
from grape.results.writing.blocks import OutputBlock, OutputColumn
from grape.results.writing.graphs import GRAPH_FORMATS, write_graph
from grape.results.writing.json_values import json_ready, write_json
from grape.results.writing.parts import part_of_folder
from grape.results.writing.tables import TABLE_SUFFIXES, checked_suffix, write_file


def output_format(place: Place, parts: bool = False) -> str:
    """The suffix that names the format of a run's output."""
    return checked_suffix(place, TABLE_SUFFIXES if parts else (*TABLE_SUFFIXES, *GRAPH_FORMATS))


def write_answer(answer: Answer, options: ResultOptions, comm: Communicator) -> list[str]:
    """Gives notes for the user."""
    assert options.output is not None
    if not (answer.listing or answer.table):
        if answer.value is None:
            raise GrapeError(f"{options.output}: the plugin has no result to write. Give it a variable, or assemble")
        if checked_suffix(options.output) == ".json" and not options.parts:
            if comm.rank == 0:
                write_json(options.output, answer.value)
            return []
    rows = rows_of(answer, comm, in_order=not options.parts)
    return write_rows(options.output, rows, answer.vertex_map, comm, options.exact_ids, parts=options.parts)


def rows_of(answer: Answer, comm: Communicator, in_order: bool = True) -> Iterable[ResultRows]:
    """This rank's batches of the listing, or else of the table, or else of the value."""
    if answer.listing:
        return answer.listing()
    if answer.table:
        return answer.table.ordered_batches(comm) if in_order else answer.table.own_batches()
    return [_value_rows(answer.value)] if comm.rank == 0 else []


def write_rows(
    place: Place,
    rows: Iterable[ResultRows],
    vertex_map: VertexMap | None,
    comm: Communicator,
    exact_ids: bool = False,
    suffix: str | None = None,
    parts: bool = False,
) -> list[str]:
    """Each rank passes its own batches, any number of them. Gives notes for the user.

    One file has every rank's first batch in the order of the ranks, then every rank's second, and so on.
    `vertex_map` is needed only for columns of ids.
    """
    suffix, blocks = suffix or checked_suffix(place), blocks_of(rows, vertex_map, comm)
    with part_of_folder(place, suffix, comm) if parts else nullcontext(place) as path:
        escaped = comm.sum(write_file(path, suffix, blocks, Communicator() if parts else comm, exact_ids))
    if not escaped:
        return []
    return [
        f"{escaped:,} text value(s) that a spreadsheet would run as a formula start with ' in {place}. "
        "Pass --exact-ids to write them as they are"
    ]


def write_answer_on_graph(answer: Answer, partition: Partition, place: Place, comm: Communicator) -> None:
    """Write the graph with the table's columns on its vertices. A table of edges takes the place of its edges."""
    if answer.table is None or not (answer.table.has_every_vertex or answer.table.keys == EDGE_KEYS):
        raise GrapeError(f"{place}: this result has no row for each vertex or edge to put on a graph. Write .csv")
    given, ids = blocks_of(answer.table.ordered_batches(comm), answer.vertex_map, comm), partition.vertex_map
    if answer.table.keys == EDGE_KEYS:
        vertices, edges = blocks_of(every_vertex(ids, comm).ordered_batches(comm), ids, comm), given
    else:
        vertices, edges = given, blocks_of(_all_edges(partition, comm).ordered_batches(comm), ids, comm)
    write_graph(place, output_format(place), vertices, edges, partition.facts.directed, comm)


def blocks_of(rows: Iterable[ResultRows], vertex_map: VertexMap | None, comm: Communicator) -> Iterator[OutputBlock]:
    """One block on every rank in each round, since looking up ids is collective. A rank that is done has no rows."""
    remaining = iter(rows)
    while True:
        batch = next(remaining, None)
        if not comm.any(batch is not None):
            return
        like = agreed_columns([batch] if batch else [], "listing", comm)
        if like:
            block = flat(converted(batch or {}, like))
            yield {name: _cells(column, vertex_map, comm) for name, column in block.items()}


def _cells(column: Column, vertex_map: VertexMap | None, comm: Communicator) -> OutputColumn:
    import pyarrow as pa

    if column.ids and vertex_map is not None:
        return OutputColumn(vertex_map.id_column(column.values, comm))
    values = arrow(column.values.astype(str) if column.values.dtype.kind == "c" else column.values)
    if column.infinite is None:
        return OutputColumn(values)
    is_finite = pa.py_buffer(np.packbits(column.values != column.infinite, bitorder="little"))
    return OutputColumn(pa.Array.from_buffers(values.type, len(values), [is_finite, values.buffers()[1]]), True)


def _value_rows(value: Any) -> ResultRows:
    """A value as a table: a row for each entry of a dictionary or list, else one row."""

    def column(items: list[Any]) -> Column:
        if all(type(item) is float or (type(item) is int and abs(item) < 2**63) for item in items):
            return Column(np.array(items))
        texts = [item if isinstance(item, str) else json.dumps(json_ready(item)) for item in items]
        return Column(np.array(texts, str))

    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {"key": column(list(value)), "value": column(list(value.values()))}
    return {"value": column(value if isinstance(value, list) else [value])}


def edge_rows(sources: Array, targets: Array, data: Array, facts: Facts) -> ResultRows:
    """From arcs between indices. An undirected edge has one row, from its smaller end."""
    rows = {"source": Column(sources, ids=True), "target": Column(targets, ids=True)}
    if facts.weighted:
        rows["weight"] = Column(data[:, 0].astype(np.float64))
    return rows if facts.directed else rows_at(rows, sources <= targets)


def _all_edges(partition: Partition, comm: Communicator) -> ResultTable:
    parts = list[ResultRows | None]()
    for fragment in partition.fragments:
        indices, (offsets, targets, data) = fragment.indices.astype(np.int64), fragment.rows
        parts.append(edge_rows(np.repeat(indices, np.diff(offsets)), indices[targets], data, partition.facts))
    table = keyed_table(parts, "edge_table", partition.vertex_map, comm, partition.facts.multigraph)
    assert table is not None  # there is at least one fragment
    return table
