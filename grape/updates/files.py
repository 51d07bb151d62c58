"""Batches of updates from a file, a folder of parts, a pipe or a table in memory."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import is_among, mask_of
from grape.loading.blocks import TextBlock
from grape.loading.columnar import TypedTable, blocks_of, sample_of
from grape.loading.describing.samples import Column, Sample
from grape.loading.description import Block
from grape.loading.formats import format_of
from grape.loading.readers.parquet import ParquetFiles
from grape.loading.text import files, tokens
from grape.loading.text.layout import SAMPLE_ROWS, TITLE_ROWS, Layout, detect_in
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.table import rows_of_data
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.places import Location, path_of
from grape.updates.batch import BadRow, UpdateBatch, bad_row, joined
from grape.updates.lines import NumberedRows, arriving_blocks, is_stream, name_of, numbered_rows, origin_of
from grape.updates.tables import UpdateReader, UpdateRoles


class LabelledRows(NamedTuple):
    """Some consecutive rows."""

    rows: UpdateBatch
    labels: dict[int, str | None]  # by the number of the row at which a label starts. None is for an empty line


def read_batches(place: Place, reader: UpdateReader, comm: Communicator) -> Iterator[UpdateBatch]:
    """The first rank reads, and every rank gets each batch. A file's header is checked at once."""
    pieces = file_pieces(place, reader) if comm.rank == 0 else iter(())
    if not is_stream(place) and (first := next(pieces, None)):
        pieces = chain([first], pieces)
    batches = map(reader.with_each_edge_once, _batches(pieces, place))
    return iter(lambda: comm.bcast(next(batches, None)), None)


def file_pieces(place: Place, reader: UpdateReader, action: int | None = None) -> Iterator[LabelledRows]:
    """`action` is as for `UpdateReader.rows`."""
    if reader.has_nodes:
        raise GrapeError("a file cannot name the nodes of this NetworkX graph. Use grape.load, and update with tuples")
    parts = [path_of(place)] if is_stream(place) else files.parts_of(path_of(place))
    if not is_stream(place) and format_of(parts[0]) == "parquet":
        table = ParquetFiles(path_of(place), Communicator())
        yield from table_pieces(table, reader, reader.roles(sample_of(table)), action, origin_of(place, ", row %d"), 1)
    else:
        for part in parts:
            yield from _text_pieces(part, reader, action)


def table_pieces(
    table: TypedTable, reader: UpdateReader, roles: UpdateRoles, action: int | None, origin: str, first: int
) -> Iterator[LabelledRows]:
    """Its rows are numbered from `first`."""
    for block in blocks_of(table, roles.columns, Communicator()):
        numbers = np.arange(first, first + len(block.columns[roles.source]))
        block.fault = partial(_fault, origin, first)
        yield _piece(block, reader, roles, numbers, origin, action)
        first += len(numbers)


def _fault(origin: str, first: int, row: int, cause: str) -> BadRow:
    return bad_row(origin, first + row, cause)


def _batches(pieces: Iterator[LabelledRows], place: Place) -> Iterator[UpdateBatch]:
    """A batch ends where the label changes. In a stream an empty line ends it too, so that it need not wait.

    Without labels, a file is one batch that has its name, and a stream's batches are numbered.
    """
    label, pending, past, streams = "", list[UpdateBatch](), set[str](), is_stream(place)

    def ended() -> Iterator[UpdateBatch]:
        if pending:
            batch = joined(pending)
            batch.label = label or (str(len(past) + 1) if streams else Path(name_of(place)).absolute().name)
            past.add(batch.label)
            pending.clear()
            yield batch

    for rows, labels in pieces:
        starts = sorted(labels)
        bounds = [*rows.numbers.searchsorted(starts).tolist(), len(rows)]
        for start, (begin, end) in zip(starts, pairwise(bounds), strict=True):
            if labels[start] != label:
                yield from ended()
            label = label if (new := labels[start]) is None else new
            if begin < end and label in past:
                raise rows.fault(begin, f"the batch {label!r} has ended already. Keep each batch's rows together")
            if begin < end:
                pending.append(rows if end - begin == len(rows) else rows.rows_at(np.arange(begin, end)))
    yield from ended()


