"""Small connected regions that cover a graph which is spread over the ranks, and the graph of those regions.

All regions grow breadth first from their seeds at once, a level in each exchange. A vertex that several reach in the
same level joins the first of them, so the outcome does not depend on the ranks. Each arc is looked at once.

What no seed reaches are small components. Each agrees on a label, by which they are packed into further regions.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import grape

from .bisection import WeightedGraph

Array = NDArray[Any]

# A vertex's *mark* is its level, its label, and a last bit that is set unless it is in the frontier. The least wins.
LEVEL = 1 << 32
LABELS = 1 << 30
LABEL_BITS = LEVEL - 2
UNREACHED = np.iinfo(np.int64).max
MOST_PAIRS = 1 << 18  # of neighbouring regions
PAIRS_A_REGION = 16  # are allowed in any case
ROUND = 1 << 14  # vertices of a frontier that make their offers at a time, which bounds the buffers
AHEAD = 16  # what a vertex needs is fetched from memory so many vertices before


class Cover(NamedTuple):
    size: int  # the number of regions
    region: Array  # of each own vertex
    level: Array  # its hops from the region's seed
    contacts: Array  # some of the edges between regions, as lower << 32 | higher. Each such edge is on one rank


def grown_regions(g: grape.Unpartitioned, seeds: int) -> Cover:
    """There is a seed in each of so many equal runs of indices."""
    runs = np.arange(seeds + 1) * g.vertices // seeds
    chosen = runs[:-1] + (grape.uniform(g.seed, np.arange(seeds)) * np.diff(runs)).astype(np.int64)
    own = np.flatnonzero((g.first <= chosen) & (chosen < g.last))
    marks = np.full(g.last - g.first, UNREACHED)
    contacts = spread(g, marks, chosen[own] - g.first, own, LEVEL)

    left = np.flatnonzero(marks == UNREACHED)
    packs = -(-int(g.total(len(left))) * seeds // g.vertices)
    spread(g, marks, left, (grape.uniform(g.seed, g.first + left) * LABELS).astype(np.int64), 0)
    region = marks.astype(np.int32) >> 1
    region[left] = seeds + region[left] % max(packs, 1)
    return Cover(seeds + packs, region, (marks >> 32).astype(np.int32), contacts)


def graph_of_regions(g: grape.Unpartitioned, cover: Cover) -> WeightedGraph | None:
    """The same on every rank, or None if the regions are so entangled that it would be large.

    Each pair of regions is first counted up on one rank, since every rank may have edges between them.
    """
    pairs, edges = np.unique(cover.contacts, return_counts=True)
    ranks = g.total(1)
    counts = np.bincount((pairs >> 32) * ranks // cover.size, minlength=ranks)
    arrived, _ = g.exchange(np.column_stack([pairs, edges]), counts)
    pairs, which = np.unique(arrived[:, 0], return_inverse=True)
    if g.total(len(pairs)) > max(MOST_PAIRS, PAIRS_A_REGION * cover.size):
        return None
    pairs, edges = g.join(pairs), g.join(np.bincount(which, arrived[:, 1]).astype(np.int64))
    lower, higher = np.divmod(pairs, 1 << 32)
    sources, targets = np.concatenate([higher, lower]), np.concatenate([lower, higher])
    order = np.argsort(sources, kind="stable")
    offsets = sources[order].searchsorted(np.arange(cover.size + 1))
    weights = g.total(np.bincount(cover.region, g.own_weights, cover.size).astype(np.int64))
    return WeightedGraph(offsets, targets[order], np.tile(edges, 2)[order], weights)


def spread(g: grape.Unpartitioned, marks: Array, sources: Array, labels: Array, step: int) -> Array:
    """Pass the sources' labels along the edges until no mark falls, and give the contacts.

    Each hop adds `step` to a mark. With LEVEL the nearest source wins, and with 0 the least label of a component.
    """
    starts = np.append(g.join(np.array([g.first])), g.vertices)
    marks[sources] = labels << 1
    frontier, base, contacts = sources.astype(np.int32), 0, [np.empty(0, np.int64)]
    while longest := g.join(np.array([len(frontier)])).max():
        reached = []
        for begin in range(0, longest, ROUND):
            offers, counts = offers_by_rank(g.offsets, g.targets, frontier[begin : begin + ROUND], marks, starts)
            fallen, touching = accept(g.exchange(offers, counts)[0], marks, base, step)
            reached.append(fallen.copy())
            contacts.append(touching.copy())
        frontier, base = np.concatenate(reached), base + step
    return np.concatenate(contacts)


@grape.kernel(boundscheck=False)
def offers_by_rank(offsets: Array, targets: Array, frontier: Array, marks: Array, starts: Array) -> tuple[Array, Array]:
    """Take these vertices out of the frontier. Gives an offer for each of their arcs, and the count for each rank.

    An offer has the target's row on its rank, and below that the source's label as it stands in a mark.
    """
    far, labels = arcs_of(offsets, targets, frontier, marks)
    ranks, left = np.zeros(len(far), np.int32), len(starts) - 1
    while left > 1:  # a binary search for all targets at once, without a branch
        half = left // 2
        for at in range(len(far)):
            ranks[at] += half * (starts[ranks[at] + half] <= far[at])
        left -= half
    counts = np.zeros(len(starts) - 1, np.int64)
    for rank in ranks:
        counts[rank] += 1
    cursors, offers = np.cumsum(counts) - counts, np.empty(len(far), np.int64)
    for at, rank in enumerate(ranks):
        offers[cursors[rank]] = (far[at] - starts[rank]) << 32 | labels[at]
        cursors[rank] += 1
    return offers, counts


@grape.kernel(boundscheck=False)
def arcs_of(offsets: Array, targets: Array, frontier: Array, marks: Array) -> tuple[Array, Array]:
    """Each arc's target, and its source's label. The rows are scattered, so their bounds are fetched first."""
    last, total = len(frontier) - 1, 0
    begins, ends = np.empty(len(frontier), np.int64), np.empty(len(frontier), np.int64)
    for at, u in enumerate(frontier):
        grape.prefetch(offsets, frontier[min(at + AHEAD, last)])
        begins[at], ends[at] = offsets[u], offsets[u + 1]
        total += ends[at] - begins[at]
    far, labels, count = np.empty(total, np.int64), np.empty(total, np.int32), 0
    for at, u in enumerate(frontier):
        grape.prefetch(targets, begins[min(at + AHEAD, last)])
        grape.prefetch(marks, frontier[min(at + AHEAD, last)])
        label = marks[u] & LABEL_BITS
        marks[u] |= 1
        for arc in range(begins[at], ends[at]):
            far[count], labels[count] = targets[arc], label
            count += 1
    return far, labels


@grape.kernel(boundscheck=False)
def accept(offers: Array, marks: Array, base: int, step: int) -> tuple[Array, Array]:
    """Lower the marks by offers from the level `base`. Gives the vertices that join the frontier, and the contacts.

    An edge between two regions counts when it is offered from the higher of its two marks. Nothing here branches.
    """
    frontier, contacts = np.empty(len(offers), np.int32), np.empty(len(offers), np.int64)
    reached = touched = 0
    for at, offer in enumerate(offers):
        grape.prefetch(marks, offers[min(at + 2 * AHEAD, len(offers) - 1)] >> 32)
        v, label = np.uint32(offer >> 32), offer & LABEL_BITS
        held, sender = marks[v], base + label
        falls = sender + step + 1 < held
        marks[v] = sender + step if falls else held
        frontier[np.uint64(reached)] = v
        reached += falls & held & 1
        theirs = held & LABEL_BITS
        contacts[np.uint64(touched)] = min(label, theirs) << 31 | max(label, theirs) >> 1
        touched += (step > 0) & (held < sender) & (theirs != label)
    return frontier[:reached], contacts[:touched]
