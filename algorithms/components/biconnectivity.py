"""Bridges and articulation points: the edges and the vertices without which a component falls apart.

Direction and loops are ignored. One depth-first search finds a fragment's *pieces*, the components of its inner
vertices, and their `blocks`. All that a piece needs to know of the rest of the graph is its *sides*: which of its
neighbours stay connected without it. That is the same question on the graph of the pieces, where two edges of a vertex
lead to the same side if they are in the same block. So the pieces become the vertices of a level above, which is solved
in the same way, and its blocks come back down as sides. A piece with a single neighbour has nothing to ask.

A level that is small is finished on one fragment, and with a good partition the first is. On a larger one each vertex
tosses a coin, and one that shows tails goes to the fragment of a random neighbour that shows heads, where they are in
one piece. That removes a quarter of the vertices on average, and brings a fragment about as many arcs as its heads
have. So any graph and partition take a logarithmic number of levels, of five supersteps each.

It costs a pass over the arcs, another over those of the border, and on each level a sort of the arcs between pieces.
"""

import numpy as np

import grape

from ..levels import fragments_for
from .blocks import NONE, Rows, Sides, count_blocks, find_links, merge_blocks, search

LEAF = -1  # in place of the name of a piece that has a single neighbour
# An arc of the level above: its ends' names, and the number of its link on the fragment that owns the vertex `sender`.
ARC = np.dtype([("source", np.int64), ("target", np.int64), ("sender", np.int64), ("link", np.int64)])


class Level:
    """What a fragment holds of one graph. A vertex is named by the index of one of the user's vertices in it."""

    def __init__(self, rows: Rows, names: np.ndarray, border: np.ndarray, arcs: np.ndarray | None = None) -> None:
        self.rows, self.names = rows, names
        self.border = border  # the inner vertices that may have outer neighbours
        self.arcs = arcs  # as they came from the level below, in the order of `rows`
        self.forest = search(rows, len(names))
        self.inner = len(self.forest.vertex)

    @classmethod
    def of(cls, arcs: np.ndarray) -> "Level":
        arcs = arcs[np.argsort(arcs["source"], kind="stable")]
        inner, degrees = np.unique(arcs["source"], return_counts=True)
        names = np.concatenate((inner, np.setdiff1d(arcs["target"], inner)))
        order = np.argsort(names, kind="stable")
        rows = Rows(np.r_[0, degrees.cumsum()], order[names[order].searchsorted(arcs["target"])].astype(np.int32))
        rows.offsets.flags.writeable = rows.targets.flags.writeable = False  # as a fragment's, to share its kernels
        return cls(rows, names, np.arange(len(inner)), arcs)

    def name_of(self, nodes: np.ndarray) -> np.ndarray:
        return self.names[self.forest.vertex[nodes]]

    def piece_of(self, vertices: np.ndarray) -> np.ndarray:
        return self.name_of(self.forest.root[self.forest.node[vertices]])

    def link_up(self, pieces: np.ndarray) -> None:
        """`pieces` has the name of each outer vertex's piece."""
        self._pieces = np.unique(pieces, return_inverse=True)[1].astype(np.int32)
        border = np.sort(self.forest.node[self.border])
        self.links, self._contacts = find_links(self.rows, self.forest, border, self._pieces)
        self.leads_to = pieces[self.links.far - self.inner]
        self.is_from_leaf = np.bincount(self.links.root)[self.links.root] == 1

    def settle(self, asked: np.ndarray, sides: np.ndarray) -> None:
        """Take the sides of the links that were asked about. Each other link has a side to itself."""
        of_link = np.arange(len(self.leads_to))
        of_link[asked] = sides
        self.sides = Sides(of_link, self.links.near, np.full(len(of_link), NONE, np.int32))
        merge_blocks(self.forest, self._contacts, self.sides)

    def first_in_block(self) -> np.ndarray:
        """For each arc, the first in its row that is in the same block."""
        forest, (offsets, targets), width = self.forest, self.rows, np.int64(len(self.names))
        nodes, is_outer = np.repeat(forest.node[: self.inner], np.diff(offsets)), targets >= self.inner
        # A link is known by its root and by the piece that it leads to.
        known = self.links.root * width + self._pieces[self.links.far - self.inner]
        wanted = forest.root[nodes[is_outer]] * width + self._pieces[targets[is_outer] - self.inner]
        order = np.argsort(known)
        sides = self.sides.of_link[order[known[order].searchsorted(wanted)]]
        members, blocks = self.sides.block[sides], np.empty(len(targets), np.int64)
        blocks[is_outer] = np.where(members == NONE, self.inner + sides, forest.block[members])
        blocks[~is_outer] = forest.block[np.maximum(nodes, forest.node[targets])[~is_outer]]
        _, first, same = np.unique(blocks * width + nodes, return_index=True, return_inverse=True)
        return first[same]


