"""A partition whose fragments can be edited: finding out what a batch comes to, and then making those edits."""

from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, distinct, grouped, starts_of
from grape.fragments.bundle import Bundle
from grape.fragments.columns import MISSING_TIME, TEXT, TIMES, ColumnType
from grape.fragments.directory import pack, unpack
from grape.fragments.numbering import check_local_count
from grape.fragments.partition import Partition
from grape.transport.communicator import Communicator
from grape.updates.batch import ABSENT, Batch, play
from grape.updates.border import GrowingSide, Links
from grape.updates.fragment import EditableFragment, EditedArcs, spare_vertices
from grape.updates.plan import Plan
from grape.updates.vertex_map import GrowingVertexMap, Vertices

EDITS_WORTH_MAKING = 128  # a batch with more than one edge for each so many of the graph's builds the fragments anew
ALWAYS_WORTH_MAKING = 4096  # edges
MOVES_WORTH_MAKING = 64  # and so does one whose rows are, in all, this many times as long as the rank's
NO_VERTICES = np.empty(0, np.int32)


class Applied(NamedTuple):
    """What a plan did on this rank. The lists have an entry for each fragment."""

    arcs: list[dict[str, EditedArcs]]
    vertices: list[Array]
    copies: list[Array]
    links: Links | None  # None if no rank has new ones


