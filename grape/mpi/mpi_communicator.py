"""The communicator over MPI.

Every collective but the neighbour exchange opens with the same short reduction. A rank that has failed joins the
next one with a mark, so all ranks learn of the failure at once, raise the same error and end cleanly. Until then it
answers each neighbour's message with an empty one, so that no rank is left waiting for it.
"""

import os
import pickle
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.errors import GrapeError
from grape.mpi.communicator import NO_BYTES, SHORT_REDUCTION_BYTES, Combine, Communicator, Multicast, PackedMessages
from grape.mpi.compression import Compressor, decompressed

CHUNK_BYTES = 1 << 30  # the most that one MPI call moves: before MPI-4, counts are 32-bit
KEPT_GROUPS = 512  # MPICH allows a process about 2,000 communicators
_YIELD_SECONDS = 0.002  # on crowded cores, a rank that has waited this long goes to sleep
_SOUND, _FAILED = bytes(8), b"\1" * 8  # the mark before a reduction's data
# Tags between neighbours: the last chunk of a message, that of a compressed one, and any earlier chunk.
_PLAIN, _COMPRESSED, _CONTINUED = range(3)


class MpiCommunicator(Communicator):
    def __init__(self, comm: Any, mpi: Any, crowded: bool) -> None:
        """`crowded` says that some host has more ranks than cores."""
        super().__init__()
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        self._comm, self._mpi, self._crowded = comm, mpi, crowded
        hosts = comm.allgather(os.uname().nodename)
        self._on_other_hosts = {rank for rank, host in enumerate(hosts) if host != hosts[self.rank]}
        self._byte, self._any_tag = mpi.BYTE, mpi.ANY_TAG
        self._wait: Callable[[Any], Any] = self._wait_politely if crowded else mpi.Request.Wait
        self._compressor = Compressor()
        self._status = mpi.Status()
        self._operation = mpi.Op.Create(self._apply_combine, commute=False)
        self._short_type = mpi.BYTE.Create_contiguous(len(_SOUND) + SHORT_REDUCTION_BYTES).Commit()
        self._combine: Combine = max  # of the reduction in progress
        self._data = slice(0)  # where its data stand in the buffer
        self._groups: dict[tuple[int, ...], Any] = {}
        self._error: Exception | None = None  # this rank's, until all ranks know of it
        self._agreed: BaseException | None = None

    def allreduce_bytes(self, data: bytes, combine: Combine) -> bytes:
        if len(data) <= SHORT_REDUCTION_BYTES:
            return self._allreduce(data, combine, self._short_type)
        self.barrier()
        long_type = self._mpi.BYTE.Create_contiguous(len(_SOUND) + len(data)).Commit()
        try:
            return self._allreduce(data, combine, long_type)
        finally:
            long_type.Free()

    def gather_bytes(self, data: Array, root: int | None) -> PackedMessages:
        self.barrier()
        lengths, byte = np.empty(self.size, np.int64), self._mpi.BYTE
        self._wait(self._comm.Iallgather(np.array([len(data)], np.int64), lengths))
        starts = starts_of(lengths)
        receives = root in (None, self.rank)
        incoming = PackedMessages(np.empty(starts[-1] if receives else 0, np.uint8), starts.tolist())
        room = [incoming.data, lengths, starts[:-1], byte] if receives else None
        if starts[-1] > CHUNK_BYTES:
            messages = [data if root in (None, rank) else NO_BYTES for rank in range(self.size)]
            self._alltoall_in_chunks(messages, incoming, int(lengths.max()))
        elif root is None:
            self._wait(self._comm.Iallgatherv([data, byte], room))
        else:
            self._wait(self._comm.Igatherv([data, byte], room, root))
        if root != self.rank:
            self._count(len(data), receivers=self.size - 1 if root is None else 1)
        return incoming

    def bcast_bytes(self, data: Array, root: int) -> Array:
        length = self.max(len(data) if self.rank == root else 0)
        if self.rank == root:
            self._count(length, receivers=self.size - 1)
        else:
            data = np.empty(length, np.uint8)
        self._bcast(self._comm, data, root)
        return data

    def alltoall(self, outgoing: PackedMessages) -> PackedMessages:
        begins = np.array(outgoing.starts, np.int64)
        counts, lengths, byte = np.diff(begins), np.zeros(self.size, np.int64), self._mpi.BYTE
        longest = self.max(counts.max())
        if longest:
            self._wait(self._comm.Ialltoall(counts, lengths))
            self._count(counts.itemsize * (self.size - 1) + int(counts.sum() - counts[self.rank]))
        starts = starts_of(lengths)
        incoming = PackedMessages(np.empty(starts[-1], np.uint8), starts.tolist())
        began = time.perf_counter()
        if longest * self.size > CHUNK_BYTES:
            self._alltoall_in_chunks([outgoing.of(rank) for rank in range(self.size)], incoming, longest)
        elif longest:
            sending, room = [outgoing.data, counts, begins[:-1], byte], [incoming.data, lengths, starts[:-1], byte]
            self._wait(self._comm.Ialltoallv(sending, room))
        self._compressor.note_transfer(int(lengths[list(self._on_other_hosts)].sum()), time.perf_counter() - began)
        return incoming

    def neighbor_alltoall(self, neighbors: Sequence[int], outgoing: PackedMessages) -> PackedMessages:
        (data, starts), messages = outgoing, []
        sends: list[Any] = []
        for place, rank in enumerate(neighbors):
            messages.append(data[starts[place] : starts[place + 1]])
            if rank != self.rank:
                self._start_sending(messages[place], rank, sends)
        for place, rank in enumerate(neighbors):
            if rank != self.rank:
                messages[place] = self._receive(rank)
        for request in sends:
            self._wait(request)
        return PackedMessages.joining(messages)

    def multicast(self, transmissions: Sequence[Multicast]) -> None:
        keep = not self.any(len(self._groups) + len(transmissions) > KEPT_GROUPS)
        for sender, receivers, data in transmissions:
            members = tuple(sorted((sender, *receivers)))
            group = self._groups.get(members) or self._group(members)
            self._bcast(group, data, members.index(sender))
            if keep:
                self._groups[members] = group
            elif members not in self._groups:
                group.Free()
            if sender == self.rank:
                self._count(len(data), len(receivers))

    @contextmanager
    def together(self) -> Iterator[None]:
        try:
            yield
            self.barrier()
        except Exception as error:
            if error is self._agreed:
                raise
            self._announce_failure(error)
            agreed = self._agree()
            if agreed is error:
                raise
            raise agreed from None

    def _allreduce(self, data: bytes, combine: Combine, datatype: Any) -> bytes:
        self._combine, self._data = combine, slice(len(_SOUND), len(_SOUND) + len(data))
        buffer = bytearray(_SOUND + data.ljust(SHORT_REDUCTION_BYTES, b"\0"))
        began = time.perf_counter()
        self._wait(self._comm.Iallreduce(self._mpi.IN_PLACE, [buffer, 1, datatype], self._operation))
        self.waited += time.perf_counter() - began
        self._count(len(buffer))
        if buffer[0]:
            raise self._agree()
        return bytes(buffer)[self._data]

    def _apply_combine(self, left: Any, right: Any, datatype: Any) -> None:
        """MPI calls this to merge two ranks' buffers into the right one. An exception here would abort the job."""
        theirs, ours = bytes(left), bytes(right)
        if not (theirs[0] or ours[0]):
            try:
                right[self._data] = self._combine(theirs[self._data], ours[self._data])
                return
            except Exception as error:
                self._error = error
        right[: len(_FAILED)] = _FAILED

    def _announce_failure(self, error: Exception) -> None:
        self._error = error
        buffer = bytearray(_FAILED + bytes(SHORT_REDUCTION_BYTES))
        reduction = self._comm.Iallreduce(self._mpi.IN_PLACE, [buffer, 1, self._short_type], self._operation)
        began = time.perf_counter()
        while not reduction.Test():
            if self._comm.Iprobe(status=self._status):
                neighbor = self._status.Get_source()
                self._receive(neighbor)
                self._comm.Send(NO_BYTES, neighbor, _PLAIN)
            _pause(began)

    def _agree(self) -> BaseException:
        """The error of the lowest failed rank, which for a file is the earliest bad line."""
        mine, self._error = self._error, None
        errors = self._comm.allgather(_portable(mine, self.rank) if mine else None)
        first = next(rank for rank, error in enumerate(errors) if error)
        agreed: BaseException = mine if mine and first == self.rank else errors[first]
        self._agreed = agreed
        return agreed

    def _start_sending(self, message: Array, rank: int, requests: list[Any]) -> None:
        tag = _PLAIN
        if rank in self._on_other_hosts and (shorter := self._compressor.compressed(message)) is not None:
            message, tag = shorter, _COMPRESSED
        self._count(len(message))
        while len(message) > CHUNK_BYTES:
            requests.append(self._comm.Isend([message[:CHUNK_BYTES], self._byte], rank, _CONTINUED))
            message = message[CHUNK_BYTES:]
        requests.append(self._comm.Isend([message, self._byte], rank, tag))

    def _receive(self, rank: int) -> Array:
        chunks, tag, status = [], _CONTINUED, self._status
        while tag == _CONTINUED:
            began = time.perf_counter()
            while self._crowded and not self._comm.Iprobe(rank):
                _pause(began)
            self._comm.Probe(rank, self._any_tag, status)
            arrived = time.perf_counter()
            self.waited += arrived - began
            chunk, tag = np.empty(status.count, np.uint8), status.tag
            self._wait(self._comm.Irecv([chunk, self._byte], rank, tag))
            if rank in self._on_other_hosts:
                self._compressor.note_transfer(len(chunk), time.perf_counter() - arrived)
            chunks.append(chunk)
        message = chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
        return decompressed(message) if tag == _COMPRESSED else message

    def _bcast(self, group: Any, data: Array, root: int) -> None:
        for begin in range(0, len(data), CHUNK_BYTES):
            self._wait(group.Ibcast([data[begin : begin + CHUNK_BYTES], self._mpi.BYTE], root))

    def _alltoall_in_chunks(self, messages: list[Array], incoming: PackedMessages, longest: int) -> None:
        step, byte = max(1, CHUNK_BYTES // self.size), self._mpi.BYTE
        for done in range(0, longest, step):
            rooms = [incoming.of(rank)[done : done + step] for rank in range(self.size)]
            out = PackedMessages.joining([message[done : done + step] for message in messages])
            into = PackedMessages.joining(rooms)
            self._wait(
                self._comm.Ialltoallv(
                    [out.data, np.diff(out.starts), out.starts[:-1], byte],
                    [into.data, np.diff(into.starts), into.starts[:-1], byte],
                )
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

    def _wait_politely(self, request: Any) -> None:
        began = time.perf_counter()
        while not request.Test():
            _pause(began)


def _pause(waiting_since: float) -> None:
    """MPI spins while it waits, which starves the working ranks when they outnumber the cores."""
    waited = time.perf_counter() - waiting_since
    if waited < _YIELD_SECONDS:
        os.sched_yield()
    else:
        time.sleep(min(waited / 16, 0.005))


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
