"""The way down of `labelprop`: gather vertices into small clusters, and contract each cluster to one vertex.

Every vertex picks the neighbour that it is most strongly tied to. Two that pick each other start a cluster, and its
label spreads backwards along the picks while the cluster has room. Vertices that are left alone are packed with
others that made the same pick, so that the leaves of a hub and isolated vertices shrink too.
"""

import numpy as np

import grape

from .level import Array, Level, Rows, homes, starts_of

HOPS = 4  # how far a label spreads
NOISE = 0.1  # ties that are within this share of each other are decided by the seed
ISOLATED_RUN = 1024  # isolated vertices are packed with those in the same run of so many indices
# A coarse graph is thinned if it has more arcs than this, and has kept this share of the finer one's.
DENSE_ARCS, KEPT_ARCS = 1 << 20, 0.7
HEAVIEST_EDGE = np.iinfo(np.int32).max


def clusters(level: Level, limit: int, seed: int) -> Array:
    """For each own vertex, the index of its cluster's leader. No cluster grows beyond the weight `limit`."""
    g, indices, weights = level.g, level.indices(), level.weights
    appeal = level.with_outer(((1 + NOISE * grape.uniform(seed, indices)) / weights).astype(np.float32))
    picks = np.concatenate([indices, level.outer])[strongest_neighbors(*level.rows, appeal)]
    leader = np.where((g.fetch(picks, picks) == indices) & (indices <= picks), indices, -1)
    loads = weights.copy()  # of the cluster that each vertex leads

    def answer_joining(leaders: Array, their_weights: Array) -> Array:
        return admit(leaders, their_weights, loads, limit)

    def answer_packing(picked: Array, vertices: Array, their_weights: Array) -> Array:
        return pack(picked, vertices, their_weights, level.own, limit)

    for _ in range(HOPS):
        waiting = np.flatnonzero(leader < 0)
        offered = g.fetch(leader, picks[waiting])
        waiting, offered = waiting[offered >= 0], offered[offered >= 0]
        admitted = level.ask(offered, answer_joining, weights[waiting])
        leader[waiting] = np.where(admitted, offered, indices[waiting])

    alone = np.flatnonzero((leader < 0) | ((leader == indices) & (loads == weights)))
    picked = np.where(picks[alone] == indices[alone], indices[alone] // ISOLATED_RUN * ISOLATED_RUN, picks[alone])
    leader[alone] = level.ask(picked, answer_packing, indices[alone], weights[alone])
    return leader


def contracted(level: Level, leader: Array, seed: int) -> tuple[Level, Array]:
    """The graph of the clusters, numbered in the order of their leaders, and each own vertex's index in it."""
    g = level.g
    leaders_so_far = np.cumsum(leader == level.indices())
    count = np.count_nonzero(leader == level.indices())
    coarse = g.fetch(g.total_before(count) + leaders_so_far - 1, leader)
    starts = balanced_starts(level, coarse, int(g.total(count)))
    rank = int(g.total_before(1))
    first, last = int(starts[rank]), int(starts[rank + 1])

    # Each vertex sends its weight, and its arcs that leave the cluster, to the home of its cluster.
    route = g.route(homes(coarse, starts))
    ends, targets, edge_weights = leaving_arcs(*level.rows, route.order, level.with_outer(coarse))
    arc_counts = np.diff(ends[starts_of(route.counts)])
    targets, outer = g.localise(g.exchange(targets, arc_counts)[0], range(first, last))
    lengths, _ = g.exchange(np.diff(ends), route.counts)
    pieces = Rows(starts_of(lengths), targets, g.exchange(edge_weights, arc_counts)[0])
    sources = route.send(coarse) - first
    weights = np.bincount(sources, route.send(level.weights), last - first).astype(np.int64)
    rows = Rows(*merged_rows(*pieces, sources, last - first, last - first + len(outer)))

    finer_arcs = g.total(len(level.rows.targets))
    if g.total(len(rows.targets)) > max(DENSE_ARCS, KEPT_ARCS * finer_arcs):
        budget = max(DENSE_ARCS, finer_arcs // 2)
        threshold = -(-g.total(rows.edge_weights.sum(dtype=np.int64)) // budget)
        random = grape.uniform(seed, np.concatenate([np.arange(first, last), outer]))
        rows = Rows(*thinned(*rows, random, min(threshold, HEAVIEST_EDGE)))
    return Level(g, weights, rows, outer), coarse


def balanced_starts(level: Level, coarse: Array, vertices: int) -> Array:
    """Where each rank's coarse vertices start, so that all receive about as many arcs, wherever the hubs are."""
    ranks = len(level.starts) - 1
    width = -(-vertices // (64 * ranks))
    work = np.bincount(coarse // width, np.diff(level.rows.offsets) + 1, 64 * ranks).astype(np.int64)
    before = starts_of(level.g.total(work))
    return np.minimum(before.searchsorted(np.arange(ranks + 1) * before[-1] // ranks) * width, vertices)


@grape.kernel(boundscheck=False)
def strongest_neighbors(offsets: Array, targets: Array, edge_weights: Array, appeal: Array) -> Array:
    """Heavy edges to light vertices are strongest. An isolated vertex picks itself."""
    picks = np.empty(len(offsets) - 1, np.int32)
    for u in range(len(picks)):
        pick, strongest = u, 0.0
        for arc in range(offsets[u], offsets[u + 1]):
            weight = float(edge_weights[arc]) if len(edge_weights) else 1.0
            strength = weight * weight * appeal[targets[arc]]
            if strength > strongest:
                pick, strongest = targets[arc], strength
        picks[u] = pick
    return picks


@grape.kernel(boundscheck=False)
def admit(leaders: Array, weights: Array, loads: Array, limit: int) -> Array:
    """Whether each request to join a leader's cluster is granted: first come, first served."""
    admitted = np.empty(len(leaders), np.bool_)
    for request, leader in enumerate(leaders):
        admitted[request] = loads[leader] + weights[request] <= limit
        if admitted[request]:
            loads[leader] += weights[request]
    return admitted


@grape.kernel(boundscheck=False)
def pack(picked: Array, vertices: Array, weights: Array, own: int, limit: int) -> Array:
    """A leader for each vertex. Those with the same pick fill one cluster after another."""
    leaders = np.empty(len(vertices), np.int64)
    open_leader, room = np.empty(own, np.int64), np.zeros(own, np.int64)
    for request, pick in enumerate(picked):
        if weights[request] <= room[pick]:
            leaders[request] = open_leader[pick]
            room[pick] -= weights[request]
        else:
            leaders[request] = vertices[request]
            if limit - weights[request] > room[pick]:
                open_leader[pick], room[pick] = vertices[request], limit - weights[request]
    return leaders


@grape.kernel(boundscheck=False)
def leaving_arcs(
    offsets: Array, targets: Array, edge_weights: Array, order: Array, coarse: Array
) -> tuple[Array, Array, Array]:
    """The rows of the vertices in `order`, with coarse targets, and without the arcs inside a cluster."""
    ends, count = np.zeros(len(order) + 1, np.int64), 0
    far, weights = np.empty(len(targets), np.int64), np.empty(len(targets), np.int32)
    for row, u in enumerate(order):
        for arc in range(offsets[u], offsets[u + 1]):
            far[count] = coarse[targets[arc]]
            weights[count] = edge_weights[arc] if len(edge_weights) else 1
            count += far[count] != coarse[u]  # kept without a branch, which would be mispredicted half of the time
        ends[row + 1] = count
    return ends, far[:count], weights[:count]


@grape.kernel(boundscheck=False)
def merged_rows(
    ends: Array, targets: Array, edge_weights: Array, sources: Array, own: int, size: int
) -> tuple[Array, Array, Array]:
    """Join the pieces of rows that have the same source, and add up the weights of parallel arcs."""
    latest, earlier = np.zeros(own, np.int32), np.zeros(len(sources) + 1, np.int32)  # linked lists of pieces, from 1
    for piece, u in enumerate(sources):
        earlier[piece + 1], latest[u] = latest[u], piece + 1
    offsets, row_end, count = np.zeros(own + 1, np.int64), np.zeros(size, np.int64), 0
    merged, weights = np.empty(len(targets), np.int32), np.empty(len(targets), np.int32)
    for u in range(own):
        piece = latest[u]
        while piece:
            for arc in range(ends[piece - 1], ends[piece]):
                v = targets[arc]
                if row_end[v] > offsets[u]:  # the last arc to v is in this row
                    at = row_end[v] - 1
                    weights[at] = min(np.int64(weights[at]) + edge_weights[arc], HEAVIEST_EDGE)
                else:
                    merged[count], weights[count] = v, edge_weights[arc]
                    count += 1
                    row_end[v] = count
            piece = earlier[piece]
        offsets[u + 1] = count
    return offsets, merged[:count], weights[:count]


@grape.kernel(boundscheck=False)
def thinned(
    offsets: Array, targets: Array, edge_weights: Array, random: Array, threshold: int
) -> tuple[Array, Array, Array]:
    """Threshold sampling: a lighter edge becomes as heavy as the threshold or goes, so cuts keep their expectation.

    Clusters of a skewed graph share few edges. Without this, every level would be nearly as large as the first.
    """
    kept_offsets, count = np.zeros(len(offsets), np.int64), 0
    kept, weights = np.empty(len(targets), np.int32), np.empty(len(targets), np.int32)
    for u in range(len(offsets) - 1):
        for arc in range(offsets[u], offsets[u + 1]):
            product = random[u] * random[targets[arc]] * 2.0**24  # its fraction is uniform, and alike at both ends
            kept[count], weights[count] = targets[arc], max(edge_weights[arc], threshold)
            count += (product - np.floor(product)) * threshold < edge_weights[arc]
        kept_offsets[u + 1] = count
    return kept_offsets, kept[:count], weights[:count]
