"""The communicator over MPI.

Every collective opens with the same small header exchange. A rank that has failed joins the next
one with a mark, so all ranks learn of the failure at once, raise the same error and end cleanly.
"""

import os
import pickle
import struct
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.transport.communicator import Communicator, Multicast, PackedMessages

CHUNK_BYTES = 1 << 30  # the most that one MPI call moves: before MPI-4, counts are 32-bit
KEPT_GROUPS = 512  # MPICH allows a process about 2,000 communicators
_FAILED = -1  # in the header, in place of a length
_YIELD_SECONDS = 0.002  # on crowded cores, a rank that has waited this long goes to sleep


class MpiCommunicator(Communicator):
    def __init__(self, comm: Any, mpi: Any, crowded: bool) -> None:
        super().__init__()
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        self._comm, self._mpi, self._crowded = comm, mpi, crowded
        self._header = struct.Struct(f"{3 * self.size}q")  # to each rank: its length, the longest, the flags
        self._headers = bytearray(self._header.size)
        self._groups: dict[tuple[int, ...], Any] = {}
        self._agreed: BaseException | None = None

    def transfer(self, data: Array, begins: list[int], counts: list[int], flags: int) -> tuple[PackedMessages, int]:
        fields = [0, max(counts), flags] * self.size
        fields[::3] = counts
        headers = self._meet(fields)
        lengths = headers[::3]
        if _FAILED in lengths:
            raise self._agree(None)
        for theirs in headers[2::3]:
            flags |= theirs
        starts, longest = [0, *accumulate(lengths)], max(headers[1::3])
        incoming, byte = PackedMessages(np.empty(starts[-1], np.uint8), starts), self._mpi.BYTE
        if longest * self.size > CHUNK_BYTES:
            self._transfer_in_chunks(data, begins, counts, incoming, longest)
        elif longest:
            self._comm.Alltoallv([data, counts, begins, byte], [incoming.data, lengths, starts[:-1], byte])
        moved = sum(counts) - counts[self.rank] + 24 * (self.size - 1)
        self.sent += moved
        self.delivered += moved
        return incoming, flags

    def multicast(self, transmissions: Sequence[Multicast]) -> None:
        keep = not self.any(len(self._groups) + len(transmissions) > KEPT_GROUPS)
        for sender, receivers, data in transmissions:
            members = tuple(sorted((sender, *receivers)))
            group = self._groups.get(members) or self._group(members)
            for begin in range(0, len(data), CHUNK_BYTES):
                piece = [data[begin : begin + CHUNK_BYTES], self._mpi.BYTE]
                self._wait(group.Ibcast(piece, members.index(sender)))
            if keep:
                self._groups[members] = group
            elif members not in self._groups:
                group.Free()
            if sender == self.rank:
                self.sent += len(data)
                self.delivered += len(data) * len(receivers)

    @contextmanager
    def together(self) -> Iterator[None]:
        try:
            yield
            self.barrier()
        except Exception as error:
            if error is self._agreed:
                raise
            self._meet([_FAILED, 0, 0] * self.size)
            agreed = self._agree(error)
            if agreed is error:
                raise
            raise agreed from None

    def _meet(self, fields: list[int]) -> tuple[int, ...]:
        mine = self._header.pack(*fields)
        began = time.perf_counter()
        if self._crowded:
            self._wait(self._comm.Ialltoall(mine, self._headers))
        else:
            self._comm.Alltoall(mine, self._headers)
        self.waited += time.perf_counter() - began
        return self._header.unpack(self._headers)

    def _wait(self, request: Any) -> None:
        """MPI spins while it waits, which starves the working ranks when they outnumber the cores."""
        began = time.perf_counter()
        while self._crowded and not request.Test():
            waited = time.perf_counter() - began
            if waited < _YIELD_SECONDS:
                os.sched_yield()
            else:
                time.sleep(min(waited / 16, 0.005))
        request.Wait()

    def _agree(self, mine: Exception | None) -> BaseException:
        """The error of the lowest failed rank, which for a file is the earliest bad line."""
        errors = self._comm.allgather(_portable(mine, self.rank) if mine else None)
        first = next(rank for rank, error in enumerate(errors) if error)
        agreed: BaseException = mine if mine and first == self.rank else errors[first]
        self._agreed = agreed
        return agreed

    def _transfer_in_chunks(
        self, data: Array, begins: list[int], counts: list[int], incoming: PackedMessages, longest: int
    ) -> None:
        step, byte = max(1, CHUNK_BYTES // self.size), self._mpi.BYTE
        for done in range(0, longest, step):
            pieces = [data[b : b + n][done : done + step] for b, n in zip(begins, counts, strict=True)]
            rooms = [incoming.of(rank)[done : done + step] for rank in range(self.size)]
            out, into = PackedMessages.joining(pieces), PackedMessages.joining(rooms)
            self._comm.Alltoallv(
                [out.data, [len(piece) for piece in pieces], out.starts[:-1], byte],
                [into.data, [len(room) for room in rooms], into.starts[:-1], byte],
            )
            for rank, room in enumerate(rooms):
                room[:] = into.of(rank)

    def _group(self, members: tuple[int, ...]) -> Any:
        everyone = self._comm.Get_group()
        chosen = everyone.Incl(members)
        group = self._comm.Create_group(chosen)
        chosen.Free()
        everyone.Free()
        return group


def _portable(error: Exception, rank: int) -> Exception:
    """A copy of `error` that survives the trip to other ranks, with its traceback if it is a surprise."""
    where = f"On rank {rank}:\n{''.join(traceback.format_exception(error))}"
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(where)
    if not isinstance(error, GrapeError):
        copy.add_note(where)
    return copy
