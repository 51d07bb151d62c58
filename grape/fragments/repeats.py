"""Sorting each row by its targets, and merging or ordering the arcs that are repeated."""

from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.compiling.primitives import u64
from grape.errors import GrapeError
from grape.fragments.rows import Adjacency

_MIN, _MAX, _SUM, _KEEP = range(4)
# With "refuse" it is the caller that refuses, once it has the tally.
_RULES = {"min": _MIN, "max": _MAX, "sum": _SUM, "keep": _KEEP, "refuse": _MIN}


class Tally(NamedTuple):
    loops: int
    repeats: int
    differing: int  # repeats whose first column differs from that of the arc that was kept
    example: tuple[int, int] | None  # the ends of one repeated edge


def sort_and_merge(rows: Adjacency, first: int, vertices: int, both_ways: bool, rule: str) -> tuple[Adjacency, Tally]:
    """Works in place. The tally takes the rows as those of the vertices from `first` on, and counts an edge once."""
    # A sort key has the target in its upper bits, and the arc's position in its row in the others.
    target_bits = vertices.bit_length()
    longest = int(np.diff(rows.offsets).max(initial=0))
    if longest.bit_length() + target_bits > 63:
        raise GrapeError(f"a vertex has {longest:,} edges, which is too many in a graph of {vertices:,} vertices")
    counts = _sort_and_merge(*rows, first, both_ways, _RULES[rule], target_bits, longest)
    loops, repeats, differing, source, target = counts
    if rule == "keep":
        return rows, Tally(loops, _order_parallel_arcs(rows, first, both_ways), 0, None)
    kept = rows.offsets[-1]
    tally = Tally(loops, repeats, differing, (source, target) if repeats else None)
    return Adjacency(rows.offsets, rows.targets[:kept], rows.data[:kept]), tally


def _order_parallel_arcs(rows: Adjacency, first: int, both_ways: bool) -> int:
    """Order the arcs with the same ends by their data, and never by their arrival. Gives the number of repeats."""
    repeats = 0
    for sources, targets, data in rows.arcs(range(first, first + len(rows.offsets) - 1)):
        is_repeat = np.zeros(len(sources), np.bool_)
        is_repeat[1:] = (sources[1:] == sources[:-1]) & (targets[1:] == targets[:-1])
        repeats += int(np.count_nonzero(is_repeat & (targets >= sources) if both_ways else is_repeat))
        parallel = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
        theirs = data[parallel]
        data[parallel] = theirs[np.lexsort((*theirs.T[::-1], np.cumsum(~is_repeat[parallel])))]
    return repeats


@compiled
def _sort_keys(keys: Array, spare: Array, count: int, bits: int, bins: Array) -> Array:
    """Sort keys[:count] by their upper `bits`, into either array. Short rows by insertion, long by radix."""
    if count <= 32:
        for i in range(1, count):
            key, j = keys[i], i
            while j > 0 and keys[j - 1] > key:
                keys[j] = keys[j - 1]
                j -= 1
            keys[j] = key
        return keys
    widest = 11 if count > 512 else 7
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // passes
    mask = (1 << width) - 1
    for shift in range(63 - bits, 63, width):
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
def _merge_repeats(data: Array, positions: Array, rule: int) -> tuple[int, int]:
    """Choose among repeats by their data, column by column with NaN last, and never by their order of arrival.

    Gives the position of the one to keep, and how many others differ from it in the first column.
    """
    best = positions[0]
    for other in positions[1:]:
        for c in range(data.shape[1]):
            a, b = data[other, c], data[best, c]
            if a != b and (a == a or b == b):
                if b != b or (a > b if rule == _MAX else a < b):
                    best = other
                break
    differing = 0
    if data.shape[1]:
        for other in positions:
            if data[other, 0] != data[best, 0]:
                differing += 1
    if rule == _SUM:
        weights = np.empty(len(positions))
        for i, other in enumerate(positions):
            weights[i] = data[other, 0]
        _heapsort(weights)
        total = 0.0
        for weight in weights:
            total += weight
        data[best, 0] = total
    return best, differing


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
            if child + 1 < end and values[child] < values[child + 1]:
                child += 1
            if values[root] >= values[child]:
                break
            values[root], values[child] = values[child], values[root]
            root = child


@compiled
def _sort_and_merge(
    offsets: Array, targets: Array, data: Array, first: int, both_ways: bool, rule: int, bits: int, longest: int
) -> tuple[int, int, int, int, int]:
    """Gives the numbers of loops, of repeats and of differing repeats, and the ends of the first repeat."""
    keys, spare, bins = np.empty(longest, np.int64), np.empty(longest, np.int64), np.empty(2048, np.int64)
    row_data = np.empty((longest, data.shape[1]), data.dtype)
    shift = 63 - bits
    position_mask = (1 << shift) - 1
    loops = repeats = differing = source = target = out = begin = 0
    for row in range(len(offsets) - 1):
        count = offsets[row + 1] - begin
        for i in range(count):
            keys[i] = np.int64(targets[u64(begin + i)]) << shift | i
            for c in range(data.shape[1]):
                row_data[i, c] = data[u64(begin + i), c]
        order = _sort_keys(keys, spare, count, bits, bins)
        i = 0
        while i < count:
            head, best, end = order[u64(i)] >> shift, order[u64(i)] & position_mask, i + 1
            while rule != _KEEP and end < count and order[u64(end)] >> shift == head:
                end += 1
            if end > i + 1:
                for k in range(i, end):
                    order[k] &= position_mask
                best, others = _merge_repeats(row_data, order[i:end], rule)
                if head >= first + row or not both_ways:
                    if not repeats:
                        source, target = first + row, head
                    repeats += end - i - 1
                    differing += others
            if head == first + row:
                loops += 1
            targets[u64(out)] = head
            for c in range(data.shape[1]):
                data[u64(out), c] = row_data[u64(best), c]
            out, i = out + 1, end
        begin, offsets[row + 1] = offsets[row + 1], out
    return loops, repeats, differing, source, target
