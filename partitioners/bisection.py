"""Cutting and ordering a small weighted graph that a rank holds whole, by multilevel recursive bisection.

Vertices pair up along heavy edges until few are left. One side grows from several starts in turn, the best outcome
is kept, and its border is improved at each level on the way back by the moves of Fiduccia and Mattheyses.
"""

import heapq
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import grape

COARSEST = 64  # vertices
STALLED = 0.9  # coarsening also ends at a level that keeps this share of the vertices
STARTS = 6
MOST_TRIES = 3  # of each bisection, with other pairs. On road networks that lowers the cut by a fifth
EFFORT = 200_000  # there are as many tries as go through so many arcs in all
FRAGMENT_ARCS = 1000  # one more bisection takes as long as so many arcs
PASSES = 4
PATIENCE = 16  # a pass ends after so many moves in a row that bring nothing, and one more for as many vertices
DEEPEST = 8  # bisections in a row. Further fragments are runs of `positions`, so that thousands take no longer
Array = NDArray[Any]


class WeightedGraph(NamedTuple):
    """All in int64. Vertex u has the arcs offsets[u] up to offsets[u + 1], and each arc has its reverse."""

    offsets: Array
    targets: Array
    edge_weights: Array
    weights: Array


class Halves(NamedTuple):
    flaws: tuple[int, int]  # by how much the balance is missed, and the weight of the cut
    side: Array  # of each vertex, 0 or 1


