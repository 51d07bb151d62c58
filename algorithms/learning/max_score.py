"""The search of `similarity`, which is the MaxScore of "Query Evaluation: Strategies and Optimizations".

A *candidate* is on the list of one of the source's neighbours, and its *overlap* is the number of such lists, or for
Adamic and Adar's index their total weight. The search takes the candidates a window at a time, and keeps the best in a
heap. Once the heap is full, the longest lists together may be too few to bring a candidate into it. They are then only
searched for those that the other lists bring. Candidates are in the order of their ids, after their degrees where the
measure depends on those. That makes the bound exact within one degree, ties included, so the leaves of a hub do not
read its list.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..arcs import bisect
from ..unsigned import u32, u64

JACCARD, OVERLAP, COMMON, ADAMIC_ADAR = range(4)
FIRST_STRIDE = 32  # items of each list in a source's first window
PROBE_COST = 12  # a search in a list, in items read
NOBODY = -1


class Candidates(NamedTuple):
    """Those of one pass, numbered in their order."""

    indices: np.ndarray
    degree: np.ndarray  # 0 if the measure does not depend on it
    degree_end: np.ndarray  # the first candidate of a higher degree
    overlap: np.ndarray  # 0 between windows
    found: np.ndarray  # room for those of one window


class NeighborLists(NamedTuple):
    """The local vertex v has the candidates items[starts[v]:starts[v + 1]], in order."""

    starts: np.ndarray
    items: np.ndarray


class Heaps(NamedTuple):
    """The i-th source has the places starts[i]:starts[i + 1], with its worst target first. A free place has NOBODY."""

    starts: np.ndarray
    similarity: np.ndarray
    target: np.ndarray


class Source(NamedTuple):
    """The vertex whose most similar are being sought."""

    measure: int
    degree: int
    unit: float  # what an overlap of 1 stands for
    first: int  # its heap
    end: int


# A source has a cursor in each neighbour's list, shortest first. `rest` is the weight of this list and all later ones.
CURSOR = np.dtype([(name, np.int64) for name in ("vertex", "at", "end", "weight", "rest")])


@grape.kernel(boundscheck=False, allocates=False, forceinline=True, error_model="numpy")
def score(source: Source, overlap: int, degree: int) -> float:
    """The similarity of a candidate. `overlap` may be an upper bound, and the result then is one."""
    if source.measure == JACCARD:
        common = min(overlap, degree)
        return common / (source.degree + degree - common)
    if source.measure == OVERLAP:
        return min(overlap, degree) / min(source.degree, degree)
    return overlap * source.unit


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def beats(similarity: float, target: int, heaps: Heaps, place: int) -> bool:
    other = heaps.similarity[u64(place)]
    return similarity > other or (similarity == other and target < heaps.target[u64(place)])


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def replace_worst(source: Source, heaps: Heaps, similarity: float, target: int) -> None:
    place = source.first
    while 2 * place - source.first + 1 < source.end:
        child = 2 * place - source.first + 1
        child += child + 1 < source.end and beats(
            heaps.similarity[u64(child)], heaps.target[u64(child)], heaps, child + 1
        )
        if not beats(similarity, target, heaps, child):
            break
        heaps.similarity[u64(place)], heaps.target[u64(place)] = heaps.similarity[u64(child)], heaps.target[u64(child)]
        place = child
    heaps.similarity[u64(place)], heaps.target[u64(place)] = similarity, target


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def plan(
    source: Source, cursors: np.ndarray, items: np.ndarray, candidates: Candidates, heaps: Heaps, low: int, stride: int,
    is_one_degree: bool,
) -> tuple[int, int]:  # fmt: skip
    """How many lists must be read for the window that starts at the candidate `low`, and where that window ends.

    The bound holds for all later candidates, or with `is_one_degree` for those of this degree, and is then exact.
    """
    degree = candidates.degree[low]
    high = candidates.degree_end[low] if is_one_degree else len(candidates.indices)
    index = candidates.indices[low] if is_one_degree else -1  # the least that may win a tie
    for i in range(len(cursors)):
        cursor = cursors[i]
        has_choice = source.measure == JACCARD and not is_one_degree  # its best degree is the overlap itself
        best = score(source, cursor["rest"], max(degree, cursor["rest"]) if has_choice else degree)
        if not beats(best, index, heaps, source.first):
            return i, high
        if cursor["at"] < cursor["end"] and items[cursor["at"]] < low:
            cursor["at"] = bisect(items, cursor["at"], cursor["end"], low)
        if cursor["at"] + stride < cursor["end"]:
            high = min(high, items[cursor["at"] + stride])
    return len(cursors), high


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def read(cursors: np.ndarray, items: np.ndarray, candidates: Candidates, high: int) -> int:
    """Add up the overlaps of the candidates below `high`. Gives how many there are, and lists them in `found`."""
    overlap, found, count = candidates.overlap, candidates.found, 0
    for cursor in cursors:
        at, end, weight = cursor["at"], cursor["end"], cursor["weight"]
        while at < end and items[u64(at)] < high:
            w = items[u64(at)]
            found[u64(count)] = w
            count += overlap[u32(w)] == 0
            overlap[u32(w)] += weight
            at += 1
        cursor["at"] = at
    return count


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def keep_hopeful(source: Source, candidates: Candidates, heaps: Heaps, count: int, rest: int) -> int:
    """Drop the found candidates that would not enter the heap with `rest` more overlap. Gives how many are left."""
    overlap, found, kept, worst = candidates.overlap, candidates.found, 0, heaps.similarity[source.first]
    for i in range(count):
        w = u32(found[i])
        is_hopeful = score(source, overlap[w] + rest, candidates.degree[w]) >= worst
        found[u64(kept)] = w
        kept += is_hopeful
        overlap[w] *= is_hopeful
    return kept


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def complete(
    source: Source,
    cursors: np.ndarray,
    items: np.ndarray,
    candidates: Candidates,
    heaps: Heaps,
    low: int,
    high: int,
    count: int,
) -> int:
    """Add to the found candidates their overlaps in the lists that were not read. Gives how many are left.

    They are sifted again whenever the lists have cost about four times as much as that does.
    """
    overlap, found, spent = candidates.overlap, candidates.found, count
    for cursor in cursors:
        if spent >= count:
            count, spent = keep_hopeful(source, candidates, heaps, count, cursor["rest"]), 0
        if not count:
            break
        begin, weight = bisect(items, cursor["at"], cursor["end"], low), cursor["weight"]
        end = cursor["at"] = bisect(items, begin, cursor["end"], high)
        if end - begin < PROBE_COST * count:
            for at in range(begin, end):
                w = u32(items[u64(at)])
                overlap[w] += weight * (overlap[w] != 0)
        else:
            for w in found[:count]:
                at = bisect(items, begin, end - 1, w)
                overlap[u32(w)] += weight * (items[u64(at)] == w)
        spent += min(end - begin, PROBE_COST * count) // 4
    return count


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def search(
    source: Source, own: int, cursors: np.ndarray, items: np.ndarray, candidates: Candidates, heaps: Heaps, low: int,
    end: int,
) -> None:  # fmt: skip
    """Bring one source's heap up to date with the candidates from `low` up to `end`. `own` is the source's index."""
    stride = FIRST_STRIDE
    while low < end:
        essential, high = plan(source, cursors, items, candidates, heaps, low, stride, False)
        if not essential:
            return
        if high <= candidates.degree_end[low]:
            essential, high = plan(source, cursors, items, candidates, heaps, low, stride, True)
        high = min(high, end)
        count = read(cursors[:essential], items, candidates, high)
        count = complete(source, cursors[essential:], items, candidates, heaps, low, high, count)
        for w in candidates.found[:count]:
            similarity = score(source, candidates.overlap[u32(w)], candidates.degree[u32(w)])
            candidates.overlap[u32(w)] = 0
            if similarity >= heaps.similarity[source.first]:
                target = candidates.indices[u32(w)]
                if target != own and beats(similarity, target, heaps, source.first):
                    replace_worst(source, heaps, similarity, target)
        stride *= 1 + (high != candidates.degree_end[low])
        low = high


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def search_from_own_degree(
    source: Source, own: int, cursors: np.ndarray, lists: NeighborLists, candidates: Candidates, heaps: Heaps
) -> None:
    """By Jaccard's measure the best have about the source's degree, and once they are found few lower ones can win.

    A candidate scores at most its degree over the source's. Taking the lower ones last was three times as fast on a
    web graph.
    """
    low, end = 0, len(candidates.indices)
    if source.measure == JACCARD and cursors[-1]["end"] - cursors[-1]["at"] > FIRST_STRIDE:
        low = bisect(candidates.degree, 0, end, source.degree)
    while True:
        search(source, own, cursors, lists.items, candidates, heaps, low, end)
        low, end = bisect(candidates.degree, 0, low, int(source.degree * heaps.similarity[source.first])), low
        if low == end:
            return
        for cursor in cursors:
            cursor["at"] = lists.starts[cursor["vertex"]]


@grape.kernel(boundscheck=False, forceinline=True)
def open_lists(
    neighbors: np.ndarray, degree: np.ndarray, lists: NeighborLists, source: Source, cursors: np.ndarray
) -> None:
    """Put a cursor at the start of each neighbour's list. Lists that all fit the first window need no order."""
    longest = 0
    for i, v in enumerate(neighbors):
        cursors[i]["vertex"], longest = v, max(longest, degree[v])
    if longest > FIRST_STRIDE:
        for i, place in enumerate(np.argsort(degree[neighbors])):
            cursors[i]["vertex"] = neighbors[place]
    rest = 0
    for i in range(len(cursors) - 1, -1, -1):
        cursor = cursors[i]
        v = cursor["vertex"]
        cursor["at"], cursor["end"] = lists.starts[v], lists.starts[v + 1]
        cursor["weight"] = int(1 / np.log(max(degree[v], 2)) / source.unit) if source.measure == ADAMIC_ADAR else 1
        rest += cursor["weight"]
        cursor["rest"] = rest


@grape.kernel(boundscheck=False)
def search_all(
    g: grape.Fragment, sources: np.ndarray, measure: int, degree: np.ndarray, lists: NeighborLists,
    candidates: Candidates, heaps: Heaps,
) -> None:  # fmt: skip
    """Adamic and Adar's weights are whole numbers of the finest unit that fits, so they add up alike in any order."""
    room = np.empty(g.size, CURSOR)
    for i, u in enumerate(sources):
        if heaps.starts[i] < heaps.starts[i + 1]:
            neighbors = g.neighbors(u)
            unit = 2.0 ** (np.ceil(np.log2(len(neighbors))) - 62) if measure == ADAMIC_ADAR else 1.0
            source, cursors = (
                Source(measure, len(neighbors), unit, heaps.starts[i], heaps.starts[i + 1]),
                room[: len(neighbors)],
            )
            open_lists(neighbors, degree, lists, source, cursors)
            search_from_own_degree(source, g.index[u], cursors, lists, candidates, heaps)
