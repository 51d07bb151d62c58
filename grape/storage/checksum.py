"""A digest of a partition, by which a checkpoint knows a graph in memory again. Its value must never change.

It is the sum of each fragment's CRC-32 and of one CRC-32 over tables for all vertices, as a store of version 1
has them. No rank has those tables, but the CRC of joined parts follows from the parts' CRCs and lengths.
"""

import zlib
from functools import reduce
from operator import xor

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.partition import Partition
from grape.graph.values import text_buffers
from grape.mpi.communicator import Communicator, as_bytes

_POLYNOMIAL = 0xEDB88320  # CRC-32's, with the coefficient of x^0 in the highest bit


def checksum(partition: Partition, comm: Communicator) -> int:
    """The same on any number of ranks."""
    of_fragments = sum(_crc([fragment.indices, *fragment.rows]) for fragment in partition.fragments)
    parts, length = _table_parts(partition, comm)
    of_tables = reduce(xor, (_followed_by(_crc([part]), length - at - part.nbytes) for at, part in parts), 0)
    everyone = comm.allgather((of_fragments, of_tables))
    return sum(crc for crc, _ in everyone) + reduce(xor, (crc for _, crc in everyone))


def _table_parts(partition: Partition, comm: Communicator) -> tuple[list[tuple[int, Array]], int]:
    """This rank's parts of the tables, each with the byte at which it starts, and the tables' length in bytes."""
    vertex_map, starts = partition.vertex_map, starts_of(partition.sizes)
    parts = [(4 * int(starts[f.number]), f.indices[: f.inner].astype(np.int32)) for f in partition.fragments]
    # The other tables are spread in the order of the ranks. The first rank has those that all know.
    small = np.concatenate([starts, partition.weights])
    shares = [small if comm.rank == 0 else small[:0], *(share for _, share in vertex_map.columns.values())]
    if vertex_map.are_text:
        text, id_starts = text_buffers(vertex_map.ids.sorted)
        id_starts = id_starts + sum(comm.allgather(len(text))[: comm.rank])
        shares += [id_starts if comm.rank == 0 else id_starts[1:], text]
    else:
        shares.append(vertex_map.share(comm.rank))
    lengths = np.array(comm.allgather([share.nbytes for share in shares])).T
    begins = 4 * len(vertex_map) + starts_of(lengths.reshape(-1))
    parts += zip(begins[comm.rank : -1 : comm.size].tolist(), shares, strict=True)
    return parts, int(begins[-1])


def _crc(arrays: list[Array]) -> int:
    crc = 0
    for array in arrays:
        crc = zlib.crc32(as_bytes(array).data, crc)
    return crc


def _followed_by(crc: int, length: int) -> int:
    """What a part's CRC adds to that of the whole if `length` bytes follow: it is multiplied by x^(8 * length)."""
    power = 1 << (31 - 8)  # x^8
    while length:
        if length & 1:
            crc = _product(crc, power)
        power, length = _product(power, power), length >> 1
    return crc


def _product(a: int, b: int) -> int:
    """Of two polynomials over GF(2), modulo CRC-32's."""
    product = 0
    for bit in range(31, -1, -1):
        if a >> bit & 1:
            product ^= b
        b = (b >> 1) ^ _POLYNOMIAL if b & 1 else b >> 1
    return product
