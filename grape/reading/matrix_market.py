"""Matrix Market's coordinate format. SciPy's reader loads the whole matrix on one rank, so it is not used."""

from pathlib import Path

import numpy as np

from grape.reading import files
from grape.reading.claims import Claim, counts, header_line
from grape.reading.numbers import NumberColumn
from grape.reading.options import ReadOptions
from grape.reading.rows import Dialect, scan
from grape.reading.source import Batches, EdgeBatch, Source, VertexBatch, as_text, numbered
from grape.transport.communicator import Communicator

_SUPPORTED = (
    ("matrix",),
    ("coordinate",),
    ("pattern", "real", "integer", "unsigned-integer", "double"),
    ("general", "symmetric"),
)


def read_matrix_market(path: Path, options: ReadOptions, comm: Communicator) -> Source:
    offset, _, banner = header_line(path, ())
    kinds = [word.lower() for word in banner[1:]]
    if banner[0].lower().lstrip("%") != "matrixmarket" or len(kinds) != 4:
        raise files.fault(path, offset, "expected '%%MatrixMarket matrix coordinate FIELD SYMMETRY'")
    for kind, supported in zip(kinds, _SUPPORTED, strict=True):
        if kind not in supported:
            raise files.fault(path, offset, f"{kind!r} is not read as a graph. Save it as {' or '.join(supported)}")
    pattern, symmetric = kinds[2] == "pattern", kinds[3] == "symmetric"
    offset, start, words = header_line(path, ("%",))
    height, width, entries = counts(path, offset, words, 3, "ROWS COLUMNS ENTRIES")
    square = height == width
    claim = Claim(path, offset, height if square else height + width, entries)
    if symmetric and not square:
        raise claim.fault("a symmetric matrix must be square")
    weighted = not pattern and not options.unweighted

    def named(numbers: np.ndarray, side: str) -> object:
        return numbers if square else as_text(numbers, side)

    def batches() -> Batches:
        weights, found = NumberColumn("weight", options.negative_weights), 0
        for rows in scan([path], start, Dialect(comments=b"%"), comm):
            rows.refuse(rows.widths != 3 - pattern, f"expected 'ROW COLUMN{'' if pattern else ' VALUE'}'")
            found += len(rows)
            yield EdgeBatch(
                named(rows.integers(rows.column(0), "row", 1, height), "row"),
                named(rows.integers(rows.column(1), "column", 1, width), "column"),
                weights.read(rows, rows.column(2)) if weighted else None,
            )
        weights.finish(comm)
        claim.verify(found, comm)
        yield VertexBatch(named(numbered(height, comm), "row"))
        yield VertexBatch(named(numbered(width, comm), "column"))

    notes = [] if square else ["bipartite: the ids are row1, row2, ... and column1, column2, ..."]
    return Source(str(path), "Matrix Market", batches(), weighted, not symmetric, symmetric, notes)
