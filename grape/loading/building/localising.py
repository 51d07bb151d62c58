"""From rows whose targets are indices to fragments: far ends become outer copies, with their ids and columns."""

from dataclasses import dataclass

import numpy as np

from grape.arrays import Array
from grape.graph.columns import Decoder
from grape.graph.directory import pack
from grape.graph.numbering import Numbering, translated
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.ranges import Ranges
from grape.graph.rows import Adjacency, picked_rows
from grape.graph.values import concatenate
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator


@dataclass
class Draft:
    """A fragment in the making."""

    number: int
    inner: int
    indices: Array  # of the vertices that have rows: the inner ones, and then those of a halo
    rows: Adjacency
    in_rows: Adjacency | None = None

    def numbering(self) -> Numbering:
        """A numbering that has the vertices with rows, and is ready for the targets."""
        in_targets = [] if self.in_rows is None else [self.in_rows.targets]
        numbering = Numbering([self.indices, self.rows.targets, *in_targets])
        numbering.add(self.indices)
        return numbering


def localise(drafts: list[Draft], partition: Partition, comm: Communicator) -> list[FragmentArrays]:
    """The drafts' targets are indices, and are overwritten."""
    outer = [_find_outer(draft) for draft in drafts]
    located = _locate_each(outer, partition, comm)
    outer_addresses = []
    for draft, indices, (owners, numbers) in zip(drafts, outer, located, strict=True):
        order = np.argsort(pack(owners, numbers))
        _renumber_outer(draft, indices, order)
        outer_addresses.append((owners[order], numbers[order]))
    return _with_vertex_data(drafts, outer_addresses, partition, comm)


def restore(drafts: list[Draft], partition: Partition, comm: Communicator) -> list[FragmentArrays]:
    """The same for drafts from a store, which have their local numbers and a row for each already."""
    outer_addresses = _locate_each([draft.indices[draft.inner :] for draft in drafts], partition, comm)
    return _with_vertex_data(drafts, outer_addresses, partition, comm)


def addresses_of(drafts: list[Draft], homes: Ranges, comm: Communicator) -> Array:
    """The fragments tell each vertex's home where it is."""
    indices = _joined([draft.indices[: draft.inner] for draft in drafts])
    told = _joined([pack(draft.number, np.arange(draft.inner, dtype=np.int32)) for draft in drafts])
    addresses = np.empty(len(homes.of(comm.rank)), np.int64)
    for places, arrived in homes.deliver(indices, told, comm):
        addresses[places] = arrived
    return addresses


def local_columns(
    vertex_map: VertexMap, local: list[Array], comm: Communicator
) -> list[dict[str, tuple[Decoder, Array]]]:
    """The vertex columns for each of this rank's fragments, whose indices are in `local`."""
    columns: list[dict[str, tuple[Decoder, Array]]] = [{} for _ in local]
    for name, (kind, share) in vertex_map.columns.items():
        held = vertex_map.ranges.fetch(share, _joined(local), comm)
        decoder = kind.decoder(held, comm)
        for of_fragment, part in zip(columns, _split(held, local), strict=True):
            of_fragment[name] = decoder, part
    return columns


def _find_outer(draft: Draft) -> Array:
    """Number the outer vertices in the order in which they appear, and give their indices."""
    numbering = draft.numbering()

    def numbered(rows: Adjacency) -> Adjacency:
        return rows._replace(targets=numbering.add(rows.targets, rows.targets if rows.targets.itemsize == 4 else None))

    draft.rows = numbered(draft.rows)
    draft.in_rows = None if draft.in_rows is None else numbered(draft.in_rows)
    return numbering.keys[draft.inner :].copy()


def _renumber_outer(draft: Draft, outer: Array, order: Array) -> None:
    """Put the outer vertices in this order, and give every local vertex a row."""
    inner, size, has_halo = draft.inner, draft.inner + len(outer), len(draft.indices) > draft.inner
    new_numbers = np.arange(size, dtype=np.int32)
    new_numbers[inner + order] = np.arange(inner, size)

    def renumbered(rows: Adjacency) -> Adjacency:
        translated(rows.targets, new_numbers, out=rows.targets)
        return rows._replace(offsets=np.pad(rows.offsets, (0, size + 1 - len(rows.offsets)), mode="edge"))

    draft.rows = renumbered(draft.rows)
    draft.in_rows = None if draft.in_rows is None else renumbered(draft.in_rows)
    if has_halo:
        draft.rows = picked_rows(draft.rows, np.concatenate([np.arange(inner), inner + order]))
    draft.indices = np.concatenate([draft.indices[:inner], outer[order]], dtype=np.int64)


def _locate_each(parts: list[Array], partition: Partition, comm: Communicator) -> list[tuple[Array, Array]]:
    owners, numbers = partition.locate(_joined(parts), comm)
    return list(zip(_split(owners, parts), _split(numbers, parts), strict=True))


def _with_vertex_data(
    drafts: list[Draft], outer_addresses: list[tuple[Array, Array]], partition: Partition, comm: Communicator
) -> list[FragmentArrays]:
    """Each table is fetched once, for all of the rank's fragments, which share the ids."""
    vertex_map, local = partition.vertex_map, [draft.indices for draft in drafts]
    ids = vertex_map.subset(_joined(local), comm)
    columns = local_columns(vertex_map, local, comm)
    edge_columns = {}
    for column, (name, kind) in enumerate(partition.edge_columns.items(), int(partition.facts.weighted)):
        used = [draft.rows.data[:, column] for draft in drafts if kind.dictionary is not None]
        edge_columns[name] = kind.decoder(_joined(used), comm)
    return [
        FragmentArrays(
            draft.number,
            draft.inner,
            draft.indices,
            draft.rows,
            draft.in_rows,
            *outer_addresses[i],
            ids,
            columns[i],
            edge_columns,
            Numbering.of(draft.indices),
        )
        for i, draft in enumerate(drafts)
    ]


def _joined(parts: list[Array]) -> Array:
    return concatenate(parts or [np.empty(0, np.int64)])


def _split(values: Array, parts: list[Array]) -> list[Array]:
    """The values in runs as long as `parts`."""
    return np.split(values, np.cumsum([len(part) for part in parts], dtype=np.int64))[:-1]
