"""The blocks, or biconnected components, of the graph that one fragment holds.

A depth-first search, as in "Efficient Algorithms for Graph Manipulation", finds those of the inner vertices. A way
round through other fragments then merges all blocks between its two ends, as in "Maintaining Bridge-Connected and
Biconnected Components On-Line".
"""

from typing import NamedTuple

import numpy as np

import grape

from ..unsigned import u32, u64
from .union_find import find, link

NONE = -1
OUTSIDE = np.iinfo(np.int32).max


class Rows(NamedTuple):
    """An undirected graph without loops. The neighbours of inner vertex u are targets[offsets[u]:offsets[u + 1]]."""

    offsets: np.ndarray
    targets: np.ndarray


class Forest(NamedTuple):
    """A tree for each *piece*, or component of the inner vertices. A *node* is a vertex's number in preorder, and also
    stands for the edge to its parent. A block is a set of such edges, whose least node hangs from its top vertex."""

    node: np.ndarray  # of each local vertex, or OUTSIDE. The others have an entry for each node
    vertex: np.ndarray
    parent: np.ndarray  # NONE for a root
    root: np.ndarray
    block: np.ndarray  # disjoint sets
    is_bridge: np.ndarray


class Links(NamedTuple):
    """A *link* is all the arcs from one piece to one piece of another fragment."""

    root: np.ndarray
    near: np.ndarray  # the node and the outer vertex of its first arc
    far: np.ndarray
    arcs: np.ndarray  # how many there are


class Sides(NamedTuple):
    """A piece's *sides* are the components that its removal leaves. Each is named by one of the links that enter it."""

    of_link: np.ndarray
    anchor: np.ndarray  # for each side, a node that has an arc to it
    block: np.ndarray  # a node in its block, or NONE if all arcs to it start at the anchor


@grape.kernel(boundscheck=False)
def search(rows: Rows, size: int) -> Forest:
    offsets, targets = rows
    inner = len(offsets) - 1
    node, is_bridge = np.full(size, OUTSIDE, np.int32), np.zeros(inner, np.bool_)
    node[:inner] = NONE
    vertex, parent, root = np.empty(inner, np.int32), np.empty(inner, np.int32), np.empty(inner, np.int32)
    block, cursor = np.empty(inner, np.int32), np.empty(inner, np.int64)
    count = 0
    for start in range(inner):
        if node[start] != NONE:
            continue
        first = here = low = count
        node[start], vertex[here], parent[here], root[here], block[here] = here, start, NONE, first, here
        count += 1
        above, at, end = NONE, offsets[start], offsets[start + 1]
        while at < end or here != first:
            if at == end:  # back to the parent, whose `block` has kept its `low`
                block[u32(here)] = here if low >= above else above
                is_bridge[u32(here)] = low > above
                here, low = above, min(low, block[u32(above)])
                above, at, end = parent[u32(here)], cursor[u32(here)], offsets[u32(vertex[u32(here)] + 1)]
                continue
            v = u32(targets[u64(at)])
            at += 1
            if node[v] == NONE:
                cursor[u32(here)], block[u32(here)] = at, low
                above, here, low, at, end = here, count, count, offsets[v], offsets[v + 1]
                node[v], vertex[u32(here)], parent[u32(here)], root[u32(here)] = here, v, above, first
                count += 1
            elif node[v] != above or (at < end and targets[u64(at)] == v):  # parallel arcs stand side by side
                low = min(low, node[v])
    return Forest(node, vertex, parent, root, block, is_bridge)


@grape.kernel(boundscheck=False)
def find_links(rows: Rows, forest: Forest, border: np.ndarray, piece: np.ndarray) -> tuple[Links, np.ndarray]:
    """`border` has nodes in order, and `piece` numbers the outer vertices' pieces from 0.

    Gives the links, and the *contacts*: a row of a node and a link wherever the link has an arc from the node.
    """
    offsets, targets = rows
    inner, room = len(forest.vertex), 0
    for here in border:
        room += offsets[forest.vertex[here] + 1] - offsets[forest.vertex[here]]
    near, far, arcs = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int64)
    contacts = np.empty((room, 2), np.int32)
    last_node, last_link = np.full(len(piece), NONE, np.int32), np.empty(len(piece), np.int32)
    links = count = 0
    for here in border:
        u = forest.vertex[here]
        for v in targets[offsets[u] : offsets[u + 1]]:
            if v < inner:
                continue
            other = u32(piece[u32(v - inner)])
            if last_node[other] != here:
                if last_node[other] < forest.root[here]:
                    last_link[other], near[links], far[links], arcs[links] = links, here, v, 0
                    links += 1
                last_node[other], contacts[count, 0], contacts[count, 1] = here, here, last_link[other]
                count += 1
            arcs[u32(last_link[other])] += 1
    return Links(forest.root[near[:links]], near[:links], far[:links], arcs[:links]), contacts[:count]


@grape.kernel(boundscheck=False, allocates=False)
def merge_blocks(forest: Forest, contacts: np.ndarray, sides: Sides) -> None:
    """Each side is a way round between any two of its contacts. The lower of them climbs, a block at a time."""
    block = forest.block
    for at in range(len(contacts)):
        side = sides.of_link[contacts[at, 1]]
        a, b, merged = contacts[at, 0], sides.anchor[side], NONE
        while a != b:
            climbed = find(block, max(a, b))
            a, b, forest.is_bridge[climbed] = forest.parent[climbed], min(a, b), False
            merged = climbed if merged == NONE else link(block, climbed, merged)
        if merged != NONE:
            sides.block[side] = (
                merged if sides.block[side] == NONE else link(block, merged, find(block, sides.block[side]))
            )
    for here in range(len(block)):
        block[here] = block[u32(block[here])]


@grape.kernel(boundscheck=False)
def count_blocks(forest: Forest) -> np.ndarray:
    """For each node, the blocks of the forest that it is in."""
    counts = np.zeros(len(forest.parent), np.int32)
    for here, above in enumerate(forest.parent):
        if above != NONE:
            counts[here] += 1
            counts[u32(above)] += forest.block[here] == here
    return counts
