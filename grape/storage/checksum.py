"""A digest of a partition, by which a checkpoint knows a graph in memory again. Its value must never change.

It is the sum of each fragment's CRC-32 and of one CRC-32 over tables for all vertices, as a store of version 1
has them. No rank has those tables, so the ranks take turns to go on with their parts.
"""

import zlib
from collections.abc import Iterator

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.partition import Partition
from grape.graph.values import text_buffers
from grape.mpi.communicator import Communicator, as_bytes


def checksum(partition: Partition, comm: Communicator) -> int:
    """The same on any number of ranks."""
    of_fragments = comm.sum(sum(_crc([fragment.indices, *fragment.rows]) for fragment in partition.fragments))
    inner = {fragment.number: fragment.indices[: fragment.inner] for fragment in partition.fragments}
    crc = 0
    for number, holder in enumerate(partition.holder.tolist()):
        crc = comm.bcast(_crc([inner[number].astype(np.int32)], crc) if holder == comm.rank else None, holder)
    crc = _crc([starts_of(partition.sizes), partition.weights], crc)
    for share in _vertex_tables(partition, comm):
        for rank in range(comm.size):
            crc = comm.bcast(_crc([share], crc) if rank == comm.rank else None, rank)
    return of_fragments + crc


def _vertex_tables(partition: Partition, comm: Communicator) -> Iterator[Array]:
    """This rank's share of each column, and of the ids."""
    vertex_map = partition.vertex_map
    yield from (share for _, share in vertex_map.columns.values())
    if vertex_map.are_text:
        text, starts = text_buffers(vertex_map.ids.sorted)
        starts += comm.exscan(starts[-1:])
        yield from (starts if comm.rank == 0 else starts[1:], text)
    else:
        yield vertex_map.share(comm.rank)


def _crc(arrays: list[Array], crc: int = 0) -> int:
    for array in arrays:
        crc = zlib.crc32(as_bytes(array).data, crc)
    return crc
