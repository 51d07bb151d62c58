"""Counting the degrees of a stream's ids. Each rank ends with those of its share of the ids, chosen by hash."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.extensions.reducers.combiner import WAITING_MESSAGES, Combiner, rank_of_keys
from grape.graph.cells import Ids, numbers_of, text_of
from grape.graph.routing import Route
from grape.graph.values import concatenate, take
from grape.mpi.communicator import Communicator
from grape.plugin.id_keys import id_numbers
from grape.plugin.merges import SUM


class DegreeCounter:
    def __init__(self) -> None:
        self._integers = Combiner(SUM)
        self._texts: list[tuple[Any, Array]] = []  # (ids, counts), of which the first has been merged
        self._waiting = 0

    def add(self, ids: Ids, count: int) -> None:
        """Add `count` to the degree of each id."""
        if not isinstance(ids, np.ndarray):
            values, is_integer = id_numbers(ids)
            texts, ids = take(ids, np.flatnonzero(~is_integer)), values[is_integer]
            self._texts.append((texts, np.full(len(texts), count)))
            self._waiting += len(texts)
            if self._waiting > max(WAITING_MESSAGES, len(self._texts[0][0])):
                self._texts, self._waiting = [_merged(self._texts)], 0
        self._integers.add_all(ids, np.full(len(ids), count))

    def totals(self, comm: Communicator) -> Iterator[tuple[Ids, Array]]:
        """This rank's integer ids with their degrees, and then its text ids with theirs. Collective."""
        nothing = np.empty(0, np.int64)
        ids, counts = self._integers.arrays() or (nothing, nothing)
        route, arrived = Route(rank_of_keys(ids, comm.size), comm), Combiner(SUM)
        arrived.add_all(route.send(ids), route.send(counts))
        yield arrived.arrays() or (nothing, nothing)
        if comm.any(bool(self._texts)):
            texts, counts = _merged([(text_of([]), nothing), *self._texts])
            route = Route(rank_of_keys(id_numbers(texts)[0], comm.size), comm)
            yield _merged([(route.send(texts), route.send(counts))])


def _merged(parts: list[tuple[Any, Array]]) -> tuple[Any, Array]:
    encoded = concatenate([texts for texts, _ in parts]).dictionary_encode()
    totals = np.zeros(len(encoded.dictionary), np.int64)
    np.add.at(totals, numbers_of(encoded.indices), np.concatenate([counts for _, counts in parts]))
    return encoded.dictionary, totals
