"""What `louvain` and `leiden` share: vertices move to the community that raises modularity most, level by level.

The sequential methods move one vertex at a time. Here a sweep has a few turns, and each vertex draws its turn
from the seed and its index. Those of one turn all choose from the state before it, so the answer does not depend
on which fragment has them. Weights are rounded up to whole multiples of a tiny unit, so their sums are exact
in any order. After the first sweep, a vertex is looked at only if a neighbour has moved to another community.

A community is named by a vertex, which need not stay in it. That vertex's owner keeps the community's volume,
the sum of its members' degrees. A turn takes two supersteps: movers tell the owners, and then the owners tell their
copies. A fragment without a copy asks the owner, as long as one of its vertices is in the community.
"""

import math
from typing import Any, NamedTuple

import numpy as np

import grape

from ..reverse import reverse
from ..stepwise import Step
from ..unsigned import u32, u64
from .grouping import Grouping, keys_of

TURN_BITS = (
    2  # 16 turns in place of 4 raised the modularity of small graphs by 0.004 at most, for four times the supersteps
)
TURNS = 1 << TURN_BITS
DRAW_BITS = 52
MOST_SWEEPS = DRAW_BITS // TURN_BITS
LEAST_GAIN = 0.01  # a sweep that gains less than this share of what its level has gained is the last
EXACT_BITS = 52  # the total weight stays below 2^52 units, where floats still add whole numbers exactly
ANYWHERE = np.empty(0, np.int64)


class Slots(NamedTuple):
    """The communities that a fragment knows. Local vertex v names the one in slot v, and further slots follow."""

    name: np.ndarray
    volume: np.ndarray  # kept here for the slots of inner vertices, and copied before each turn for the others
    unsent: np.ndarray  # the change of volume that the owner has yet to be told
    members: np.ndarray  # among the local vertices
    tally: np.ndarray  # the weight from one vertex to each community, and zero between vertices


@grape.kernel(boundscheck=False, allocates=False)
def heaviest(g: grape.Fragment) -> float:
    most = 0.0
    for u in range(g.inner):
        for weight in g.weights(u):
            most = max(most, weight)
    return most


@grape.kernel(boundscheck=False, allocates=False)
def weigh(g: grape.Fragment, unit: float, weights: np.ndarray, degree: np.ndarray) -> None:
    """Each arc's weight in whole units, and each inner vertex's degree, in which a loop counts twice."""
    for u in range(g.inner):
        at, total = g.offsets[u], 0.0
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            weights[at] = np.ceil(weight / unit)
            total += 2 * weights[at] if v == u else weights[at]
            at += 1
        degree[u] = total


@grape.kernel(boundscheck=False, allocates=False)
def weight_between(g: grape.Fragment, weights: np.ndarray, community: np.ndarray) -> float:
    total = 0.0
    for u in range(g.inner):
        for at, v in enumerate(g.neighbors(u)):
            total += weights[g.offsets[u] + at] if community[v] != community[u] else 0.0
    return total


class Turn(NamedTuple):
    """The vertices that choose in one turn, and their choices."""

    vertices: np.ndarray  # those that move are left at the front
    targets: np.ndarray  # with the slots that they move to
    within: np.ndarray  # unless it is empty, a vertex sees only the neighbours with the same value here
    seen: np.ndarray  # room for the slots around one vertex


@grape.kernel(boundscheck=False, allocates=False)
def choose(
    g: grape.Fragment, weights: np.ndarray, degree: np.ndarray, slot: np.ndarray, slots: Slots, turn: Turn, price: float
) -> tuple[int, int]:
    """Find each vertex's best community. Gives how many move, and what they gain in all.

    `price` is the resolution over the total volume. A vertex stays on a tie, and else takes the community of the
    neighbour with the smaller id. No processor predicts these choices, so they are written without branches.
    """
    volume, tally, within, seen = slots.volume, slots.tally, turn.within, turn.seen
    movers = gain = 0
    for u in turn.vertices:
        count, first = 0, g.offsets[u32(u)]
        for at, v in enumerate(g.neighbors(u)):
            if v != u and (len(within) == 0 or within[v] == within[u32(u)]):
                theirs = u32(slot[v])
                seen[u32(count)] = theirs
                count += tally[theirs] == 0
                tally[theirs] += weights[u64(first + at)]
        own, cost = u32(slot[u32(u)]), price * degree[u32(u)]
        staying = tally[own] - cost * (volume[own] - degree[u32(u)])
        target, best = own, staying
        for at in range(count):
            theirs = u32(seen[at])
            joining = tally[theirs] - cost * volume[theirs]
            target ^= (target ^ theirs) * u32(joining > best)
            best = max(best, joining)
            tally[theirs] = 0
        turn.vertices[u32(movers)], turn.targets[u32(movers)] = u, target
        movers += target != own
        gain += math.ceil(best - staying)
    return movers, gain


