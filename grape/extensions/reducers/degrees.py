"""Counting the degrees of a stream's ids. Each rank ends with those of its share of the ids, chosen by hash."""

from collections.abc import Iterator

import numpy as np

from grape.arrays import Array
from grape.engine.channels.merging import KeyedValues, merged_by_key
from grape.extensions.reducers.combiner import rank_of_keys
from grape.graph.cells import Ids, text_of
from grape.graph.ids import id_numbers
from grape.graph.routing import Route
from grape.graph.values import rows_where
from grape.mpi.communicator import Communicator
from grape.plugin.merges import SUM


class DegreeCounter:
    def __init__(self) -> None:
        self._integers, self._texts = KeyedValues(SUM, "a degree"), KeyedValues(SUM, "a degree")

    def add(self, ids: Ids, count: int) -> None:
        """Add `count` to the degree of each id."""
        if not isinstance(ids, np.ndarray):
            values, is_integer = id_numbers(ids)
            texts, ids = rows_where(ids, ~is_integer), values[is_integer]
            self._texts.add(texts, np.full(len(texts), count))
        self._integers.add(ids, np.full(len(ids), count))

    def totals(self, comm: Communicator) -> Iterator[tuple[Ids, Array]]:
        """This rank's integer ids with their degrees, and then its text ids with theirs. Collective."""
        nothing = np.empty(0, np.int64)
        ids, counts = self._integers.take() if self._integers else (nothing, nothing)
        yield _added_up(ids, counts, comm)
        if comm.any(bool(self._texts)):
            texts, counts = self._texts.take() if self._texts else (text_of([]), nothing)
            yield _added_up(texts, counts, comm)


def _added_up(ids: Ids, counts: Array, comm: Communicator) -> tuple[Ids, Array]:
    route = Route(rank_of_keys(id_numbers(ids)[0], comm.size), comm)
    return merged_by_key(route.send(ids), route.send(counts), SUM, "a degree")
