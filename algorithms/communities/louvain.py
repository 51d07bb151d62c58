"""Communities of high modularity, each named by its smallest id, using weights and ignoring direction.

The method is that of "Fast unfolding of communities in large networks". Each vertex starts alone, and moves to the
neighbouring community that raises modularity most. When little more is gained, each community is contracted to a
vertex, and the same is done on that graph. Every level has a bounded number of sweeps and fewer vertices than the one
below, and the last is that on which no two vertices come together.

The sequential method moves one vertex at a time. Here a sweep has a few turns, and each vertex draws its turn
from the seed and its index. Those of one turn all choose from the state before it, so the answer does not depend
on which fragment has them. Weights are rounded up to whole multiples of a tiny unit, so their sums are exact
in any order. The first sweep costs a pass over the edges, and later ones look only around the vertices that moved.

A community is named by a vertex, which need not stay in it. That vertex's owner keeps the community's volume,
the sum of its members' degrees. A turn takes two supersteps: movers tell the owners, and then the owners tell their
copies. A fragment without a copy asks the owner, as long as one of its vertices is in the community.
"""

import math
from typing import Any

import numpy as np

import grape

from ..arcs import reverse
from ..levels import arcs_between, fragments_for
from .grouping import CLAIM, claims_of, keys_of, verdicts_on
from .modularity import TURN_BITS, TURNS, Slots, Turn, choose, deal_turns, heaviest, move, wake, weigh, weight_between

DRAW_BITS = 52
MOST_SWEEPS = DRAW_BITS // TURN_BITS
LEAST_GAIN = 0.01  # a sweep that gains less than this share of what its level has gained is the last
EXACT_BITS = 52  # the total weight stays below 2^52 units, where floats still add whole numbers exactly
ANYWHERE = np.empty(0, np.int64)


