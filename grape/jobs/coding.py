"""Running a Split-CDC schedule on made-up files, to measure what the formulas promise."""

import hashlib
import math

from grape.engine.shuffles.oneshot import shuffle_in_one_process, shuffle_on_ranks
from grape.engine.shuffles.schedule import Schedule, Value
from grape.engine.shuffles.tradeoff import Cluster
from grape.errors import GrapeError
from grape.mpi.communicator import Communicator

VALUE_BYTES = 120  # divides evenly into up to 6 pieces


def execute(cluster: Cluster, budget: int, comm: Communicator) -> dict[str, float]:
    if comm.size not in (1, cluster.servers):
        raise GrapeError(
            f"--execute runs in one process or on {cluster.servers} ranks, one a server, not on {comm.size}"
        )
    schedule, calls = Schedule(cluster, budget), 0

    def compute(server: int, value: Value) -> bytes:
        nonlocal calls
        if server not in schedule.holders(value.file):
            raise AssertionError(f"server {server} was asked to map file {value.file}, which it does not store")
        calls += 1
        return _mapped(value)

    done = shuffle_in_one_process(schedule, compute) if comm.size == 1 else shuffle_on_ranks(schedule, compute, comm)
    for server, values in done.values.items():
        needed = cluster.files * math.ceil(max(cluster.functions - server, 0) / cluster.servers)
        right = sum(
            value.function % cluster.servers == server and data == _mapped(value) for value, data in values.items()
        )
        if right != needed:
            raise AssertionError(f"server {server} has {right} right values of the {needed} that it needs")
    sent = comm.sum(done.packet_bytes)
    return {
        "load": sent / (cluster.values * VALUE_BYTES),
        "computations": comm.sum(calls),
        "bytes_sent": sent,
        "verified": comm.sum(sum(map(len, done.values.values()))),
    }


def _mapped(value: Value) -> bytes:
    return hashlib.shake_128(b"%d %d" % value).digest(VALUE_BYTES)
