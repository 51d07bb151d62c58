"""Lists that fragments fetch from their owners: requests go out with one shuffle, and replies with the next two."""

from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.engine.channels.messages import checked_indices
from grape.engine.shuffles.plain import Rounds, Shuffle, numbers_to_all
from grape.graph.bundle import Bundle
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.rows import Adjacency, RowRequest, reply_to
from grape.plugin.narrowing import exactly
from grape.plugin.state import Lists


class FragmentLists:
    """One fragment's view of a `grape.Lists`."""

    def __init__(self, lists: Lists, fragment: FragmentArrays, vertices: int) -> None:
        self._lists, self._fragment, self._vertices = lists, fragment, vertices
        rows = len(fragment.indices) + 1  # a fragment that is edited gains inner vertices
        self.offered = Adjacency.without_data(np.zeros(rows, np.int64), np.empty(0, lists.dtype))
        self.wanted: Array | None = None
        self.fetched = self.offered.offsets[:1], self.offered.targets
        self.arrived = False

    def offer(self, offsets: Array, items: Array) -> None:
        offsets = np.require(offsets[: self._fragment.inner + 1], np.int64, ["C", "W", "E"])
        sound = len(offsets) == self._fragment.inner + 1 and 0 <= offsets[0] <= offsets[-1] <= len(items)
        if not sound or np.any(offsets[1:] < offsets[:-1]):
            raise ValueError("offer needs g.inner + 1 offsets that rise and stay within the items")
        items = np.require(exactly(items, self._lists.dtype, self._lists.name), requirements=["C", "W"])
        self.offered = Adjacency.without_data(offsets, items)

    def fetch(self, indices: Any) -> None:
        self.wanted = checked_indices(indices, self._vertices, f"{self._lists.name}.fetch")
        self.fetched = np.zeros(1, np.int64), np.empty(0, self._lists.dtype)  # frees the last batch for the next


class ListsChannel:
    """A bundle's lists of one declaration."""

    def __init__(self, lists: Lists, bundle: Bundle, partition: Partition) -> None:
        self._bundle, self._partition = bundle, partition
        self._no_rows = Adjacency.without_data(np.zeros(1, np.int64), np.empty(0, lists.dtype))
        self.parts = [FragmentLists(lists, fragment, len(partition.vertex_map)) for fragment in bundle.fragments]

    @property
    def is_pending(self) -> bool:
        return any(part.wanted is not None for part in self.parts)

    def has_news(self, place: int) -> bool:
        return self.parts[place].arrived

    def forget_news(self) -> None:
        for part in self.parts:
            part.arrived = False

    def deliver(self) -> Rounds[None]:
        request = yield from self._request()
        keys, counts = yield from numbers_to_all(request.keys, request.counts)
        reply = reply_to(keys, self._offered(), self._no_rows)
        lengths, _ = yield from numbers_to_all(np.diff(reply.offsets).astype(np.uint32), counts)
        items, _ = yield from numbers_to_all(reply.targets, np.diff(reply.offsets[starts_of(counts)]))
        del reply
        self._hand_out(request.take(Adjacency.without_data(starts_of(lengths), items)))

    def _request(self) -> Rounds[RowRequest]:
        """The vertex map is asked only for the vertices that their fragment does not have."""
        wanting = zip(self._bundle.fragments, self.parts, strict=True)
        located = [_located(fragment, part.wanted) for fragment, part in wanting if part.wanted is not None]
        indices, owners, numbers = np.concatenate([np.empty((3, 0), np.int64), *located], axis=1)
        unknown = np.flatnonzero(owners < 0)
        owners[unknown], numbers[unknown] = yield Shuffle.look_up, (self._partition.locate, indices[unknown])
        return RowRequest(owners, numbers, self._partition.holder, len(self._bundle.copies.starts) - 1)

    def _offered(self) -> dict[int, Adjacency]:
        return {f.number: part.offered for f, part in zip(self._bundle.fragments, self.parts, strict=True)}

    def _hand_out(self, rows: Adjacency) -> None:
        """`rows` has what the fragments wanted, one after another."""
        first = 0
        for part in self.parts:
            if part.wanted is not None:
                offsets = rows.offsets[first : first + len(part.wanted) + 1]
                part.fetched = offsets - offsets[0], rows.targets[offsets[0] : offsets[-1]]
                first += len(part.wanted)
                part.wanted, part.arrived = None, True


def _located(fragment: FragmentArrays, indices: Array) -> Array:
    """Three rows: the indices, their owners or -1 where this fragment does not know, and their numbers there."""
    numbers = fragment.local(indices).astype(np.int64)
    owners = np.where(numbers < 0, -1, fragment.number)
    outer = np.flatnonzero(numbers >= fragment.inner)
    copies = numbers[outer] - fragment.inner
    owners[outer], numbers[outer] = fragment.outer_owners[copies], fragment.outer_numbers[copies]
    return np.stack((indices, owners, numbers))