class Louvain(
    grape.Algorithm, repeats="sum", edges="undirected", loops=True, multigraph=True, negative_weights=False,
    bounded=True, version=2,
):  # fmt: skip
    """Communities by the Louvain method, their number and their modularity."""

    resolution: float = grape.parameter(1.0, "above 1 gives smaller communities, and below 1 larger ones", low=0)
    start: str | None = grape.parameter(
        None, "start from the communities in this vertex column, such as an earlier answer"
    )
    from_last: bool = grape.parameter(False, "under updates, start each batch from the answer before it")

    _label = grape.Variable(np.int64, -1, grape.OWNER)  # the name of each vertex's community
    _named_volume = grape.Variable(np.int64, 0, grape.OWNER)  # of the community that a border vertex names
    _volume_changes = grape.Messages(np.int64, merge=grape.SUM)
    _heaviest = grape.Aggregate(np.float64, 0, grape.MAX)
    _total = grape.Aggregate(np.int64)  # the volume of the whole graph
    _count = grape.Aggregate(np.int64)  # of arcs, of a sweep's gain, or of communities
    _arcs_above = grape.Aggregate(np.int64)
    _values = grape.Lists(np.int64)  # the volume of the community that a vertex names, and in the end its new name
    _members = grape.Messages(np.int64, merge=grape.MIN)
    _claims = grape.Messages(CLAIM)
    _verdicts = grape.Messages(np.int64)
    _group = grape.Variable(np.int64, -1, grape.OWNER)  # the smallest index with the same value in the start column
    _draws_made = 0

    def uses_last_answer(self) -> bool:
        return self.from_last

    def validate(self, graph: grape.Facts) -> None:
        if self.start is not None and self.start not in graph.vertex_columns:
            raise grape.GrapeError(
                f"{graph.name} has no vertex column {self.start!r} to start from. "
                "Pass an earlier --output as --vertices, or keep a result with as_column="
            )

    # Weights

    def peval(self, g: grape.Fragment) -> None:
        self._weights, self._degree = np.empty(g.offsets[g.inner]), np.empty(g.inner, np.int64)
        self._inward = reverse(g, np.arange(g.size) >= g.inner)
        self._seen = np.empty(np.diff(g.offsets).max(initial=0) + 1, np.int32)
        self._inner_border = g.border[g.border < g.inner]
        if g.level:
            weigh(g, 1.0, self._weights, self._degree)
            self._degree[:] = g.column("volume")[: g.inner]  # which includes the edges that were contracted
            self._total.add(self._degree.sum())
            g.then(self._start_alone)
        else:
            self._heaviest.add(heaviest(g))
            self._count.add(len(self._weights))
            g.then(self._weigh_roughly)

    def _weigh_roughly(self, g: grape.Fragment) -> None:
        """Bound the total by the heaviest edge. That is safe, but a coarse unit if one edge outweighs the rest."""
        self._bits = math.frexp(self._heaviest.value)[1] + int(2 * self._count.value).bit_length()
        self._weigh(g)
        g.then(self._weigh_finely)

    def _weigh_finely(self, g: grape.Fragment) -> None:
        self._bits -= EXACT_BITS - int(self._total.value).bit_length()
        self._weigh(g)
        g.then(self._start_alone if self._start_column(g) is None else self._group_by_start)

    def _weigh(self, g: grape.Fragment) -> None:
        """Choose the unit for a total below 2^bits. No float is smaller than 2^-1074."""
        self._bits = max(self._bits, EXACT_BITS - 1074)
        weigh(g, math.ldexp(1, self._bits - EXACT_BITS), self._weights, self._degree)
        self._total.add(self._degree.sum())

    # The first communities

    def _start_column(self, g: grape.Fragment) -> str | None:
        return "last_community" if self.from_last and "last_community" in g.facts.vertex_columns else self.start

    def _start_alone(self, g: grape.Fragment) -> None:
        self.move_vertices(g, g.index)

    def _group_by_start(self, g: grape.Fragment) -> None:
        """A vertex of degree 0 starts alone, since nothing would ever move it out of a community."""
        keys, has_value = keys_of(g.column(self._start_column(g) or "")[: g.inner])
        meeting_places, claims, self._grouping = claims_of(g, np.flatnonzero(has_value & (self._degree > 0)), keys)
        self._claims.send(meeting_places, claims)
        g.then(self._settle_claims)

    def _settle_claims(self, g: grape.Fragment) -> None:
        self._verdicts.send(*verdicts_on(self._claims.received[1]))
        g.then(self._join_groups)

    def _join_groups(self, g: grape.Fragment) -> None:
        (vertices, their_claimants), (claimants, smallest) = self._grouping, self._verdicts.received
        del self._grouping
        self._group[: g.inner] = g.index[: g.inner]
        self._group[claimants] = smallest
        self._group[vertices] = self._group[their_claimants]
        g.then(self._start_in_groups)

    def _start_in_groups(self, g: grape.Fragment) -> None:
        self.move_vertices(g, self._group)

    # Moving vertices

    def move_vertices(self, g: grape.Fragment, labels: np.ndarray, within: np.ndarray = ANYWHERE) -> None:
        """Start from the communities that `labels` names, sweep until little is gained, and call `after_moves`."""
        self._within = within
        self._label = labels
        self._community = self._label  # so that `table` has the communities as they stand, in every superstep
        self._slot = np.arange(g.size, dtype=np.int32)
        room = g.size + len(g.border)  # enough, as a rule, for the communities that reach in from elsewhere
        self._slots = Slots(*(np.zeros(room, dtype) for dtype in (np.int64, np.int64, np.int64, np.int32, np.float64)))
        self._slots.name[: g.size], self._slots.members[: g.size] = g.index, 1
        self._slots.volume[: g.inner] = self._degree
        self._far_names, self._far_slots = np.empty(0, np.int64), np.empty(0, np.int32)
        self._values.offer(np.arange(g.inner + 1), self._slots.volume)
        placed = np.flatnonzero(labels != g.index).astype(np.int32)
        self._move(placed, self._slots_of(g, labels[placed]))
        self._send_volume_changes(g)
        self._is_awake, self._moved = np.ones(g.size, np.bool_), placed[:0]
        self._sweep, self._gained = -1, 0
        self._draws_made += 1
        self._draws = self._draws_of(g, g.index[: g.inner])
        self._start_sweep(g)
        g.then(self._share_volumes)

    def _start_sweep(self, g: grape.Fragment) -> None:
        self._sweep += 1
        dealt, counts = np.empty((TURNS, g.inner), np.int32), np.zeros(TURNS, np.int64)
        deal_turns(self._is_awake, self._draws, self._sweep, dealt, counts)
        self._dealt = [vertices[:count] for vertices, count in zip(dealt, counts)]
        self._turn = self._gain = 0

    def _draws_of(self, g: grape.Fragment, indices: np.ndarray) -> np.ndarray:
        seed = (int(g.seed) << 20) + (g.level << 12) + self._draws_made
        return (grape.uniform(seed, indices) * 2.0**DRAW_BITS).astype(np.int64)

    def has_this_turn(self, g: grape.Fragment, indices: np.ndarray) -> np.ndarray:
        """Which of these vertices of the graph have the present turn, if they are awake."""
        return (self._draws_of(g, indices) >> TURN_BITS * self._sweep) % TURNS == self._turn

    def _share_volumes(self, g: grape.Fragment) -> None:
        """Take in the last turn's moves, and prepare the next turn."""
        homes, changes = self._volume_changes.received
        self._slots.volume[homes] += changes
        outer = g.changed(self._label)
        self._move(outer, self._slots_of(g, self._label[outer]))
        self.wake_around(g, np.concatenate((self._moved, outer)))
        if self._turn == TURNS:
            self._gained += int(self._count.value)
            if self._count.value <= LEAST_GAIN * self._gained or self._sweep + 1 == MOST_SWEEPS:
                self._name_communities(g)
                return
            self._start_sweep(g)
        self._named_volume[self._inner_border] = self._slots.volume[self._inner_border]
        self._asked = g.size + np.flatnonzero(self._slots.members[g.size :])
        self._ask_owners()
        g.then(self._take_turns)

    def _take_turns(self, g: grape.Fragment) -> None:
        self._slots.volume[g.inner : g.size] = self._named_volume[g.inner :]
        self._slots.volume[self._asked] = self._answers()
        self._take_turn(g)
        while g.fragments == 1 and self._turn < TURNS:  # there is no one to tell
            self.wake_around(g, self._moved)
            self._take_turn(g)
        self._send_volume_changes(g)
        if self._turn == TURNS:
            self._count.add(self._gain)
        g.then(self._share_volumes)

    def _take_turn(self, g: grape.Fragment) -> None:
        vertices = self._dealt[self._turn]
        self._is_awake[vertices] = False
        self._moved, targets, gain = self.choose_moves(g, vertices)
        self._gain += gain
        self._move(self._moved, targets)
        self._label[self._moved] = self._slots.name[targets]
        g.report(self._moved)
        self._turn += 1

    def choose_moves(self, g: grape.Fragment, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Those of the vertices that move, the slots that they move to, and what that gains. Overwrites `vertices`."""
        turn = Turn(vertices, np.empty_like(vertices), self._within, self._seen)
        price = self.resolution / max(int(self._total.value), 1)
        count, gain = choose(g, self._weights, self._degree, self._slot, self._slots, turn, price)
        return vertices[:count], turn.targets[:count], gain

    def wake_around(self, g: grape.Fragment, moved: np.ndarray) -> None:
        wake(g, moved, self._slot, self._inward, self._is_awake)

    def _move(self, vertices: np.ndarray, targets: np.ndarray) -> None:
        move(vertices, targets, self._degree, self._slot, self._slots)

    def _ask_owners(self) -> None:
        if len(self._asked):  # if no fragment asks, the superstep is spared three shuffles
            self._values.fetch(self._slots.name[self._asked])

    def _answers(self) -> np.ndarray:
        return self._values.fetched[1][: len(self._asked)]

    def _send_volume_changes(self, g: grape.Fragment) -> None:
        changed = g.inner + np.flatnonzero(self._slots.unsent[g.inner :] != 0)
        self._volume_changes.send(self._slots.name[changed], self._slots.unsent[changed])
        self._slots.unsent[changed] = 0

    def _slots_of(self, g: grape.Fragment, names: np.ndarray) -> np.ndarray:
        """The slots of these communities. One that no local vertex names gets a slot when it is first met."""
        slots = g.local(names)
        far = np.flatnonzero(slots < 0)
        if not len(far):
            return slots
        new = np.setdiff1d(names[far], self._far_names)
        if len(new):
            places = np.searchsorted(self._far_names, new)
            self._far_slots = np.insert(self._far_slots, places, g.size + len(self._far_names) + np.arange(len(new)))
            self._far_names = np.insert(self._far_names, places, new)
            if g.size + len(self._far_names) > len(self._slots.name):
                self._slots = Slots(*(np.pad(column, (0, 2 * len(self._far_names))) for column in self._slots))
                self._values.offer(np.arange(g.inner + 1), self._slots.volume)
            self._slots.name[self._far_slots] = self._far_names
        slots[far] = self._far_slots[np.searchsorted(self._far_names, names[far])]
        return slots

    def _name_communities(self, g: grape.Fragment) -> None:
        self._new_name = np.full(len(self._slots.name), g.vertices)
        np.minimum.at(self._new_name, self._slot, g.index)
        self._asked = g.inner + np.flatnonzero(self._slots.members[g.inner :])
        self._members.send(self._slots.name[self._asked], self._new_name[self._asked])
        g.then(self._tell_smallest)

    def _tell_smallest(self, g: grape.Fragment) -> None:
        named, members = self._members.received
        self._new_name[named] = np.minimum(self._new_name[named], members)
        self._values.offer(np.arange(g.inner + 1), self._new_name)
        self._ask_owners()
        g.then(self._take_names)

    def _take_names(self, g: grape.Fragment) -> None:
        self._new_name[self._asked] = self._answers()
        self._smallest = self._new_name.take(self._slot)
        del self._slots, self._slot, self._new_name, self._draws, self._dealt
        self.after_moves(g)

    # Levels

    def after_moves(self, g: grape.Fragment, **columns: Any) -> None:
        """Go on with the graph of the communities, which `_smallest` names, unless each vertex is alone in its own."""
        self._columns = {"volume": self._degree, **columns}
        self._community, self._volume = self._smallest, self._degree
        self._count.add(np.count_nonzero(self._smallest[: g.inner] == g.index[: g.inner]))
        self._arcs_above.add(arcs_between(g, self._smallest))
        g.then(self._contract)

    def _contract(self, g: grape.Fragment) -> None:
        if self._count.value < g.vertices:
            has_no_edges = (np.diff(g.offsets[: g.inner + 1]) == 0) & (self._degree == 0)
            self._smallest[: g.inner][has_no_edges] = -1
            fragments = fragments_for(self._arcs_above.value)
            g.contract(self._smallest, self._weights, columns=self._columns, loops=False, fragments=fragments)

    def expand(self, g: grape.Fragment, above: Any) -> None:
        went_up = self._smallest >= 0
        self._community = np.where(went_up, above["community"], g.index)
        self._volume = np.where(went_up, above["volume"], 0)[: g.inner]

    def table(self, g: grape.Fragment) -> dict[str, Any]:
        communities = {"community": grape.Column(self._community[: g.inner], ids=True)}
        return communities | {"volume": self._volume} if g.level else communities

    def partial(self, g: grape.Fragment) -> tuple[int, int, int]:
        """The weight between communities, the squares of their shares of the volume in units of 2^-60, their number."""
        volumes = self._volume[self._community[: g.inner] == g.index[: g.inner]]
        squares = np.rint(np.ldexp(np.square(volumes / max(int(self._total.value), 1)), 60)).astype(np.int64)
        return int(weight_between(g, self._weights, self._community)), int(squares.sum()), len(volumes)

    def assemble(self, partials: list[tuple[int, int, int]]) -> dict[str, Any]:
        between, squares, communities = map(sum, zip(*partials))
        total = int(self._total.value)
        inside = (total - between) / total if total else 0.0
        return {"modularity": inside - self.resolution * math.ldexp(squares, -60), "communities": communities}
