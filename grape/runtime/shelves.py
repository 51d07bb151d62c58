"""Lists that fragments fetch from their owners: requests go out with one shuffle, and replies with the next."""

from typing import Any

import numpy as np

from grape.arrays import Array, distinct, grouped, starts_of
from grape.fragments.adjacency import Adjacency
from grape.fragments.bundle import Bundle
from grape.fragments.cutting import Partition, copy_rows
from grape.runtime.channels import TO_COPIES, TO_OWNERS, Channel
from grape.transport.communicator import as_bytes


class FragmentShelf:
    """One fragment's view of a `grape.Lists`."""

    def __init__(self, inner: int, vertices: int, dtype: np.dtype[Any]) -> None:
        self._vertices, self._dtype = vertices, dtype
        self.offered = _rows(np.zeros(inner + 1, np.int64), np.empty(0, dtype))
        self.wanted: Array | None = None
        self.fetched = self.offered.offsets[:1], self.offered.targets
        self.arrived = False

    def offer(self, offsets: Array, items: Array) -> None:
        offsets = np.require(offsets[: len(self.offered.offsets)], np.int64, ["C", "W"])
        sound = len(offsets) == len(self.offered.offsets) and 0 <= offsets[0] <= offsets[-1] <= len(items)
        if not sound or np.any(np.diff(offsets) < 0):
            raise ValueError("offer needs g.inner + 1 offsets that rise and stay within the items")
        self.offered = _rows(offsets, np.require(items, self._dtype, ["C", "W"]))

    def fetch(self, indices: Array) -> None:
        self.wanted = np.array(indices, np.int64)
        if len(self.wanted) and not 0 <= self.wanted.min() <= self.wanted.max() < self._vertices:
            raise IndexError("fetch takes indices of the whole graph, such as g.index[v]")
        self.fetched = np.zeros(1, np.int64), np.empty(0, self._dtype)  # frees the last batch for the next


class ListsChannel(Channel):
    directions = (TO_OWNERS, TO_COPIES)
    settles = True

    def __init__(self, dtype: np.dtype[Any], tag: int, bundle: Bundle, partition: Partition) -> None:
        self._dtype, self._tag, self._partition, self._bundle = dtype, tag, partition, bundle
        self._peers = len(bundle.copies.starts) - 1
        vertices = partition.catalog.facts.vertices
        self.shelves = [FragmentShelf(fragment.inner, vertices, dtype) for fragment in bundle.fragments]
        self._sections: dict[int, list[Array]] = {}  # what is to be written next, by peer

    def measure(self, direction: int, touched: Array | None, sizes: Array) -> bool:
        asking = direction == TO_OWNERS and self._ask()
        for peer, arrays in self._sections.items():
            sizes[peer + 1] += sum(8 + _padded(array.nbytes) for array in arrays)
        return asking or bool(self._sections)

    def write(self, direction: int, out: Array, cursors: Array) -> None:
        for peer, arrays in self._sections.items():
            for array in arrays:
                at = cursors[peer]
                out[at : at + 8].view(np.uint32)[:] = self._tag, len(array)
                out[at + 8 : at + 8 + array.nbytes] = as_bytes(array)
                cursors[peer] += 8 + _padded(array.nbytes)
        self._sections = {}

    def read(self, direction: int, data: Array, cursors: Array, ends: Array) -> None:
        def take(peer: int, dtype: Any) -> Array:
            at = cursors[peer]
            size = int(data[at + 4 : at + 8].view(np.uint32)[0]) * np.dtype(dtype).itemsize
            cursors[peer] += 8 + _padded(size)
            return data[at + 8 : at + 8 + size].view(dtype)

        waiting = [p for p in range(self._peers) if cursors[p] < ends[p]]
        peers = [p for p in waiting if data[cursors[p] : cursors[p] + 4].view(np.int32)[0] == self._tag]
        if direction == TO_OWNERS:
            self._sections = {peer: self._reply(take(peer, np.int32)) for peer in peers}
        else:
            self._replies = {peer: _rows(starts_of(take(peer, np.uint32)), take(peer, self._dtype)) for peer in peers}

    def settle(self, touched: Array | None) -> None:
        for shelf, asked in zip(self.shelves, self._asked, strict=True):
            shelf.arrived = asked is not None
            if asked is not None:
                lengths = np.zeros(sum(len(places) for _, places, _ in asked), np.int64)
                for peer, places, picks in asked:
                    lengths[places] = np.diff(self._replies[peer].offsets)[picks]
                offsets = starts_of(lengths)
                fetched = _rows(offsets, np.empty(offsets[-1], self._dtype))
                for peer, places, picks in asked:
                    copy_rows(self._replies[peer], picks, fetched, offsets[places])
                shelf.fetched = offsets, fetched.targets
        self._replies = {}

    def _ask(self) -> bool:
        """Notes for each fragment and peer where in its request, and where in the peer's reply, its lists stand."""
        self._asked: list[list[tuple[int, Array, Array]] | None] = [None] * len(self.shelves)
        requests: dict[int, list[Array]] = {}
        for number, shelf in enumerate(self.shelves):
            if shelf.wanted is not None:
                owners, _ = self._partition.ownership.locate(shelf.wanted)
                order, counts = grouped(self._partition.holder[owners], self._peers)
                asked = self._asked[number] = []
                for peer, places in enumerate(np.split(order, np.cumsum(counts)[:-1])):
                    if len(places):
                        before = sum(map(len, requests.setdefault(peer, [])))
                        requests[peer].append(shelf.wanted[places])
                        asked.append((peer, places, before + np.arange(len(places))))
                shelf.wanted = None
        self._sections = {peer: [np.concatenate(parts).astype(np.int32)] for peer, parts in requests.items()}
        return any(asked is not None for asked in self._asked)

    def _reply(self, indices: Array) -> list[Array]:
        owners, numbers = self._partition.ownership.locate(indices)
        shelves = {f.number: shelf.offered for f, shelf in zip(self._bundle.fragments, self.shelves, strict=True)}
        places = {owner: np.flatnonzero(owners == owner) for owner in distinct(owners).tolist()}
        lengths = np.empty(len(indices), np.uint32)
        for owner, at in places.items():
            lengths[at] = shelves[owner].offsets[numbers[at] + 1] - shelves[owner].offsets[numbers[at]]
        offsets = starts_of(lengths)
        rows = _rows(offsets, np.empty(offsets[-1], self._dtype))
        for owner, at in places.items():
            copy_rows(shelves[owner], numbers[at], rows, offsets[at])
        return [lengths, rows.targets]


def _rows(offsets: Array, items: Array) -> Adjacency:
    return Adjacency(offsets, items, np.empty((len(items), 0), np.uint8))


def _padded(size: int) -> int:
    return (size + 7) & ~7
