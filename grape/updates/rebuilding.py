"""Building a changed graph's fragments anew. Each vertex keeps its fragment, and an inner one its local number."""

from dataclasses import replace

import numpy as np

from grape.arrays import Array, narrowest, spans, stable_sort, starts_of
from grape.graph.directory import Directory, unpack
from grape.graph.editable_rows import place_in_row
from grape.graph.numbering import check_local_count, translated
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.ranges import Ranges, index_type
from grape.graph.rows import Adjacency, picked_rows
from grape.graph.sorting import SortedKeys
from grape.graph.values import concatenate, take
from grape.graph.vertex_map import VertexMap
from grape.kernels.kernel import compiled
from grape.loading.building.graph import widest_type, with_extreme_weights
from grape.loading.building.localising import Draft, addresses_of, localise
from grape.loading.building.repeats import merged
from grape.mpi.communicator import Communicator
from grape.updates.columns import past_the_end, with_words
from grape.updates.plan import Plan, Surveyed
from grape.updates.vertex_map import NamedVertices, as_values


def shifted(positions: Array, inserted: Array) -> Array:
    """The positions of the same vertices once others have been inserted."""
    return positions + inserted.searchsorted(positions, "right") if len(inserted) else positions


def rebuilt(graph: Surveyed, comm: Communicator, plan: Plan | None = None) -> Partition:
    """The graph as it is, or as a plan that was not applied to it leaves it."""
    former, growing, words = graph
    facts, kinds = (plan.groups.facts, dict(plan.edge_columns)) if plan else (former.facts, dict(former.edge_columns))
    arrivals = plan.vertices.at(plan.arrivals) if plan else growing.newcomers.at(np.arange(0))
    inserted = growing.positions_among(arrivals, np.arange(len(arrivals.ids)))
    arrived_at, arrived_in = inserted + np.arange(len(inserted)), arrivals.addresses >> 32
    nodes = growing.nodes and [*growing.nodes, *(plan.batch.nodes if plan else ())]
    vertex_map = _vertex_map(growing.loaded, growing.newcomers.joined(arrivals), nodes, comm)
    sizes = former.sizes + np.bincount(arrived_in, minlength=former.count)
    check_local_count(int(np.bincount(former.holder, sizes).max()))

    def positions_of(indices: Array) -> Array:
        return shifted(former.vertex_map.positions_of(indices), inserted).astype(index_type(facts.vertices))

    drafts = []
    for fragment in former.fragments:
        positions = positions_of(fragment.indices)
        inner = np.append(positions[: fragment.inner], arrived_at[arrived_in == fragment.number]).astype(
            positions.dtype
        )
        offsets, targets, data = fragment.rows
        offsets = np.pad(offsets[: fragment.inner + 1], (0, len(inner) - fragment.inner), mode="edge")
        data = (
            data[: offsets[-1]] if former.facts.weighted == facts.weighted else np.insert(data[: offsets[-1]], 0, 1, 1)
        )
        rows = Adjacency(offsets, translated(targets[: offsets[-1]], positions), data)
        if plan:
            named = positions_of(plan.vertices.indices)
            named[plan.arrivals] = arrived_at
            rows = _spliced(rows, fragment, positions, named, plan)
        drafts.append(Draft(fragment.number, len(inner), inner, rows))

    for column, (name, kind) in enumerate(kinds.items(), int(facts.weighted)):
        brought = past_the_end(kind, plan.words[name]) if plan and name in plan.words else {}
        if newer := words.get(name, {}) | brought:
            for draft in drafts:
                draft.rows = draft.rows._replace(data=draft.rows.data.astype(np.float64))
            kinds[name] = with_words(kind, newer, [draft.rows.data[:, column] for draft in drafts], comm)
            for draft in drafts if facts.multigraph else ():  # parallel arcs are in the order of their codes
                draft.rows = merged(draft.rows, facts.vertices, "keep")[0]
    narrow = [narrowest(draft.rows.data) for draft in drafts]
    empty = np.empty((0, len(facts.data_columns)), widest_type(narrow, comm))
    for draft in drafts:
        draft.rows = draft.rows._replace(data=narrow.pop(0).astype(empty.dtype, copy=False))
    partition = replace(
        former,
        facts=with_extreme_weights(facts, [draft.rows for draft in drafts], comm),
        vertex_map=vertex_map,
        edge_columns=kinds,
        directory=Directory.of(vertex_map.ranges, addresses_of(drafts, vertex_map.ranges, comm), sizes, comm),
        sizes=sizes,
        weights=plan.loads if plan else former.weights,
        empty=empty,
    )
    partition.fragments = localise(drafts, partition, comm)
    return partition


def _vertex_map(
    loaded: VertexMap, newcomers: NamedVertices, nodes: list[object] | None, comm: Communicator
) -> VertexMap:
    """A new vertex gets the home of the one before it, and has no value in any column."""
    if not len(newcomers.ids):
        return loaded
    starts = loaded.ranges.starts
    taken = newcomers.loaded_before.searchsorted(starts, "right")
    taken[0] = 0
    mine = newcomers.at(np.arange(taken[comm.rank], taken[comm.rank + 1]))
    share, places = loaded.share(comm.rank), mine.loaded_before - starts[comm.rank]
    order = np.insert(np.arange(len(share)), places, len(share) + np.arange(len(places)))
    ids = take(concatenate([share, as_values(mine.ids)]), order)
    vertex_map = VertexMap.of(SortedKeys(Ranges(starts + taken), ids), nodes, comm)
    for name, (kind, values) in loaded.columns.items():
        kind, values = kind.admitting_none(values)
        vertex_map.columns[name] = kind, np.insert(values, places, kind.missing)
    return vertex_map


def _spliced(rows: Adjacency, fragment: FragmentArrays, positions: Array, named: Array, plan: Plan) -> Adjacency:
    """The rows with the plan's groups in them. `positions` are the local vertices', and `named` the plan's."""
    before, after, facts = plan.groups
    owners, sources = unpack(plan.vertices.addresses[plan.ends[:, 0]])
    is_second_of_loop = (plan.ends[:, 0] == plan.ends[:, 1]) & (np.arange(len(sources)) % 2 == 1)
    arcs = np.flatnonzero((owners == fragment.number) & ~is_second_of_loop)
    arcs = arcs[stable_sort(sources[arcs].astype(np.int64) * len(named) + plan.ends[arcs, 1])[1]]
    sources, targets, groups = sources[arcs], named[plan.ends[arcs, 1]], arcs if facts.directed else arcs - arcs % 2
    new, gone = picked_rows(after, groups), np.diff(before.offsets)[groups]
    counts, lengths = np.diff(new.offsets), np.diff(rows.offsets)
    places = _places(rows.offsets, fragment.rows.targets, positions, sources, targets)
    dropped, at = spans(places, gone), np.repeat(places - starts_of(gone)[:-1], counts)
    np.add.at(lengths, sources, counts - gone)
    data = np.delete(rows.data, dropped, axis=0).astype(np.result_type(rows.data, narrowest(new.data)), copy=False)
    targets = np.insert(np.delete(rows.targets, dropped), at, np.repeat(targets, counts))
    return Adjacency(starts_of(lengths), targets, np.insert(data, at, new.data, axis=0))


@compiled
def _places(offsets: Array, targets: Array, positions: Array, rows: Array, wanted: Array) -> Array:
    places = np.empty(len(rows), np.int64)
    for i, u in enumerate(rows):
        places[i] = place_in_row(offsets[u], offsets[u + 1], targets, positions, wanted[i])[0]
    return places
