"""Carrying out a schedule on real bytes: with a server on each rank, or with all in one process."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from grape.arrays import Array
from grape.engine.shuffles.codec import Round
from grape.engine.shuffles.schedule import Exchange, Schedule, Value
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator, PackedMessages

Compute = Callable[[int, Value], bytes]  # takes the server too


@dataclass
class Shuffled:
    """`values` has, for each server here, all values of its functions."""

    values: dict[int, dict[Value, bytes]] = field(default_factory=dict)
    packet_bytes: int = 0  # sent by the servers here, without the lengths that go before


def shuffle_in_one_process(schedule: Schedule, compute: Compute) -> Shuffled:
    done = Shuffled({server: _local(schedule, server, compute) for server in range(schedule.cluster.servers)})
    for exchange in schedule.exchanges():
        computed = {server: _side_information(exchange, server, compute) for server in exchange}
        sizes = {
            member: [len(v) for v in next(c[member] for c in computed.values() if member in c)] for member in exchange
        }
        rounds = {server: _round(server, computed[server], sizes, xor=True) for server in exchange}
        packets = {t.sender: t.data for server, r in rounds.items() for t in r.transmissions if t.sender == server}
        done.packet_bytes += sum(map(len, packets.values()))
        for server, coding in rounds.items():
            for sender, _, room in coding.transmissions:
                room[:] = packets[sender]
            done.values[server].update(_split(coding.message(), exchange[server], sizes[server]))
    return done


def shuffle_on_ranks(schedule: Schedule, compute: Compute, comm: Communicator, xor: bool = True) -> Shuffled:
    me = comm.rank
    done = Shuffled({me: _local(schedule, me, compute)})
    exchanges = [exchange for exchange in schedule.exchanges() if me in exchange]
    computed = [_side_information(exchange, me, compute) for exchange in exchanges]
    rounds = []
    for exchange, known, lacked in zip(exchanges, computed, _announce(exchanges, computed, comm), strict=True):
        sizes = {member: [*map(len, values)] for member, values in known.items()} | {me: lacked}
        rounds.append((_round(me, known, sizes, xor), exchange[me], lacked))
        known.clear()
    transmissions = [transmission for coding, _, _ in rounds for transmission in coding.transmissions]
    comm.multicast(transmissions)
    done.packet_bytes = sum(len(data) for sender, _, data in transmissions if sender == me)
    for coding, values, lacked in rounds:
        done.values[me].update(_split(coding.message(), values, lacked))
    return done


def _local(schedule: Schedule, server: int, compute: Compute) -> dict[Value, bytes]:
    return {value: compute(server, value) for value in schedule.local_values(server)}


def _side_information(exchange: Exchange, server: int, compute: Compute) -> dict[int, list[bytes]]:
    return {member: [compute(server, v) for v in values] for member, values in exchange.items() if member != server}


def _round(server: int, known: dict[int, list[bytes]], sizes: dict[int, list[int]], xor: bool) -> Round:
    messages = {member: np.frombuffer(b"".join(values), np.uint8) for member, values in known.items()}
    return Round(server, {member: sum(lengths) for member, lengths in sizes.items()}, messages, xor)


def _split(message: Array, values: list[Value], sizes: list[int]) -> Iterator[tuple[Value, bytes]]:
    packed = PackedMessages(message, [0, *accumulate(sizes)])
    return ((value, packed.of(number).tobytes()) for number, value in enumerate(values))


def _announce(exchanges: list[Exchange], computed: list[dict[int, list[bytes]]], comm: Communicator) -> list[list[int]]:
    """Each server tells the others the length and checksum of what they lack. Gives the lengths, by exchange."""
    notices: list[list[int]] = [[] for _ in range(comm.size)]
    for known in computed:
        for member, values in known.items():
            notices[member] += (number for value in values for number in (len(value), zlib.crc32(value)))
    heard = comm.alltoall(PackedMessages.joining([np.array(notice, np.uint32).view(np.uint8) for notice in notices]))
    streams = [iter(heard.of(rank).view(np.uint32).tolist()) for rank in range(comm.size)]
    lengths = []
    for exchange in exchanges:
        count = 2 * len(exchange[comm.rank])
        told = {tuple(next(streams[other]) for _ in range(count)) for other in exchange if other != comm.rank}
        if len(told) > 1:
            raise GrapeError(
                "the replicas disagree: two ranks mapped the same items to different messages. The reducer must be "
                "deterministic, and its messages must not be sets of strings. Or use --shuffle plain"
            )
        lengths.append(list(told.pop()[::2]))
    return lengths
