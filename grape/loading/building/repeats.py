"""Sorting each row by its targets, and merging or ordering the arcs that are repeated."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.ordering import precedes, sort_by_rows
from grape.graph.rows import Adjacency
from grape.kernels.kernel import compiled
from grape.kernels.primitives import same, u64
from grape.loading.building.adjacency import ArcList
from grape.mpi.communicator import Communicator

_MIN, _MAX, _SUM, _KEEP = range(4)
# Without a rule the least stays. With "refuse" it is the caller that refuses, once it has the tally.
_RULES = {"min": _MIN, "max": _MAX, "sum": _SUM, "keep": _KEEP, "refuse": _MIN, None: _MIN}


class Tally(NamedTuple):
    loops: int
    repeats: int
    differs: Array  # for each column of the data, whether repeats that were merged differ in it
    example: tuple[int, int] | None  # the ends of one repeated edge

    @classmethod
    def of_all_ranks(cls, mine: list["Tally"], comm: Communicator) -> "Tally":
        loops, repeats, differs, examples = zip(*chain(*comm.allgather(mine)), strict=True)
        return cls(sum(loops), sum(repeats), np.any(differs, axis=0), next(filter(None, examples), None))

    def differing(self, columns: list[str]) -> list[str]:
        return [name for name, differs in zip(columns, self.differs, strict=True) if differs]


def stored_rule(facts: Facts, default: str | None) -> str | None:
    """How a graph holds its repeats. Those that have no data are one edge, unless the user has asked for them."""
    rule = facts.repeats_rule or (default if facts.data_columns else "min")
    return "min" if rule == "sum" and not facts.weighted else rule


def sort_and_merge(
    rows: Adjacency, first: int, vertices: int, both_ways: bool, rule: str | None, sorts: bool = True
) -> tuple[Adjacency, Tally]:
    """Works in place. The tally takes the rows as those of the vertices from `first` on, and counts an edge once.

    Rows in which repeats stand together already need no sorting.
    """
    # A sort key has the target in its upper bits, and the arc's position in its row in the others.
    target_bits, longest = vertices.bit_length(), rows.longest
    if longest.bit_length() + target_bits > 63:
        raise GrapeError(f"a vertex has {longest:,} edges, which is too many in a graph of {vertices:,} vertices")
    differs = np.zeros(rows.data.shape[1], np.bool_)
    counts = _sort_and_merge(*rows, first, both_ways, _RULES[rule], sorts, target_bits, longest, differs)
    loops, repeats, source, target = counts
    kept = rows.offsets[-1]
    tally = Tally(loops, repeats, differs, (source, target) if repeats else None)
    return Adjacency(rows.offsets, rows.targets[:kept], rows.data[:kept]), tally


def merged(rows: Adjacency, vertices: int, rule: str | None, first: int = 0) -> tuple[Adjacency, Tally]:
    """A copy of sorted rows, with the rule applied to their parallel arcs."""
    data = np.array(rows.data, np.float64 if rule == "sum" else None, order="C")
    return sort_and_merge(
        Adjacency(rows.offsets.copy(), rows.targets.copy(), data), first, vertices, False, rule, False
    )


def mirrored(arcs: ArcList, comm: Communicator) -> Array:
    """Whether the arcs are the same as their reverses: with each column of their data alone, and last with all of it.

    They are compared by sums of hashes.
    """
    sums = np.zeros((2, arcs.empty.shape[1] + 1), np.uint64)
    for piece in arcs.pieces:
        _add_hashes(*piece, arcs.indices, sums)
    falling, rising = comm.allreduce(sums)
    return (rising == falling) & (rising != 0)


@compiled
def _add_hashes(sources: Array, targets: Array, data: Array, indices: Array, sums: Array) -> None:
    """`sums` has a row for the arcs that lead to a lower index, and one for those that lead to a higher."""
    for i in range(len(sources)):
        near, far = indices[u64(sources[i])], indices[u64(targets[i])]
        if near != far:
            way, whole = u64(near < far), u64(0)
            ends = _stirred(_stirred(u64(1), u64(min(near, far))), u64(max(near, far)))
            for c in range(data.shape[1]):
                digest = _stirred(ends, np.float64(data[i, c]).view(np.uint64))
                sums[way, c] += digest
                whole = _stirred(whole, digest) if c else digest
            sums[way, data.shape[1]] += whole if data.shape[1] else ends


@compiled
def _stirred(digest: np.uint64, word: np.uint64) -> np.uint64:
    digest ^= word
    for _ in range(2):
        digest = (digest ^ digest >> u64(32)) * u64(0x9E3779B97F4A7C15)
    return digest ^ digest >> u64(29)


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
def _merge_repeats(data: Array, positions: Array, rule: int, differs: Array) -> int:
    """Choose among repeats by their data, and never by their order of arrival. For a sum they must be in order.

    Gives the position of the one to keep, and marks the columns in which another differs from it.
    """
    best = positions[0]
    for other in positions:
        if precedes(data, other, best, rule == _MAX):
            best = other
    for other in positions:
        for c in range(data.shape[1]):
            differs[c] |= not same(data[other, c], data[best, c])
    if rule == _SUM:
        for other in positions[1:]:
            data[best, 0] += data[other, 0]
    return best


@compiled
def _sort_and_merge(
    offsets: Array, targets: Array, data: Array, first: int, both_ways: bool, rule: int, sorts: bool,
    bits: int, longest: int, differs: Array,
) -> tuple[int, int, int, int]:  # fmt: skip
    """Gives the numbers of loops and of repeats, and the ends of the first repeat. Kept ones are ordered by data."""
    keys, spare, bins = np.empty(longest, np.int64), np.empty(longest, np.int64), np.empty(2048, np.int64)
    row_data, spare_positions = np.empty((longest, data.shape[1]), data.dtype), np.empty(longest, np.int64)
    shift = 63 - bits
    position_mask = (1 << shift) - 1
    loops = repeats = source = target = out = begin = 0
    for row in range(len(offsets) - 1):
        count = offsets[row + 1] - begin
        for i in range(count):
            keys[i] = np.int64(targets[u64(begin + i)]) << shift | i
            for c in range(data.shape[1]):
                row_data[i, c] = data[u64(begin + i), c]
        order = _sort_keys(keys, spare, count, bits, bins) if sorts else keys
        i = 0
        while i < count:
            head, end, kept = order[u64(i)] >> shift, i + 1, 1
            order[u64(i)] &= position_mask
            while end < count and order[u64(end)] >> shift == head:
                order[u64(end)] &= position_mask
                end += 1
            if end > i + 1:
                if rule in (_SUM, _KEEP):
                    sort_by_rows(row_data, order, spare_positions, i, end)
                if rule == _KEEP:
                    kept = end - i
                else:
                    order[i] = _merge_repeats(row_data, order[i:end], rule, differs)
                if head >= first + row or not both_ways:
                    if not repeats:
                        source, target = first + row, head
                    repeats += end - i - 1
            if head == first + row:
                loops += kept
            for k in range(i, i + kept):
                targets[u64(out)] = head
                for c in range(data.shape[1]):
                    data[u64(out), c] = row_data[u64(order[u64(k)]), c]
                out += 1
            i = end
        begin, offsets[row + 1] = offsets[row + 1], out
    return loops, repeats, source, target