@grape.kernel(boundscheck=False, allocates=False)
def deal_turns(is_awake: np.ndarray, draws: np.ndarray, sweep: int, dealt: np.ndarray, counts: np.ndarray) -> None:
    """List in row t of `dealt` the inner vertices that are awake and have turn t in this sweep.

    Each sweep reads other bits of the number that a vertex has drawn.
    """
    for u, draw in enumerate(draws):
        turn = u32((draw >> TURN_BITS * sweep) % TURNS)
        dealt[turn, u32(counts[turn])] = u
        counts[turn] += is_awake[u]


@grape.kernel(boundscheck=False, allocates=False)
def move(vertices: np.ndarray, targets: np.ndarray, degree: np.ndarray, slot: np.ndarray, slots: Slots) -> None:
    """Put vertices into other slots. An outer vertex takes no volume along, since its owner has seen to that."""
    inner = len(degree)
    for u, target in zip(vertices, targets):
        volume = degree[u] if u < inner else 0
        for place, sign in ((slot[u], -1), (target, 1)):
            slots.members[place] += sign
            if place < inner:
                slots.volume[place] += sign * volume
            else:
                slots.unsent[place] += sign * volume
        slot[u] = target


@grape.kernel(boundscheck=False, allocates=False)
def wake(g: grape.Fragment, moved: np.ndarray, slot: np.ndarray, inward: Any, is_awake: np.ndarray) -> None:
    """Mark the neighbours that the moved vertices did not join. `inward` has the arcs of the outer vertices."""
    starts, sources = inward
    for u in moved:
        own = slot[u]
        for v in g.neighbors(u):
            is_awake[v] |= slot[v] != own
        for at in range(starts[u], starts[u + 1]):
            is_awake[sources[at]] |= slot[sources[at]] != own


