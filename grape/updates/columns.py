"""A batch's further columns, in the numbers by which the graph holds them.

A word that a column's dictionary lacks gets a code past its end. The dictionary takes such words in, and so changes its
codes, only when the fragments are built anew.
"""

from typing import TypeAlias

import numpy as np

from grape.arrays import Array
from grape.graph.cells import Cells, as_text, as_times, numbers_of, text_of
from grape.graph.columns import EXACT_IN_FLOAT, TEXT, TIMES, ColumnType, text_column, typed
from grape.graph.ranges import Ranges
from grape.mpi.communicator import Communicator
from grape.updates.batch import REMOVE, UpdateBatch

Words: TypeAlias = dict[str, dict[str, int]]  # for each column of text, some words with their codes


def encoded_columns(
    batch: UpdateBatch, kinds: dict[str, ColumnType], newer: Words, comm: Communicator
) -> tuple[Array, Words]:
    """The batch's values in the graph's columns, with NaN where a row gives none, and the words among them."""
    data, words = np.full((len(batch), len(kinds)), np.nan), Words()
    for column, (name, kind) in enumerate(kinds.items()):
        if kind.kind == TIMES and kind.dictionary is not None and np.any(batch.actions != REMOVE):
            raise batch.fault(0, f"the column {name!r} has times before 1685 or after 2255, and takes no new edge")
        if name in batch.columns and kind.kind == TEXT:
            data[:, column], words[name] = _codes(batch.columns[name], kind, newer.get(name, {}), comm)
        elif name in batch.columns:
            data[:, column] = _numbers(batch, name, kind)
    return data, words


def past_the_end(kind: ColumnType, words: dict[str, int]) -> dict[str, int]:
    """Those of the words that the dictionary lacks."""
    assert kind.dictionary is not None
    return {word: code for word, code in words.items() if code >= kind.dictionary.ranges.total}


def with_words(kind: ColumnType, newer: dict[str, int], held: list[Array], comm: Communicator) -> ColumnType:
    """The column's type with the newer words in its dictionary. `held` is given the new codes."""
    assert kind.dictionary is not None
    (ranges, share), is_last = kind.dictionary, comm.rank == comm.size - 1
    kind, codes = text_column([share, text_of(sorted(newer, key=newer.__getitem__) if is_last else [])], comm)
    longer = Ranges(np.append(ranges.starts[:-1], ranges.total + len(newer)))
    found = longer.fetch(np.concatenate(codes), np.concatenate([np.empty(0), *held]).astype(np.int64), comm)
    for values, end in zip(held, np.cumsum([len(values) for values in held]), strict=True):
        values[:] = found[end - len(values) : end]
    return kind


def _codes(cells: Cells, kind: ColumnType, newer: dict[str, int], comm: Communicator) -> tuple[Array, dict[str, int]]:
    assert kind.dictionary is not None
    spelled, words = as_text(cells).fill_null("").dictionary_encode(), {}
    codes = kind.dictionary.indices_of(spelled.dictionary, comm).astype(np.float64)
    free = kind.dictionary.ranges.total + len(newer)
    for at, word in enumerate(spelled.dictionary.tolist()):
        if codes[at] < 0:
            codes[at] = newer.get(word, free)
            free += word not in newer
        words[word] = int(codes[at])
    return np.where(codes == 0, np.nan, codes)[numbers_of(spelled.indices)], words


def _numbers(batch: UpdateBatch, name: str, kind: ColumnType) -> Array:
    def converted(cells: Cells) -> Array | None:
        if kind.kind != TIMES:
            found, [numbers] = typed([cells], Communicator(), False, EXACT_IN_FLOAT)
            return None if found.kind == TEXT else numbers
        times = as_times(cells)
        if times is None:
            return cells if isinstance(cells, np.ndarray) and np.isnan(cells).all() else None
        ticks = np.where(np.isnat(times), np.nan, times.view(np.int64))
        return None if np.any(np.abs(ticks) > EXACT_IN_FLOAT) else ticks

    cells = batch.columns[name]
    if (numbers := converted(cells)) is not None:
        return numbers
    low, high = 0, len(cells)  # the first bad row is between these
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if converted(cells[:middle]) is None else (middle, high)
    wanted = "times from 1685 to 2255" if kind.kind == TIMES else "numbers"
    raise batch.fault(low, f"the graph's column {name!r} has {wanted}, and {str(cells[low])!r} is not one")
