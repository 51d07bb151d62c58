"""Routing arcs to ranks by source, into sorted rows without repeats."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.compiling.primitives import prefetch, u32, u64
from grape.reading.options import REPEATS
from grape.transport.communicator import Communicator

ROUND_ARCS = 1 << 18  # what a rank sends at a time, which bounds the buffers
_MIN, _MAX, _SUM, _REFUSE = range(len(REPEATS))


class Arcs(NamedTuple):
    """`data` has a row for each arc: its weight if the graph has weights, then further columns."""

    sources: Array
    targets: Array
    data: Array


class Adjacency(NamedTuple):
    """CSR rows: row r has targets[offsets[r]:offsets[r + 1]], and the same rows of `data`."""

    offsets: Array
    targets: Array
    data: Array

    def arcs(self, sources: Array, names: Array | None = None) -> Iterator[Arcs]:
        """The arcs in bounded pieces. `sources` names the rows, and `names` the targets if they need it."""
        for rows in self.rounds():
            span = slice(self.offsets[rows.start], self.offsets[rows.stop])
            lengths = np.diff(self.offsets[rows.start : rows.stop + 1])
            targets = self.targets[span] if names is None else names[self.targets[span]]
            yield Arcs(np.repeat(sources[rows], lengths).astype(np.int32), targets.astype(np.int32), self.data[span])

    def rounds(self) -> list[slice]:
        """Consecutive runs of rows, each with about as many arcs as a round takes."""
        marks = np.arange(ROUND_ARCS, self.offsets[-1], ROUND_ARCS)
        cuts = sorted({0, *np.searchsorted(self.offsets, marks).tolist(), len(self.offsets) - 1})
        return [slice(begin, end) for begin, end in zip(cuts, cuts[1:], strict=False)]


class Block(NamedTuple):
    """The rows of the consecutive vertices first, first + 1, ..., with targets as indices, in order."""

    first: int
    rows: Adjacency

    @property
    def vertices(self) -> Array:
        return np.arange(self.first, self.first + len(self.rows.offsets) - 1)


class Tally(NamedTuple):
    loops: int
    repeats: int
    repeated: tuple[int, int] | None  # the ends of one repeated edge


def collect(
    pieces: list[Arcs], empty: Array, vertices: int, both_ways: bool, repeats: str, comm: Communicator
) -> tuple[Block, Tally]:
    """Consumes `pieces`. `empty` is `data` with no rows, in the type that all ranks have agreed on."""
    lengths = np.zeros(vertices, np.int64)
    for piece in pieces:
        _count(piece.sources, piece.targets, both_ways, lengths)
    starts = np.r_[0, comm.allgatherv(comm.scan(comm.reduce_scatter(lengths)))]
    work = starts + np.arange(vertices + 1)
    cuts = np.searchsorted(work, np.arange(comm.size + 1) * work[-1] // comm.size)
    first, last = cuts[comm.rank : comm.rank + 2].tolist()
    offsets = starts[first : last + 1] - starts[first]
    del lengths, starts, work
    targets, data = np.empty(offsets[-1], np.int32), np.empty((offsets[-1], empty.shape[1]), empty.dtype)
    cursors = offsets[:-1].copy()
    nothing = Arcs(np.empty(0, np.int32), np.empty(0, np.int32), empty)
    pieces.reverse()
    for _ in range(max(comm.allgather(len(pieces)))):
        piece = pieces.pop() if pieces else nothing
        carried = np.require(piece.data, empty.dtype, ["C", "W"])
        ends, carried, counts = _deal(piece.sources, piece.targets, carried, both_ways, cuts)
        ends, _ = comm.alltoallv(ends, counts)
        carried = comm.alltoallv(carried, counts)[0] if empty.shape[1] else np.empty((len(ends), 0), empty.dtype)
        _place(ends, carried, first, cursors, targets, data)
    rule = REPEATS.index(repeats)
    loops, extra, source, target = _tidy(offsets, targets, data, first, both_ways, rule, vertices.bit_length())
    tallies = comm.allgather(Tally(loops, extra, (source, target) if extra else None))
    example = next((tally.repeated for tally in tallies if tally.repeated), None)
    block = Block(first, Adjacency(offsets, targets[: offsets[-1]], data[: offsets[-1]]))
    return block, Tally(sum(t.loops for t in tallies), sum(t.repeats for t in tallies), example)


@compiled
def _count(sources: Array, targets: Array, both_ways: bool, lengths: Array) -> None:
    for i in range(len(sources)):
        soon = min(i + 32, len(sources) - 1)
        prefetch(lengths, sources[soon])
        prefetch(lengths, targets[soon])
        lengths[u32(sources[i])] += 1
        lengths[u32(targets[i])] += both_ways and sources[i] != targets[i]


@compiled
def _holders(vertices: Array, cuts: Array) -> Array:
    """Rank r holds the rows from cuts[r] on. This searches without a branch: `np.searchsorted` takes ten times as
    long, and at five million vertices a table of ranks misses the cache and makes `_deal` seven times as slow."""
    holders, left = np.zeros(len(vertices), np.uint32), len(cuts) - 1
    while left > 1:
        half = u32(left // 2)
        for i in range(len(vertices)):
            holders[i] += half * (cuts[holders[i] + half] <= vertices[i])
        left -= half
    return holders


@compiled
def _deal(sources: Array, targets: Array, data: Array, both_ways: bool, cuts: Array) -> tuple[Array, Array, Array]:
    """Group the arcs by the rank that holds their source's row."""
    ranks, of_sources = len(cuts) - 1, _holders(sources, cuts)
    of_targets = _holders(targets if both_ways else targets[:0], cuts)
    counts = np.zeros(ranks, np.int64)
    for i in range(len(sources)):
        counts[of_sources[i]] += 1
    for i in range(len(of_targets)):
        counts[of_targets[i]] += sources[i] != targets[i]
    cursors, total = np.empty(ranks, np.int64), 0
    for rank in range(ranks):
        cursors[rank] = total
        total += counts[rank]
    ends, carried = np.empty((total, 2), np.int32), np.empty((total, data.shape[1]), data.dtype)
    for backwards in range(1 + both_ways):
        tails, heads, holders = (targets, sources, of_targets) if backwards else (sources, targets, of_sources)
        for i in range(len(tails)):
            if not (backwards and tails[i] == heads[i]):
                rank = holders[i]
                at = u64(cursors[rank])
                cursors[rank] += 1
                ends[at, 0], ends[at, 1] = tails[i], heads[i]
                for c in range(data.shape[1]):
                    carried[at, c] = data[i, c]
    return ends, carried, counts