class Biconnectivity(grape.Algorithm, edges="undirected", multigraph=True, weights="ignored", bounded=True, version=1):
    """At its end, `_levels[0]` has the blocks of the user's graph. The result is the number of a subclass's rows."""

    _piece = grape.Variable(np.int64)  # the name of a border vertex's piece
    _asking = grape.Aggregate(np.int64)  # how many links there are to ask about, at most
    _arcs = grape.Messages(ARC)
    _sides = grape.Messages(np.int64, shape=2)  # a link and its side
    # A vertex of a higher level may be on any fragment, so its piece is left with the owner of its name.
    _told = grape.Messages(np.int64)
    _pieces = grape.Lists(np.int64)

    def peval(self, g: grape.Fragment) -> None:
        level = Level(Rows(g.offsets[: g.inner + 1], g.targets), g.index, g.border[g.border < g.inner])
        self._levels = [level]
        self._piece[level.border] = level.piece_of(level.border)
        g.then(self._drop_leaves)

    def _drop_leaves(self, g: grape.Fragment) -> None:
        level = self._levels[0]
        level.link_up(np.array(self._piece[g.inner :]))
        self._asking.add(np.count_nonzero(~level.is_from_leaf))
        is_leaf = np.zeros(g.inner, np.bool_)
        is_leaf[level.links.root] = level.is_from_leaf
        self._piece[level.border[is_leaf[level.forest.root[level.forest.node[level.border]]]]] = LEAF
        g.then(self._ask)

    def _ask(self, g: grape.Fragment) -> None:
        if not self._asking.value:
            self._answer(g)
            return
        level = self._levels[-1]
        asked = np.arange(len(level.leads_to))
        if level is self._levels[0]:
            asked = asked[~level.is_from_leaf & (self._piece[level.links.far] != LEAF)]
        arcs = np.empty(len(asked), ARC)
        arcs["source"], arcs["target"] = level.name_of(level.links.root[asked]), level.leads_to[asked]
        arcs["sender"], arcs["link"] = g.index[:1], asked
        is_last = fragments_for(self._asking.value) == 1
        self._arcs.send(np.zeros(len(arcs), np.int64) if is_last else hosts(arcs, g.seed + len(self._levels)), arcs)
        g.then(self._finish if is_last else self._tell_pieces)

    def _tell_pieces(self, g: grape.Fragment) -> None:
        level = Level.of(self._arcs.received[1])
        self._levels.append(level)
        self._told.send(level.names[: level.inner], level.piece_of(level.border))
        g.then(self._fetch_pieces)

    def _fetch_pieces(self, g: grape.Fragment) -> None:
        level, pieces, (told, names) = self._levels[-1], np.empty(g.inner, np.int64), self._told.received
        pieces[told] = names
        self._pieces.offer(np.arange(g.inner + 1), pieces)
        self._pieces.fetch(level.names[level.inner :])
        g.then(self._link_up)

    def _link_up(self, g: grape.Fragment) -> None:
        self._levels[-1].link_up(self._pieces.fetched[1])
        self._asking.add(len(self._levels[-1].leads_to))
        g.then(self._ask)

    def _finish(self, g: grape.Fragment) -> None:
        self._levels.append(Level.of(self._arcs.received[1]))
        self._levels[-1].link_up(np.empty(0, np.int64))
        self._answer(g)

    def _answer(self, g: grape.Fragment) -> None:
        level = self._levels[-1]
        level.settle(*self._sides.received[1].T)
        if level.arcs is not None:
            links = level.arcs["link"]
            self._sides.send(level.arcs["sender"], np.column_stack((links, links[level.first_in_block()])))
            self._levels.pop()
            g.then(self._answer)

    def assemble(self, partials: list[int]) -> int:
        return sum(partials)


def hosts(arcs: np.ndarray, seed: int) -> np.ndarray:
    """For each arc, the vertex whose owner is to hold its source: that itself, or for tails a neighbour with heads."""
    sources, targets = arcs["source"], arcs["target"]
    host, row = np.unique(sources, return_inverse=True)
    may_move = np.flatnonzero((grape.uniform(seed, sources) < 0.5) & (grape.uniform(seed, targets) >= 0.5))
    np.random.default_rng(seed).shuffle(may_move)
    host[row[may_move]] = targets[may_move]
    return host[row]


class Bridges(Biconnectivity):
    """The edges without which their ends would not be connected, and their number.

    >>> list(grape.run("bridges", nx.lollipop_graph(3, 2)).to_dict())
    [(2, 3), (3, 4)]
    """

    def partial(self, g: grape.Fragment) -> int:
        level = self._levels[0]
        below, links, of_link = np.flatnonzero(level.forest.is_bridge), level.links, level.sides.of_link
        # Both ends' fragments see that a side has a single arc.
        is_single = (np.bincount(of_link, links.arcs)[of_link] == 1) & (level.name_of(links.near) < g.index[links.far])
        near = level.name_of(np.concatenate((below, links.near[is_single])))
        far = np.concatenate((level.name_of(level.forest.parent[below]), g.index[links.far[is_single]]))
        self._rows = {"source": np.minimum(near, far), "target": np.maximum(near, far)}
        return len(near)

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return self._rows


class Articulation(Biconnectivity):
    """The vertices without which two of their neighbours would not be connected, and their number.

    >>> list(grape.run("articulation", nx.lollipop_graph(3, 2)).to_dict())
    [2, 3]
    """

    def partial(self, g: grape.Fragment) -> int:
        level = self._levels[0]
        blocks, (of_link, anchor, block) = count_blocks(level.forest), level.sides
        np.add.at(blocks, anchor[(of_link == np.arange(len(of_link))) & (block == NONE)], np.int32(1))
        self._rows = {"vertex": level.name_of(np.flatnonzero(blocks > 1))}
        return len(self._rows["vertex"])

    def selection(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return self._rows