class Communities(
    Grouping, repeats="sum", edges="undirected", loops=True, multigraph=True, negative_weights=False, bounded=True
):
    """A subclass defines `improve`, which calls `move_vertices` and ends in `contract`."""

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
    _draws_made = 0

    def improve(self, g: grape.Fragment, labels: np.ndarray) -> None:
        """Find this level's communities. `labels` names, for each local vertex, the one that it starts in."""
        raise NotImplementedError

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
            self.then(g, self._start_alone)
        else:
            self._heaviest.add(heaviest(g))
            self._count.add(len(self._weights))
            self.then(g, self._weigh_roughly)

    def _weigh_roughly(self, g: grape.Fragment) -> None:
        """Bound the total by the heaviest edge. That is safe, but a coarse unit if one edge outweighs the rest."""
        self._bits = math.frexp(self._heaviest.value)[1] + int(2 * self._count.value).bit_length()
        self._weigh(g)
        self.then(g, self._weigh_finely)

    def _weigh_finely(self, g: grape.Fragment) -> None:
        self._bits -= EXACT_BITS - int(self._total.value).bit_length()
        self._weigh(g)
        self.then(g, self._start_alone if self._start_column(g) is None else self._group_by_start)

    def _weigh(self, g: grape.Fragment) -> None:
        """Choose the unit for a total below 2^bits. No float is smaller than 2^-1074."""
        self._bits = max(self._bits, EXACT_BITS - 1074)
        weigh(g, math.ldexp(1, self._bits - EXACT_BITS), self._weights, self._degree)
        self._total.add(self._degree.sum())

    # The first communities

    def _start_column(self, g: grape.Fragment) -> str | None:
        return "last_community" if self.from_last and "last_community" in g.facts.vertex_columns else self.start

    def _start_alone(self, g: grape.Fragment) -> None:
        self.improve(g, g.index)

    def _group_by_start(self, g: grape.Fragment) -> None:
        """A vertex of degree 0 starts alone, since nothing would ever move it out of a community."""
        keys, has_value = keys_of(g.column(self._start_column(g) or "")[: g.inner])
        vertices = np.flatnonzero(has_value & (self._degree > 0))
        self.group_by(g, vertices, keys[vertices], self._start_in_groups)

    def _start_in_groups(self, g: grape.Fragment) -> None:
        self.improve(g, self._group)

    # Moving vertices

    def move_vertices(self, g: grape.Fragment, labels: np.ndarray, step: Step, within: np.ndarray = ANYWHERE) -> None:
        """Start from the communities that `labels` names, and sweep until little is gained.

        `step` finds them in `self._smallest`, each named by its smallest index.
        """
        self._within, self._after_moves = within, step.__name__
        self._label = labels
        self._community = self._label  # so that `table` has the communities as they stand, in every superstep
        self._slot = np.arange(g.size, dtype=np.int32)
        room = g.size + len(g.border)  # enough, as a rule, for the communities that reach in from elsewhere
        self._slots = Slots(*(np.zeros(room, dtype) for dtype in (np.int64, np.int64, np.int64, np.int32, np.float64)))
        self._slots.name[: g.size], self._slots.members[: g.size] = g.index, 1
        self._slots.volume[: g.inner] = self._degree
        self._far_names, self._far_slots = np.empty(0, np.int64), np.empty(0, np.int32)
        self.offer(g, self._slots.volume)
        placed = np.flatnonzero(labels != g.index).astype(np.int32)
        self._move(placed, self._slots_of(g, labels[placed]))
        self._send_volume_changes(g)
        self._is_awake, self._moved = np.ones(g.size, np.bool_), placed[:0]
        self._sweep, self._gained = -1, 0
        self._draws_made += 1
        self._draws = self._draws_of(g, g.index[: g.inner])
        self._start_sweep(g)
        self.then(g, self._share_volumes)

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
        self.ask(g, self._slots.name[self._asked], self._take_turns)

    def _take_turns(self, g: grape.Fragment) -> None:
        self._slots.volume[g.inner : g.size] = self._named_volume[g.inner :]
        self._slots.volume[self._asked] = self.answers
        self._take_turn(g)
        while g.fragments == 1 and self._turn < TURNS:  # there is no one to tell
            self.wake_around(g, self._moved)
            self._take_turn(g)
        self._send_volume_changes(g)
        if self._turn == TURNS:
            self._count.add(self._gain)
        self.then(g, self._share_volumes)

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
                self.offer(g, self._slots.volume)
            self._slots.name[self._far_slots] = self._far_names
        slots[far] = self._far_slots[np.searchsorted(self._far_names, names[far])]
        return slots

    def _name_communities(self, g: grape.Fragment) -> None:
        self._new_name = np.full(len(self._slots.name), g.vertices)
        np.minimum.at(self._new_name, self._slot, g.index)
        self._asked = g.inner + np.flatnonzero(self._slots.members[g.inner :])
        groups, members = self._slots.name[self._asked], self._new_name[self._asked]
        self.find_smallest(g, groups, members, self._new_name, self._take_names)

    def _take_names(self, g: grape.Fragment) -> None:
        self._new_name[self._asked] = self.answers
        self._smallest = self._new_name.take(self._slot)
        del self._slots, self._slot, self._new_name, self._draws, self._dealt
        getattr(self, self._after_moves)(g)

    # Levels

    def contract(self, g: grape.Fragment, **columns: Any) -> None:
        """Go on with the graph of the groups in `self._smallest`, unless each vertex is alone in its own."""
        self._columns = {"volume": self._degree, **columns}
        self._community, self._volume = self._smallest, self._degree
        self._count.add(np.count_nonzero(self._smallest[: g.inner] == g.index[: g.inner]))
        self.measure_contraction(g, self._smallest)
        self.then(g, self._contract)

    def _contract(self, g: grape.Fragment) -> None:
        if self._count.value < g.vertices:
            has_no_edges = (np.diff(g.offsets[: g.inner + 1]) == 0) & (self._degree == 0)
            self._smallest[: g.inner][has_no_edges] = -1
            g.contract(
                self._smallest, self._weights, columns=self._columns, loops=False, fragments=self.fragments_above
            )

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