@compiled
def _place(ends: Array, carried: Array, first: int, cursors: Array, targets: Array, data: Array) -> None:
    last = len(ends) - 1
    for i in range(len(ends)):
        prefetch(cursors, ends[min(i + 32, last), 0] - first)
        soon = cursors[u64(ends[min(i + 16, last), 0] - first)]
        prefetch(targets, soon)
        prefetch(data, soon * data.shape[1])
        row = u64(ends[i, 0] - first)
        at = u64(cursors[row])
        cursors[row] += 1
        targets[at] = ends[i, 1]
        for c in range(data.shape[1]):
            data[at, c] = carried[i, c]


@compiled
def _sort_keys(keys: Array, spare: Array, count: int, bits: int, bins: Array) -> Array:
    """Sort keys[:count] by their upper halves, into either array. Short rows by insertion, long by radix."""
    if count <= 32:
        for i in range(1, count):
            key, j = keys[i], i
            while j > 0 and keys[j - 1] > key:
                keys[j] = keys[j - 1]
                j -= 1
            keys[j] = key
        return keys
    passes = -(-bits // (11 if count > 512 else 7))
    width = -(-bits // passes)
    mask = (1 << width) - 1
    for shift in range(32, 32 + bits, width):
        for b in range(mask + 1):
            bins[b] = 0
        for i in range(count):
            bins[u64(keys[i] >> shift & mask)] += 1
        total = 0
        for b in range(mask + 1):
            bins[b], total = total, total + bins[b]
        for i in range(count):
            digit = u64(keys[i] >> shift & mask)
            spare[u64(bins[digit])] = keys[i]
            bins[digit] += 1
        keys, spare = spare, keys
    return keys


@compiled
def _resolve(kept: Array, keys: Array, begin: int, end: int, rule: int) -> int:
    """Choose among the repeats keys[begin:end], by their data and never by their order of arrival."""
    best = keys[begin] & 0xFFFFFFFF
    for i in range(begin + 1, end):
        other = keys[i] & 0xFFFFFFFF
        for c in range(kept.shape[1]):
            a, b = kept[other, c], kept[best, c]
            if a != b and (a == a or b == b):
                if b != b or (a > b if rule == _MAX else a < b):
                    best = other
                break
    if rule == _SUM:
        weights = np.empty(end - begin)
        for i in range(begin, end):
            weights[i - begin] = kept[keys[i] & 0xFFFFFFFF, 0]
        _heapsort(weights)
        total = 0.0
        for weight in weights:
            total += weight
        kept[best, 0] = total
    return int(best)


@compiled
def _heapsort(values: Array) -> None:
    """Numba's own sort takes seconds to compile, which every first run would pay."""
    start, end = len(values) // 2, len(values)
    while end > 1:
        if start > 0:
            start -= 1
        else:
            end -= 1
            values[0], values[end] = values[end], values[0]
        root = start
        while 2 * root + 1 < end:
            child = 2 * root + 1
            child += child + 1 < end and values[child] < values[child + 1]
            if values[root] >= values[child]:
                break
            values[root], values[child] = values[child], values[root]
            root = child


@compiled
def _tidy(
    offsets: Array, targets: Array, data: Array, first: int, both_ways: bool, rule: int, bits: int
) -> tuple[int, int, int, int]:
    """Sort each row and merge its repeats, in place. Gives (loops, repeats, the ends of one repeat)."""
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    keys, spare, bins = np.empty(longest, np.int64), np.empty(longest, np.int64), np.empty(2048, np.int64)
    kept = np.empty((longest, data.shape[1]), data.dtype)
    loops = repeats = source = target = out = begin = 0
    for row in range(len(offsets) - 1):
        count = offsets[row + 1] - begin
        for i in range(count):
            keys[i] = np.int64(targets[u64(begin + i)]) << 32 | i
            for c in range(data.shape[1]):
                kept[i, c] = data[u64(begin + i), c]
        order = _sort_keys(keys, spare, count, bits, bins)
        i = 0
        while i < count:
            head, j, best = order[u64(i)] >> 32, i + 1, order[u64(i)] & 0xFFFFFFFF
            while j < count and order[u64(j)] >> 32 == head:
                j += 1
            if j > i + 1:
                best = _resolve(kept, order, i, j, rule)
                if head >= first + row or not both_ways:
                    if not repeats:
                        source, target = first + row, head
                    repeats += j - i - 1
            loops += head == first + row
            targets[u64(out)] = head
            for c in range(data.shape[1]):
                data[u64(out), c] = kept[u64(best), c]
            out, i = out + 1, j
        begin, offsets[row + 1] = offsets[row + 1], out
    return loops, repeats, source, target