def bisected(graph: WeightedGraph, fragments: int, capacity: int, seed: int) -> Array:
    """Each vertex's fragment. They are within the capacity unless the vertices are too heavy for that."""
    tries = min(max(EFFORT // (len(graph.targets) + FRAGMENT_ARCS * fragments), 1), MOST_TRIES)

    def divided(part: WeightedGraph, count: int, depth: int) -> Array:
        owner = np.zeros(len(part.weights), np.int32)
        if count == 1 or len(owner) < 2:
            return owner
        total, first = int(part.weights.sum()), count // 2
        if depth == DEEPEST:
            order = np.argsort(positions(part, seed))
            owner[order] = (np.cumsum(part.weights[order]) - part.weights[order] // 2) * count // (total + 1)
            return owner
        # The room that the capacity leaves is shared among the bisections that are still to come.
        slack = max(capacity * count - total, 0) * first // count // (count - 1).bit_length()
        side = best_of(halved(part, total * first // count, slack, seed + turn) for turn in range(tries)).side
        for half, its_count in enumerate((first, count - first)):
            members = side == half
            if members.any():
                its_graph = contracted(part, np.where(members, np.cumsum(members) - 1, -1))
                owner[members] = half * first + divided(its_graph, its_count, depth + 1)
        return owner

    return divided(graph, int(fragments), 0)


def positions(graph: WeightedGraph, seed: int) -> Array:
    """Each vertex's place in an order that keeps the vertices of every coarser vertex together."""
    group, places = coarser(graph, 2, seed), np.arange(len(graph.weights))
    if group is not None:
        places[np.argsort(positions(contracted(graph, group), seed)[group], kind="stable")] = places.copy()
    return places


def halved(graph: WeightedGraph, goal: int, slack: int, seed: int) -> Halves:
    """Side 0 is to weigh `goal`, give or take `slack`."""
    group, size = coarser(graph, COARSEST, seed), len(graph.weights)
    if group is None:
        sides = [(np.arange(size) != start).astype(np.int64) for start in range(0, size, -(-size // STARTS))]
    else:
        coarse_slack = max(slack, int(graph.weights.max()) // 2)
        sides = [halved(contracted(graph, group), goal, coarse_slack, seed).side[group]]
    return best_of(Halves(refine(graph, side, goal, slack), side) for side in sides)


def best_of(candidates: Iterable[Halves]) -> Halves:
    return min(candidates, key=lambda halves: halves.flaws)


def coarser(graph: WeightedGraph, coarsest: int, seed: int) -> Array | None:
    """Each vertex's number on the next level, if there is to be one. Light vertices tend to choose first."""
    size = len(graph.weights)
    if size <= coarsest:
        return None
    turns = np.argsort((graph.weights + 1) * (1 + grape.uniform(seed, np.arange(size))))
    group = paired(graph, 2 * int(graph.weights.sum()) // coarsest, turns)
    return group if group.max() < STALLED * size else None


@grape.kernel(boundscheck=False)
def paired(graph: WeightedGraph, heaviest: int, turns: Array) -> Array:
    """Each vertex takes the free neighbour with the most edges for its weight. Those without edges take each other."""
    offsets, targets, edge_weights, weights = graph
    group, groups, lonely = np.full(len(weights), -1), 0, -1
    for u in turns:
        if group[u] >= 0:
            continue
        partner, best = u, 0.0
        for arc in range(offsets[u], offsets[u + 1]):
            v = targets[arc]
            rating = edge_weights[arc] ** 2 / (weights[v] + 1)
            if group[v] < 0 and rating > best and weights[u] + weights[v] <= heaviest:
                partner, best = v, rating
        if offsets[u] == offsets[u + 1]:
            if lonely >= 0 and weights[u] + weights[lonely] <= heaviest:
                group[u], lonely = group[lonely], -1
                continue
            lonely = u
        group[u] = group[partner] = groups
        groups += 1
    return group


def contracted(graph: WeightedGraph, group: Array) -> WeightedGraph:
    """The graph of the groups, without the vertices whose group is -1."""
    members = np.argsort(group, kind="stable")[np.count_nonzero(group < 0) :]
    return WeightedGraph(*merged_rows(graph, group, members, int(group.max()) + 1))


@grape.kernel(boundscheck=False)
def merged_rows(graph: WeightedGraph, group: Array, members: Array, groups: int) -> tuple[Array, Array, Array, Array]:
    offsets, weights = np.zeros(groups + 1, np.int64), np.zeros(groups, np.int64)
    targets, edge_weights = np.empty(len(graph.targets), np.int64), np.zeros(len(graph.targets), np.int64)
    latest_arc, arcs = np.full(groups, -1), 0
    for u in members:
        mine = group[u]
        weights[mine] += graph.weights[u]
        for arc in range(graph.offsets[u], graph.offsets[u + 1]):
            theirs = group[graph.targets[arc]]
            if theirs < 0 or theirs == mine:
                continue
            if latest_arc[theirs] < offsets[mine]:
                latest_arc[theirs], targets[arcs] = arcs, theirs
                arcs += 1
            edge_weights[latest_arc[theirs]] += graph.edge_weights[arc]
        offsets[mine + 1] = arcs
    return offsets, targets[:arcs], edge_weights[:arcs], weights


@grape.kernel(boundscheck=False)
def refine(graph: WeightedGraph, side: Array, goal: int, slack: int) -> tuple[int, int]:
    """Improve `side`. Gives by how much the balance is missed, and the weight of the cut.

    A pass moves the best vertex of the side that is too heavy, even at a loss, and then goes back to its best moment.
    """
    offsets, targets, edge_weights, weights = graph
    gain, excess, cut = np.zeros(len(side), np.int64), -goal, 0
    for u in range(len(side)):
        excess += weights[u] * (1 - side[u])
        for arc in range(offsets[u], offsets[u + 1]):
            is_cut = side[targets[arc]] != side[u]
            gain[u] += edge_weights[arc] if is_cut else -edge_weights[arc]
            cut += edge_weights[arc] * is_cut * side[u]
    best, moved = (max(abs(excess) - slack, 0), cut), np.empty(len(side), np.int64)
    for _ in range(PASSES):
        heaps = [[(-gain[u], u) for u in range(len(side)) if side[u] == half] for half in range(2)]
        for heap in heaps:
            heapq.heapify(heap)
        has_moved, moves, kept = np.zeros(len(side), np.bool_), 0, 0
        while moves < kept + PATIENCE + len(side) // PATIENCE and len(heaps[int(excess <= 0)]):
            loss, u = heapq.heappop(heaps[int(excess <= 0)])
            if has_moved[u] or loss != -gain[u]:
                continue
            cut += loss
            excess += move(graph, side, gain, u)
            has_moved[u], moved[moves] = True, u
            moves += 1
            for v in targets[offsets[u] : offsets[u + 1]]:
                heapq.heappush(heaps[side[v]], (-gain[v], v))
            if (max(abs(excess) - slack, 0), cut) < best:
                best, kept = (max(abs(excess) - slack, 0), cut), moves
        for u in moved[kept:moves]:
            excess += move(graph, side, gain, u)
        cut = best[1]
        if not kept:
            break
    return best


@grape.kernel(boundscheck=False)
def move(graph: WeightedGraph, side: Array, gain: Array, u: int) -> int:
    """Put u on the other side. Gives the change in the weight of side 0."""
    side[u], gain[u] = 1 - side[u], -gain[u]
    for arc in range(graph.offsets[u], graph.offsets[u + 1]):
        v = graph.targets[arc]
        gain[v] += 2 * graph.edge_weights[arc] * (1 if side[v] != side[u] else -1)
    return graph.weights[u] * (1 - 2 * side[u])