def _piece(
    block: Block, reader: UpdateReader, roles: UpdateRoles, numbers: Array, origin: str, action: int | None
) -> LabelledRows:
    labels: dict[int, str | None] = dict.fromkeys(numbers[:1].tolist(), "")
    if roles.batch is not None and action is None and len(numbers):
        import pyarrow.compute as pc

        text = block.text(roles.batch)
        for row in np.flatnonzero(is_among(text, [""]))[:1].tolist():
            raise block.fault(row, "the batch is missing. Give every row its batch's number or name")
        for row in np.flatnonzero(mask_of(pc.starts_with(text, "#")))[:1].tolist() if roles.batch == 0 else ():
            raise block.fault(row, "this may be a comment or an update. Remove it, or give it a label without #")
        starts = np.append(0, np.flatnonzero(mask_of(pc.not_equal(text[1:], text[:-1]))) + 1)
        labels = {int(numbers[row]): text[row].as_py() for row in starts.tolist()}
    return LabelledRows(reader.rows(block, roles, numbers, origin, action), labels)


def _text_pieces(path: Location, reader: UpdateReader, action: int | None) -> Iterator[LabelledRows]:
    """The layout is told as soon as the header and one row are there, since a pipe's next lines may take long."""
    schema, blocks, head = reader.schema, arriving_blocks(path), b""
    for block in chain(blocks, [b""]):
        head += block
        layout = _layout(path, head, reader)
        is_known = reader.is_header(layout.names) if layout.names else _fits_without_header(path, layout, reader)
        has_a_row, is_past_any_title = layout.start < len(head), head.count(b"\n") > SAMPLE_ROWS
        if has_a_row if is_known else is_past_any_title:
            break
    if not block and not head.strip():
        return
    if not is_known:
        own = f"of the graph's file, {','.join(schema.names)}, or " if any(schema.names) else ""
        raise GrapeError(f"{name_of(path)}: updates need the header {own}batch,action,source,target,weight")
    names = layout.names or schema.names[: layout.width]
    roles = reader.roles(Sample(name_of(path), [Column(n, partial(layout.column, c)) for c, n in enumerate(names)]))
    separator = layout.dialect.separator
    is_written_alike = not schema.names or separator == tokens.separator_of(schema.separator or " ")
    sample = [] if roles.weight is None else layout.column(roles.weight)
    weights = NumberColumn.like("weight", sample, separator, schema.decimal if is_written_alike else None)

    def piece_of(rows: NumberedRows) -> LabelledRows:
        empty_lines = rows.numbers[rows.widths == 0].tolist() if is_stream(path) else []
        rows = rows_of_data(rows.where(rows.widths > 0), layout, may_be_short=roles.action is not None)
        block = TextBlock(rows, weights, weight_key=schema.weight_key)
        piece = _piece(block, reader, roles, rows.numbers, origin_of(path, ", line %d"), action)
        piece.labels.update(dict.fromkeys(empty_lines))
        return piece

    for rows in numbered_rows(path, chain([head], blocks), layout.start, layout.dialect):
        yield from _up_to_a_bad_row(piece_of, rows)
    weights.finish(Communicator())


def _up_to_a_bad_row(piece_of: Callable[[NumberedRows], LabelledRows], rows: NumberedRows) -> Iterator[LabelledRows]:
    """The batches above a bad row are applied, however many lines arrived together."""
    try:
        yield piece_of(rows)
    except BadRow as bad:
        yield from _up_to_a_bad_row(piece_of, rows.where(rows.numbers < bad.number))
        raise


def _layout(path: Location, head: bytes, reader: UpdateReader) -> Layout:
    """The graph's separator holds if all the first lines have it."""
    schema = reader.schema
    lines = [line for line in re.split(rb"[\r\n]+", head, maxsplit=TITLE_ROWS)[:TITLE_ROWS] if line[:1] not in b"#%"]
    mark = schema.separator if schema.separator and all(schema.separator.encode() in line for line in lines) else None

    layout = detect_in(path, 0, head, reader.is_header, schema.header or None, 2, mark)
    if layout.names and not any(schema.names) and not reader.is_header(layout.names):
        return detect_in(path, 0, head, reader.is_header, False, 2, mark)
    return layout


def _fits_without_header(path: Location, layout: Layout, reader: UpdateReader) -> bool:
    schema = reader.schema
    if not layout.sample or not (is_stream(path) or (schema.format or format_of(path)) in ("edges", "csv")):
        return False
    if any(schema.names):
        return layout.width == len(schema.names) and not layout.may_be_headed
    return layout.width == len(schema.names) or ((schema.source, schema.target) == (0, 1) and layout.width == 2)
