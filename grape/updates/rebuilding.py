"""Building a changed graph's fragments anew. Each vertex keeps its fragment, and an inner one its local number."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grape.arrays import Array, narrowest
from grape.graph.directory import Directory, pack, unpack
from grape.graph.numbering import check_local_count, translated
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.ranges import Ranges, batches, index_type, share_of
from grape.graph.rows import Adjacency, Arcs
from grape.graph.sorting import SortedKeys
from grape.graph.vertex_map import VertexMap
from grape.loading.building.adjacency import ArcList
from grape.loading.building.graph import widest_type, with_extreme_weights
from grape.loading.building.localising import Draft, addresses_of, localise
from grape.loading.building.repeats import merged
from grape.loading.building.views import rows_at_owners
from grape.mpi.communicator import Communicator
from grape.updates.columns import Words, past_the_end, with_words
from grape.updates.encoding import EncodedBatch, SearchedGraph
from grape.updates.playing import Counts, count_up, played, with_counts
from grape.updates.vertex_map import NamedVertices, merged_in

NO_ARRIVALS = np.empty(0, np.int64)


def shifted(positions: Array, inserted: Array) -> Array:
    """The positions of the same vertices once others have been inserted."""
    return positions + inserted.searchsorted(positions, "right") if len(inserted) else positions


def without_room(graph: SearchedGraph, comm: Communicator) -> Partition:
    """An edited graph as it would be loaded now."""
    former, growing, words = graph
    nodes = growing.nodes and list(growing.nodes)
    partition = replace(former, vertex_map=_vertex_map(growing.loaded, growing.newcomers, nodes, comm))
    drafts = [_draft(fragment, growing.positions_of(fragment.indices), partition) for fragment in former.fragments]
    return _built(partition, drafts, words, comm)


def with_batch(graph: SearchedGraph, batch: EncodedBatch, comm: Communicator) -> Partition:
    """The graph as a batch leaves it. Refuses a batch with a bad row, and leaves `graph` as it is."""
    (former, growing, words), arrivals = graph, batch.vertices.at(batch.arrivals)
    owners, nodes = arrivals.addresses >> 32, growing.nodes and [*growing.nodes, *batch.given.nodes]
    sizes = former.sizes + np.bincount(owners, minlength=former.count)
    check_local_count(int(np.bincount(former.holder, sizes).max()))
    vertex_map = _vertex_map(growing.loaded, growing.newcomers.joined(arrivals), nodes, comm)
    partition = replace(former, facts=batch.facts, vertex_map=vertex_map, sizes=sizes)

    named, is_new = former.vertex_map.positions_of(batch.vertices.indices).copy(), batch.vertices.indices < 0
    named[is_new] = batch.inserted
    named = (named + np.cumsum(is_new) - is_new).astype(index_type(len(vertex_map)))
    todo, drafts = _batch_at_owners(batch, named, partition, comm), []
    for fragment in former.fragments:
        positions = shifted(former.vertex_map.positions_of(fragment.indices), batch.inserted)
        drafts.append(_draft(fragment, positions, partition, named[batch.arrivals[owners == fragment.number]]))
    brought = narrowest(np.where(np.isnan(batch.data), batch.blank, batch.data)).dtype

    def parts() -> Iterator[tuple[Adjacency, Adjacency]]:
        for draft in drafts:
            offsets, targets, data = draft.rows
            data = data if former.facts.weighted == batch.facts.weighted else np.insert(data, 0, 1, axis=1)
            data = data.astype(np.result_type(data, brought), copy=False)
            yield Adjacency(offsets, targets, data), todo.pop(0)

    rows, partition.facts, partition.edge_columns = played(batch, parts(), former.edge_columns, comm, len(vertex_map))
    for draft in drafts:
        draft.rows = rows.pop(0)
    newer = {name: past_the_end(former.edge_columns[name], some) for name, some in batch.words.items()}
    partition = _built(partition, drafts, words | {name: words.get(name, {}) | newer[name] for name in newer}, comm)
    counts = _counts_of(partition, comm)
    facts = with_counts(partition.facts, counts.edges, counts.loops, counts.repeats)
    return replace(partition, facts=facts, weights=sizes + counts.degrees)


def _counts_of(partition: Partition, comm: Communicator) -> Counts:
    counted, are_both_ways = np.zeros(4 + partition.count, np.int64), not partition.facts.directed
    for fragment in partition.fragments:
        offsets, targets, _ = fragment.rows.between(0, fragment.inner)
        inner = pack(fragment.number, np.arange(fragment.inner))
        addresses = np.append(inner, pack(fragment.outer_owners, fragment.outer_numbers))
        counted += count_up(offsets, targets, inner, addresses, are_both_ways, partition.count)
    return Counts.of(comm.allreduce(counted))


def _batch_at_owners(batch: EncodedBatch, named: Array, partition: Partition, comm: Communicator) -> list[Adjacency]:
    """The batch's rows for `played`, sorted as the loader sorts arcs. Each rank sends a share of them."""
    share, (owners, numbers) = share_of(len(batch.given), comm), unpack(batch.vertices.addresses)
    sources, targets = batch.sources[share], batch.targets[share]
    row_numbers = np.arange(share.start, share.stop, dtype=np.float64).reshape(-1, 1)
    pieces = [Arcs(sources[some], targets[some], row_numbers[some]) for some in batches(len(sources))]
    arcs = ArcList(pieces, named, (partition.first_rows[owners] + numbers).astype(named.dtype), np.empty((0, 1)))
    return rows_at_owners(arcs, not partition.facts.directed, "keep", partition, comm)[0]


