"""A partition with spare room, and making a plan's edits in it. A fragment's local vertices keep their numbers:

    inner vertices | spare | outer vertices | spare

Every vertex at the other end of an inner vertex's edge is there, whichever way the edge points. An outer vertex's rows
have its edges with inner vertices, so that a change to it can be followed inwards. All views of one fragment share its
vertices, and differ only in their rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.bundle import Bundle, bundle_of
from grape.graph.directory import unpack
from grape.graph.editable_rows import EditableRows
from grape.graph.numbering import Numbering, check_local_count
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.view import View
from grape.kernels.kernel import compiled
from grape.loading.building.views import viewed
from grape.mpi.communicator import Communicator
from grape.updates.border import GrowingSide, Links
from grape.updates.columns import Words, past_the_end
from grape.updates.encoding import SearchedGraph
from grape.updates.plan import Groups, Plan
from grape.updates.vertex_map import GrowingVertexMap, SpacedIds

VERTEX_ROOM = 8  # there is a spare inner and a spare outer vertex for each so many local ones
LEAST_VERTEX_ROOM = 256
MOVES_WORTH_MAKING = 64  # edits whose rows are, in all, this many times as long as the rank's build the fragments anew
LEAST_ARCS = 4096  # that a rank is taken to have
NO_VERTICES = np.empty(0, np.int32)


class EditedArcs(NamedTuple):
    """In one view of one fragment, the arcs from sources[i] to targets[i] were replaced as the group picks[i] says."""

    sources: Array
    targets: Array
    picks: Array
    groups: Groups


class Applied(NamedTuple):
    """What a plan did on this rank. The lists have an entry for each fragment."""

    arcs: dict[View, list[EditedArcs]]
    vertices: list[Array]
    copies: list[Array]
    links: Links | None  # None if no rank has new ones


class EditableGraph:
    """Every method is collective. `stored` is the graph itself, and `views` also has those that repairs use."""

    def __init__(self, loaded: Partition, comm: Communicator) -> None:
        self.vertex_map = vertex_map = GrowingVertexMap(loaded, comm)
        self._words, self._comm = Words(), comm
        both_ways = viewed(loaded, View(edges="both"), comm)
        spare = [len(f.indices) // VERTEX_ROOM + LEAST_VERTEX_ROOM for f in both_ways.fragments]
        fragments = list(map(self._with_room, both_ways.fragments, spare))
        self.stored = replace(
            loaded,
            vertex_map=vertex_map,
            directory=vertex_map,
            sizes=loaded.sizes.copy(),
            empty=loaded.empty.astype(np.float64),
            fragments=fragments,
        )
        self.views = {self.key_of(View()): self.stored}
        self.searched = SearchedGraph(self.stored, vertex_map, self._words)

        bases = starts_of(np.array([*(len(fragment.indices) for fragment in fragments), 1], np.int64))
        check_local_count(bases[-1])
        self._bases, self._next_outer, room = np.zeros((3, loaded.count), np.int64)
        moved = [NO_VERTICES]  # each vertex of the loaded bundle, in this one
        for base, fragment, count in zip(bases, both_ways.fragments, spare, strict=False):
            number = fragment.number
            self._bases[number], self._next_outer[number], room[number] = base, len(fragment.indices) + count, count
            moved.append(base + _renumbered(fragment, count))
        self._spare_outer = comm.allreduce(room)
        self._most_inner = loaded.sizes + self._spare_outer
        bundle = bundle_of(both_ways, comm)
        self._copies, self._owners = (
            GrowingSide(np.concatenate(moved)[side.vertices], np.diff(side.starts), int(bases[-1]))
            for side in (bundle.copies, bundle.owners)
        )
        self.stored.derived[Bundle] = Bundle(comm.rank, fragments, bases, self._copies.side, self._owners.side)

    def key_of(self, view: View) -> View:
        """A repair always has in-edges, and a graph without loops may get some."""
        edges = "undirected" if view.edges == "undirected" else "both"
        return view._replace(edges=edges).on(replace(self.stored.facts, loops=1))

    def viewed(self, view: View, present: Partition) -> Partition:
        """The graph in this view, which from now on is edited too. `present` is the graph as it is, without room."""
        key = self.key_of(view)
        if key not in self.views:
            seen, fragments = viewed(present, key, self._comm), []
            for fragment, given in zip(self.stored.fragments, seen.fragments, strict=True):
                local = fragment.local(self.vertex_map.indices_at(given.indices))
                fragments.append(_with_rows_of(given, fragment, local))
            self.views[key] = replace(self.stored, facts=seen.facts, fragments=fragments)
            self.views[key].derived[Bundle] = replace(self.stored.derived[Bundle], fragments=fragments)
        return self.views[key]

    def takes(self, plan: Plan) -> bool:
        """Whether there is room for the plan, and editing is worth it. If so, the new vertices get their indices."""
        before, arrivals = self.stored.facts, plan.batch.vertices.at(plan.batch.arrivals)
        worthwhile = MOVES_WORTH_MAKING * max(before.edges / self._comm.size, LEAST_ARCS) / len(self.views)
        if plan.facts.multigraph != before.multigraph or plan.moves > worthwhile:
            return False
        if len(plan.links) and np.any(self._by_fragment(plan.links[:, 0]) > self._spare_outer):
            return False
        if not len(plan.batch.arrivals):
            return True
        indices = self.vertex_map.free_indices(arrivals)
        if indices is None or np.any(
            self.stored.sizes + self._by_fragment(arrivals.addresses >> 32) > self._most_inner
        ):
            return False
        plan.batch.vertices.indices[plan.batch.arrivals] = indices
        return True

    def apply(self, plan: Plan) -> Applied:
        """Make the edits of a plan that it `takes`."""
        stored, nothing = self.stored, [NO_VERTICES] * len(self.stored.fragments)
        new_inner = self._add_vertices(plan) if len(plan.batch.arrivals) else nothing
        new_outer, links = self._add_links(plan) if len(plan.links) else (nothing, None)
        self._follow_columns(plan)
        local, arcs = [fragment.local(plan.batch.vertices.indices) for fragment in stored.fragments], {}
        for view, partition in self.views.items():
            groups = plan.seen_as(view, partition.facts)
            partition.facts, partition.weights = groups.facts, plan.loads
            arcs[view] = [_edit(*pair, view, plan, groups) for pair in zip(partition.fragments, local, strict=True)]
        return Applied(arcs, new_inner, new_outer, links)

    def _with_room(self, loaded: FragmentArrays, spare: int) -> FragmentArrays:
        local, size, inner = _renumbered(loaded, spare), len(loaded.indices) + 2 * spare, loaded.inner

        def spread(values: Array, missing: float) -> Array:
            padded = np.full(size, missing, values.dtype)
            padded[local[len(local) - len(values) :]] = values
            return padded

        indices = spread(self.vertex_map.spaced(loaded.indices), -1)
        columns = {}
        for name, (decoder, held) in loaded.columns.items():
            kind, held = self.vertex_map.loaded.columns[name][0].admitting_none(held)
            columns[name] = decoder._replace(kind=kind.kind, later={}), spread(held, kind.missing)
        fragment = replace(
            loaded,
            indices=indices,
            numbering=Numbering.with_room(indices),
            outer_owners=spread(loaded.outer_owners, 0)[inner:],
            outer_numbers=spread(loaded.outer_numbers, 0)[inner:],
            ids=SpacedIds(loaded.ids, self.vertex_map),
            columns=columns,
            edge_columns={name: decoder._replace(later={}) for name, decoder in loaded.edge_columns.items()},
        )
        fragment.numbering.enter(0, indices[:inner])
        fragment.numbering.enter(inner + spare, indices[inner + spare : size - spare])
        return _with_rows_of(loaded, fragment, local)

    def _add_vertices(self, plan: Plan) -> list[Array]:
        arrivals, added = plan.batch.vertices.at(plan.batch.arrivals), []
        owners = arrivals.addresses >> 32
        self.vertex_map.add(arrivals, plan.batch.given.nodes)
        self.stored.sizes += self._by_fragment(owners)
        for place, fragment in enumerate(self.stored.fragments):
            added.append(fragment.numbering.enter(fragment.inner, arrivals.indices[owners == fragment.number]))
            for partition in self.views.values():
                partition.fragments[place].take_spare(len(added[-1]))
        return added

    def _add_links(self, plan: Plan) -> tuple[list[Array], Links]:
        keepers, copied, stored = plan.links[:, 0], plan.batch.vertices.at(plan.links[:, 1]), self.stored
        owners, numbers = unpack(copied.addresses)
        self._spare_outer = self._spare_outer - self._by_fragment(keepers)
        columns = self.vertex_map.copied(copied, self._comm)
        new_outer, copies = [], self._bases[keepers]
        for fragment in stored.fragments:
            mine = keepers == fragment.number
            added = fragment.numbering.enter(self._next_outer[fragment.number], copied.indices[mine])
            self._next_outer[fragment.number] += len(added)
            fragment.outer_owners[added - fragment.inner] = owners[mine]
            fragment.outer_numbers[added - fragment.inner] = numbers[mine]
            for name, (words, values) in columns.items():
                decoder, held = fragment.columns[name]
                decoder.later.update(words)
                held[added] = values[mine]
            copies[mine] += added
            new_outer.append(added)
        keeper_ranks, owner_ranks = stored.holder[keepers].astype(np.int64), stored.holder[owners].astype(np.int64)
        kept, owned = keeper_ranks == self._comm.rank, owner_ranks == self._comm.rank
        links = Links(
            self._copies.add(owner_ranks[kept], copies[kept]),
            self._owners.add(keeper_ranks[owned], self._bases[owners[owned]] + numbers[owned]),
        )
        for partition in self.views.values():
            partition.derived[Bundle].copies, partition.derived[Bundle].owners = self._copies.side, self._owners.side
        return new_outer, links

    def _follow_columns(self, plan: Plan) -> None:
        self.stored.edge_columns = plan.edge_columns
        for name, kind in plan.edge_columns.items():
            words = plan.batch.words.get(name, {})
            if words:
                self._words.setdefault(name, {}).update(past_the_end(kind, words))
            for fragment in self.stored.fragments:
                decoder = fragment.edge_columns[name] = fragment.edge_columns[name]._replace(kind=kind.kind)
                decoder.later.update(zip(words.values(), words, strict=True))

    def _by_fragment(self, fragments: Array) -> Array:
        return np.bincount(fragments, minlength=self.stored.count)


def _renumbered(loaded: FragmentArrays, spare: int) -> Array:
    local = np.arange(len(loaded.indices), dtype=np.int32)
    local[loaded.inner :] += spare
    return local


def _with_rows_of(given: FragmentArrays, fragment: FragmentArrays, local: Array) -> FragmentArrays:
    """The fragment, with the rows of another whose vertices are these `local` ones."""
    out, into, place = given.rows, given.in_rows and given.in_rows.tight(), (local, fragment.indices, fragment.inner)
    in_rows = into and EditableRows(into, out, *place)
    return replace(fragment, out_rows=EditableRows(out, into or out, *place), in_rows=in_rows)


def _edit(fragment: FragmentArrays, local: Array, view: View, plan: Plan, groups: Groups) -> EditedArcs:
    before, after, _ = groups
    rules = fragment.in_rows is None, view.edges != "undirected" or view.loops
    found = _changed_arcs(
        fragment.inner, local, plan.ends, *rules, before.offsets, before.data, after.offsets, after.data
    )
    sources, targets, picks = found
    for rows, near, far in ((fragment.out_rows, sources, targets), (fragment.in_rows, targets, sources)):
        if isinstance(rows, EditableRows):
            rows.replace(fragment.indices, near, far, picks, after)
    return EditedArcs(sources, targets, picks, groups)


@compiled
def is_unchanged(before: Array, former: Array, after: Array, data: Array, group: int) -> bool:
    """Whether a group has the same arcs in two sets of rows."""
    count = before[group + 1] - before[group]
    if count != after[group + 1] - after[group]:
        return False
    for k in range(count):
        for c in range(data.shape[1]):
            a, b = former[before[group] + k, c], data[after[group] + k, c]
            if a != b and (a == a or b == b):
                return False
    return True


@compiled
def _changed_arcs(
    inner: int, local: Array, ends: Array, is_symmetric: bool, has_loops: bool,
    before: Array, former: Array, after: Array, data: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """The local ends and the group of each arc that has an inner end, and whose group changed."""
    found, count = np.empty((3, len(ends)), np.int32), 0
    for arc in range(len(ends)):
        u, v, group = local[ends[arc, 0]], local[ends[arc, 1]], arc // 2 if is_symmetric else arc
        is_here = 0 <= min(u, v) < inner and (u != v or (has_loops and arc % 2 == 0))
        if is_here and not is_unchanged(before, former, after, data, group):
            found[0, count], found[1, count], found[2, count] = u, v, group
            count += 1
    return found[0, :count], found[1, :count], found[2, :count]