class EditablePartition(Partition):
    """Every method that takes `comm` is collective."""

    vertex_map: GrowingVertexMap
    fragments: list[Any]  # of EditableFragment

    def __init__(self, loaded: Partition, bundle: Bundle, comm: Communicator) -> None:
        """`bundle` has the loaded fragments with the edges in both directions."""
        vertex_map = GrowingVertexMap(loaded.vertex_map, loaded.directory, comm)
        no_columns = np.array([_missing(kind) for kind in loaded.edge_columns.values()], np.float64)
        fragments: list[Any] = [EditableFragment(f, loaded.facts, vertex_map, no_columns) for f in bundle.fragments]
        super().__init__(
            *(loaded.facts, vertex_map, loaded.edge_columns, loaded.partitioner, loaded.directory),
            *(loaded.sizes.copy(), loaded.weights.copy(), loaded.holder, loaded.empty),
            fragments,
        )
        bases = starts_of(np.array([*(len(fragment.indices) for fragment in self.fragments), 1], np.int64))
        check_local_count(bases[-1])
        renumbered = np.concatenate(
            [NO_VERTICES, *(base + fragment.renumbered for base, fragment in zip(bases, self.fragments, strict=False))]
        )
        self._copies, self._owners = (
            GrowingSide(renumbered[side.vertices], np.diff(side.starts), int(bases[-1]))
            for side in (bundle.copies, bundle.owners)
        )
        self.bundle = Bundle(comm.rank, self.fragments, bases, self._copies.side, self._owners.side)
        self._bases, spare = np.zeros((2, self.count), np.int64)
        for base, arrays in zip(bases, bundle.fragments, strict=False):
            self._bases[arrays.number], spare[arrays.number] = base, spare_vertices(len(arrays.indices))
        self._spare_outer = comm.allreduce(spare)
        self._most_inner = self.sizes + self._spare_outer

    def owners_of(self, indices: Array, comm: Communicator) -> Array:
        return self.locate(indices, comm)[0]

    def locate(self, indices: Array, comm: Communicator) -> tuple[Array, Array]:
        return unpack(self.vertex_map.addresses_of(indices, comm))

    def plan(self, batch: Batch, comm: Communicator) -> Plan:
        """Refuses a batch with a bad row. Nothing changes yet."""
        ids, codes = _distinct_and_codes(batch.ends)
        vertices = self.vertex_map.look_up(ids, comm)
        arrivals = (vertices.addresses < 0).nonzero()[0]
        has_room = not len(arrivals) or self._place(vertices, arrivals, codes)
        if not self.facts.directed:
            codes.sort(axis=1)
        edges, edge_of_row = _distinct_and_codes(codes[:, 0] * len(ids) + codes[:, 1])
        ends = np.empty((len(edges), 2), np.int64)
        np.divmod(edges, len(ids), out=(ends[:, 0], ends[:, 1]))
        former, lacks_copy, moves = self._survey(vertices, ends, comm)

        weights, renewed = former.copy(), np.zeros(len(edges), np.bool_)
        bad_row = play(edge_of_row, batch.removes, batch.weights, weights, renewed)
        if bad_row >= 0:
            raise batch.fault(bad_row, "the graph has no such edge to remove")
        if lacks_copy.any():
            wanted = lacks_copy & ~np.isnan(weights)[:, np.newaxis]
            keys = (vertices.addresses[ends] >> 32)[wanted] * len(ids) + ends[:, ::-1][wanted]
            links = np.column_stack(np.divmod(distinct(keys), len(ids)))
            has_room &= bool(np.all(np.bincount(links[:, 0], minlength=self.count) <= self._spare_outer))
        else:
            links = ends[:0]

        plan = Plan(batch, vertices, arrivals, ends, former, weights, renewed, links, self.facts, self.weights)
        plan.count_up()
        for name, kind in self.edge_columns.items():
            if (
                kind.kind == TIMES
                and kind.dictionary is not None
                and np.any(~np.isnan(weights) & (np.isnan(former) | renewed))
            ):
                raise batch.fault(0, f"the column {name!r} has times before 1685 or after 2255, and takes no new edge")
        is_small = len(edges) <= max(ALWAYS_WORTH_MAKING, self.facts.edges / EDITS_WORTH_MAKING)
        is_quick = moves <= MOVES_WORTH_MAKING * max(self.facts.edges / comm.size, ALWAYS_WORTH_MAKING)
        plan.fits = has_room and is_small and is_quick and plan.facts.weighted == self.facts.weighted
        return plan

    def apply(self, plan: Plan) -> Applied:
        """Make the edits of a plan that fits. No rank waits for another."""
        self.facts, self.weights = plan.facts, plan.loads
        new_inner = self._add_vertices(plan) if len(plan.arrivals) else [NO_VERTICES] * len(self.fragments)
        new_outer, links = self._add_links(plan) if len(plan.links) else ([NO_VERTICES] * len(self.fragments), None)
        arcs = [fragment.edit(plan) for fragment in self.fragments]
        return Applied(arcs, new_inner, new_outer, links)

    def _place(self, vertices: Vertices, arrivals: Array, ends: Array) -> bool:
        """Give the new vertices their addresses and indices. Says whether there is room for them.

        One goes to the fragment of a neighbour. Those that have only new neighbours go to the lightest fragment.
        """
        neighbors = np.full(len(vertices.ids), -1, np.int64)
        np.maximum.at(neighbors, ends, vertices.addresses[ends[:, ::-1]])
        owners = np.where(neighbors[arrivals] < 0, self.weights.argmin(), neighbors[arrivals] >> 32)
        order, counts = grouped(owners, self.count)
        numbers = np.empty(len(arrivals), np.int64)
        numbers[order] = np.arange(len(arrivals)) + np.repeat(self.sizes - starts_of(counts)[:-1], counts)
        vertices.addresses[arrivals] = pack(owners, numbers)
        indices = self.vertex_map.free_indices(vertices.at(arrivals))
        vertices.indices[arrivals] = -1 if indices is None else indices
        return indices is not None and bool(np.all(self.sizes + counts <= self._most_inner))

    def _survey(self, vertices: Vertices, ends: Array, comm: Communicator) -> tuple[Array, Array, float]:
        """Each edge's weight; for each end, whether its fragment lacks the other; the most arcs a rank may move."""
        found = np.full((len(ends) + 1, 3), ABSENT)
        found[-1] = sum(fragment.survey(vertices, ends, found) for fragment in self.fragments)
        found = comm.allreduce(found, np.fmax)
        return found[:-1, 0].copy(), found[:-1, 1:] == 1, found[-1, 0]

    def _add_vertices(self, plan: Plan) -> list[Array]:
        arrivals = plan.vertices.at(plan.arrivals)
        owners = arrivals.addresses >> 32
        self.vertex_map.add(arrivals, plan.batch.nodes)
        self.sizes += np.bincount(owners, minlength=self.count)
        return [fragment.add_inner(arrivals.indices[owners == fragment.number]) for fragment in self.fragments]

    def _add_links(self, plan: Plan) -> tuple[list[Array], Links]:
        keepers, copied = plan.links[:, 0], plan.vertices.at(plan.links[:, 1])
        owners, numbers = unpack(copied.addresses)
        self._spare_outer = self._spare_outer - np.bincount(keepers, minlength=self.count)
        new_outer, copies = [], self._bases[keepers]
        for fragment in self.fragments:
            mine = keepers == fragment.number
            new_outer.append(fragment.add_outer(copied.indices[mine], owners[mine], numbers[mine]))
            copies[mine] += new_outer[-1]
        keeper_ranks, owner_ranks = self.holder[keepers].astype(np.int64), self.holder[owners].astype(np.int64)
        kept, owned = keeper_ranks == self.bundle.number, owner_ranks == self.bundle.number
        links = Links(
            self._copies.add(owner_ranks[kept], copies[kept]),
            self._owners.add(keeper_ranks[owned], self._bases[owners[owned]] + numbers[owned]),
        )
        self.bundle.copies, self.bundle.owners = self._copies.side, self._owners.side
        return new_outer, links


def _missing(kind: ColumnType) -> float:
    return {TEXT: 0.0, TIMES: float(MISSING_TIME)}.get(kind.kind, np.nan)


def _distinct_and_codes(values: Array) -> tuple[Array, Array]:
    """`np.unique` takes five times as long for a few values, and a search three times as long for many."""
    if values.size > ALWAYS_WORTH_MAKING:
        ordered, codes = np.unique(values, return_inverse=True)
        return ordered, codes.reshape(values.shape)
    ordered = distinct(values.reshape(-1))
    return ordered, ordered.searchsorted(values)
