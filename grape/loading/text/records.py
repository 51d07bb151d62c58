"""Small tables with known columns, such as queries and traces, read as tolerantly as graphs."""

from collections.abc import Iterator

import numpy as np

from grape.arrays import Array
from grape.graph.cells import Ids, as_text, numbers_of
from grape.loading.text import files
from grape.loading.text.layout import Layout, detect, plain_name
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Rows
from grape.loading.text.table import find_column, table_rows
from grape.mpi.communicator import Communicator
from grape.places import Location


class Records:
    """Every rank reads all of the file. Without a header, the columns are `names` in order."""

    def __init__(self, path: Location, names: list[str], optional: int = 0) -> None:
        """The last `optional` names may be absent."""
        self._parts = files.parts_of(path)
        wanted = {plain_name(name) for name in names}
        self.layout: Layout = detect(self._parts[0], lambda cells: len(wanted & set(map(plain_name, cells))) > 1, None)
        given, needed = self.layout.names, names[: len(names) - optional]
        if given is None and not len(needed) <= self.layout.width <= len(names):
            raise files.fault(self._parts[0], self.layout.start, f"expected the columns {', '.join(needed)}")
        given = given or names[: self.layout.width]
        present = [name for name in names if name in needed or plain_name(name) in map(plain_name, given)]
        self.columns = {name: find_column(given, name, path) for name in present}

    def __iter__(self) -> Iterator[Rows]:
        return table_rows(self._parts, self.layout, Communicator())

    def numbers(self, name: str, negative: bool = True) -> NumberColumn:
        """What reads this column's numbers, with the decimal mark that its first rows show."""
        sample = self.layout.column(self.columns[name])
        return NumberColumn.like(name, sample, self.layout.dialect.separator, negative=negative)


def coded(pieces: list[Ids]) -> Array:
    """A number for each label: in rising order if all are integers, else in order of first appearance."""
    import pyarrow as pa

    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.unique(np.concatenate([np.empty(0, np.int64), *pieces]), return_inverse=True)[1]
    labels = pa.concat_arrays([as_text(piece) for piece in pieces])
    return numbers_of(labels.dictionary_encode().indices).astype(np.int64)


def runs_of(codes: Array) -> list[Array]:
    """The rows with each code, in order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]) if len(codes) else []
