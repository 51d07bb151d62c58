"""Sorting all ranks' numbers or texts into one spread array, by sample sort, and searching in that array."""

import bisect
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, distinct
from grape.graph.cells import numbers_of
from grape.graph.numbering import Numbering, coded, translated
from grape.graph.ranges import Ranges, index_type
from grape.graph.values import Values, concatenate, send, take
from grape.mpi.communicator import Communicator

SAMPLES = 64  # of each rank's keys


class SortedKeys(NamedTuple):
    """Distinct keys in order, spread over the ranks. A key's place in that order is its index."""

    ranges: Ranges
    share: Values

    def indices_of(self, keys: Values, comm: Communicator) -> Array:
        """Each key's index, or -1. Collective."""
        firsts = comm.allgather(take(self.share, np.arange(min(1, len(self.share)))))
        order = order_of(keys)
        ordered = take(keys, order)
        # A rank gets the keys from its own first key on, and a rank without keys gets none.
        filled = np.flatnonzero(np.diff(self.ranges.starts))
        counts = np.zeros(comm.size, np.int64)
        counts[filled] = _run_lengths(ordered, concatenate(firsts)[1:])
        asked, counts = send(ordered, counts, comm)
        positions = _positions(asked, self.share)
        found = np.where(positions < 0, -1, positions + self.ranges.starts[comm.rank])
        indices = np.empty(len(keys), np.int64)
        indices[order] = comm.alltoallv(found, counts)[0]
        return indices


def indexed(keys: Values, comm: Communicator) -> tuple[SortedKeys, Array]:
    """The distinct keys of all ranks, and the index of each given key."""
    mine, places = ranked(keys)
    everyone, indices = sample_sort(mine, comm)
    return everyone, indices[places]


def sample_sort(keys: Values, comm: Communicator) -> tuple[SortedKeys, Array]:
    """`indexed`, for keys that are distinct and in order on each rank."""
    if comm.size == 1:
        return SortedKeys(Ranges(np.array([0, len(keys)])), keys), np.arange(len(keys), dtype=index_type(len(keys)))
    splitters = _splitters(keys, comm)
    counts = _run_lengths(keys, splitters) if len(keys) else np.zeros(comm.size, np.int64)
    arrived, counts = send(keys, counts, comm)
    share, positions = ranked(arrived, are_runs=True)
    del arrived
    ranges = Ranges.of_shares(len(share), comm)
    indices = positions.astype(index_type(ranges.total))
    indices += ranges.of(comm.rank).start
    return SortedKeys(ranges, share), comm.alltoallv(indices, counts)[0]


def ranked(keys: Values, are_runs: bool = False) -> tuple[Values, Array]:
    """The distinct keys in order, and where each of `keys` stands among them.

    NumPy's stable sort merges a few rising runs of numbers fastest, but takes several times as long for others.
    """
    unordered, codes = coded(keys)
    is_stable = are_runs or not isinstance(keys, np.ndarray)
    order = order_of(unordered) if is_stable else Numbering.of(unordered).in_order()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return take(unordered, order), translated(codes, places)


def order_of(keys: Values) -> Array:
    """The stable order that sorts the keys. Text is in the order of its code points."""
    if isinstance(keys, np.ndarray):
        return np.argsort(keys, kind="stable")
    import pyarrow.compute as pc

    return numbers_of(pc.array_sort_indices(keys)).view(np.int64)


def _splitters(keys: Values, comm: Communicator) -> Values:
    """The keys at which the ranks after the first start, so that each gets about as many as the others."""
    # The ranks sample at staggered positions, since ranks with like keys would otherwise pick the same ones.
    positions = (np.arange(SAMPLES) + comm.rank / comm.size) * len(keys) / SAMPLES
    picks = distinct(positions.astype(np.int64))[: len(keys)]
    everyone = comm.allgather((take(keys, picks), np.diff(picks, append=len(keys))))
    samples = concatenate([sampled for sampled, _ in everyone])
    order = order_of(samples)
    covered = np.cumsum(np.concatenate([weights for _, weights in everyone])[order])
    if not len(covered):
        return samples
    goals = np.arange(1, comm.size) * covered[-1] // comm.size
    return take(samples, order[np.searchsorted(covered, goals, side="right")])


def _run_lengths(ordered: Values, splitters: Values) -> Array:
    """How many of the ordered keys come before the first splitter, from there before the second, and so on."""
    cuts: Any
    if isinstance(ordered, np.ndarray):
        cuts = np.searchsorted(ordered, splitters).tolist()
    else:
        cuts = [bisect.bisect_left(ordered, text, key=lambda item: item.as_py()) for text in splitters.tolist()]
    return np.diff([0, *cuts, len(ordered)])


def _positions(keys: Values, share: Values) -> Array:
    if not len(keys):
        return np.empty(0, np.int64)
    if isinstance(share, np.ndarray):
        positions = np.minimum(np.searchsorted(share, keys), len(share) - 1)
        return np.where(share[positions] == keys, positions, -1)
    import pyarrow.compute as pc

    return numbers_of(pc.index_in(keys, share).fill_null(-1)).astype(np.int64)