def _draft(fragment: FragmentArrays, positions: Array, partition: Partition, arrivals: Array = NO_ARRIVALS) -> Draft:
    """`positions` has each local vertex's index in `partition`, and `arrivals` those of further inner vertices."""
    positions = positions.astype(index_type(partition.facts.vertices))
    offsets, targets, data = fragment.rows.between(0, fragment.inner)
    inner = np.append(positions[: fragment.inner], arrivals).astype(positions.dtype)
    rows = Adjacency(np.pad(offsets, (0, len(arrivals)), mode="edge"), translated(targets, positions), data)
    return Draft(fragment.number, len(inner), inner, rows)


def _built(partition: Partition, drafts: list[Draft], words: Words, comm: Communicator) -> Partition:
    """The partition with the drafts as its fragments, and with these further words in its dictionaries."""
    facts, kinds, homes = partition.facts, dict(partition.edge_columns), partition.vertex_map.ranges
    for column, (name, kind) in enumerate(kinds.items(), int(facts.weighted)):
        if words.get(name):
            for draft in drafts:
                draft.rows = draft.rows._replace(data=draft.rows.data.astype(np.float64))
            kinds[name] = with_words(kind, words[name], [draft.rows.data[:, column] for draft in drafts], comm)
            for draft in drafts:  # parallel arcs are in the order of their codes
                draft.rows = merged(draft.rows, facts.vertices, "keep")[0]
    narrow = [narrowest(draft.rows.data) for draft in drafts]
    empty = np.empty((0, len(facts.data_columns)), widest_type(narrow, comm))
    for draft in drafts:
        draft.rows = draft.rows._replace(data=narrow.pop(0).astype(empty.dtype, copy=False))
    partition = replace(
        partition,
        facts=with_extreme_weights(facts, [draft.rows for draft in drafts], comm),
        edge_columns=kinds,
        directory=Directory.of(homes, addresses_of(drafts, homes, comm), partition.sizes, comm),
        sizes=partition.sizes.copy(),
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
    mine = slice(taken[comm.rank], taken[comm.rank + 1])
    places = newcomers.loaded_before[mine] - starts[comm.rank]
    ids = merged_in(loaded.share(comm.rank), newcomers.ids[mine], places + np.arange(len(places)))
    vertex_map = VertexMap.of(SortedKeys(Ranges(starts + taken), ids), nodes, comm)
    for name, (kind, values) in loaded.columns.items():
        kind, values = kind.admitting_none(values)
        vertex_map.columns[name] = kind, np.insert(values, places, kind.missing)
    return vertex_map
