import os
import socket
import sys
from collections import Counter
from unittest import mock

import commands
import numpy as np
import pytest

import grape
from grape.mpi import mpi_communicator as mpi
from grape.mpi.communicator import Multicast, PackedMessages
from grape.mpi.compression import Compressor
from grape.mpi.in_process import run_in_process
from grape.mpi.supervised_links import _is_cut


def _exchange_in_chunks(comm):
    before, mpi.CHUNK_BYTES = mpi.CHUNK_BYTES, 1000
    try:
        counts = [700 * comm.rank * peer for peer in range(comm.size)]
        rows, _ = comm.alltoallv(np.concatenate([np.arange(n) + comm.rank for n in counts]), counts)
        packet = np.arange(999 * 8, dtype=np.uint8) * np.uint8(comm.rank == 1)
        comm.multicast([Multicast(1, (0, 2), packet)])
        result = grape.run("triangles", "kron:9")
    finally:
        mpi.CHUNK_BYTES = before
    return comm.allgather((rows.tolist(), packet.tolist())), result.value


def test_messages_past_the_chunk_size_arrive_whole():
    received, triangles = commands.on_ranks(_exchange_in_chunks, 3)
    for rank, (rows, packet) in enumerate(received):
        assert rows == [item + sender for sender in range(3) for item in range(700 * sender * rank)]
        assert packet == [byte % 256 for byte in range(999 * 8)]
    assert triangles == grape.run("triangles", "kron:9").value


def _relay_in_chunks(comm):
    with mock.patch.object(mpi, "CHUNK_BYTES", 1000), mock.patch.object(comm, "_comm", wraps=comm._comm) as calls:
        relayed = comm.relay(lambda state: 2 * state + comm.rank, np.arange(333))
    longest = max(len(call.args[0][0]) for call in calls.Isend.call_args_list + calls.Irecv.call_args_list)
    return relayed.tolist(), comm.max(longest)


def test_a_relayed_state_past_the_chunk_size_travels_in_chunks():
    assert commands.on_ranks(_relay_in_chunks, 3) == ([8 * item + 4 for item in range(333)], 1000)


def _fail_in_turn(comm, failing):
    def step(state):
        if comm.rank == failing:
            raise KeyError
        return state + 1

    with pytest.raises(KeyError), comm.together():
        comm.relay(step, np.zeros(2))
    return comm.relay(lambda state: state + 1, np.zeros(2)).tolist()


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_rank_that_fails_in_its_turn_leaves_no_later_one_waiting(failing):
    assert commands.on_ranks(_fail_in_turn, 3, failing) == [3, 3]


def test_any_thread_may_abort_the_job():
    def has_all_threads(comm):
        return comm._mpi.Query_thread() == comm._mpi.THREAD_MULTIPLE

    assert commands.on_ranks(has_all_threads, 3)


def test_a_link_is_watched_with_macos_s_name_for_the_idle_time(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(socket, "TCP_KEEPALIVE", 16, raising=False)
    monkeypatch.delattr(socket, "TCP_KEEPIDLE", raising=False)
    link = mock.Mock(**{"recv.side_effect": TimeoutError})
    assert _is_cut(link, 60)
    link.setsockopt.assert_any_call(socket.IPPROTO_TCP, 16, 12)


def _prefix_sums(comm):
    share = np.array([[3, 1], [], [4, 1, 5]][comm.rank], np.int64)
    return comm.allgatherv(np.cumsum(share) + comm.exscan(share.sum(keepdims=True))).tolist()


def test_prefix_sums_run_across_ranks_with_an_empty_share():
    assert commands.on_ranks(_prefix_sums, 3) == [3, 4, 8, 9, 14]


def _fail_alone(comm):
    with pytest.raises(KeyError, match="from the last"), comm.together():
        if comm.rank == comm.size - 1:
            raise KeyError("from the last")
        comm.allgather(1)
    return comm.sum(1)


def test_one_rank_s_exception_is_raised_on_all_and_they_go_on():
    assert commands.on_ranks(_fail_alone, 3) == 3


def test_another_mpi_s_launcher_is_explained():
    foreign = os.environ | {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    printed, status = commands.python("-m", "grape", "run", "sssp", env=foreign)
    assert status != 0 and "another MPI" in printed and "Traceback" not in printed


def test_a_run_without_a_launcher_starts_no_mpi_and_help_imports_nothing_heavy():
    script = "import sys; from grape.frontends.cli.main import execute; execute({}); print(set({}) & set(sys.modules))"
    for words, modules in ((["run", "sssp"], ["mpi4py", "pandas"]), (["run", "--help"], ["numpy", "numba", "mpi4py"])):
        assert commands.python("-c", script.format(words, modules))[0].endswith("set()\n")


def test_lines_printed_by_several_ranks_stay_whole_when_python_is_unbuffered():
    """Each rank prints under 4 KB: Open MPI's launcher forwards a longer backlog in pieces that end mid-line."""
    script = "import grape\ngrape.run('degrees', 'kron:4')\nfor _ in range(200):\n    print(*'abcdefgh')"
    printed, status = commands.python("-u", "-c", script, ranks=3)
    assert status == 0, printed
    assert Counter(printed.splitlines()) == {"a b c d e f g h": 600}


def _every_collective(comm):
    rank, last = comm.rank, comm.size - 1
    ring = sorted({(rank - 1) % comm.size, rank, (rank + 1) % comm.size})
    heard = comm.neighbor_alltoall(ring, PackedMessages.joining([np.full(rank + 1, peer, np.uint8) for peer in ring]))
    mine = (
        comm.allreduce(np.arange(100) * rank)[[1, 99]].tolist(),
        comm.allreduce_bytes(bytes([rank] * 8), lambda left, right: left[:4] + right[4:]),
        comm.exscan(np.array([rank, 1])).tolist(),
        comm.relay(lambda digits: 10 * digits + rank + 1, np.zeros(1, np.int64)).tolist(),
        comm.gatherv(np.arange(rank), root=last).tolist(),
        comm.bcast(f"from {rank}", root=last),
        comm.alltoallv(np.repeat(rank, comm.size), [1] * comm.size)[0].tolist(),
        {peer: heard.of(place).tolist() for place, peer in enumerate(ring)},
    )
    return comm.allgather(mine)


def test_the_collectives_agree_with_their_definitions_over_mpi_and_in_process():
    expected = [
        (
            [3, 297],
            bytes([0] * 4 + [2] * 4),
            [sum(range(rank)), rank],
            [123],
            [0, 0, 1] if rank == 2 else [],
            "from 2",
            [0, 1, 2],
            {peer: [rank] * (peer + 1) for peer in range(3)},
        )
        for rank in range(3)
    ]
    assert commands.on_ranks(_every_collective, 3) == run_in_process(3, _every_collective)[0] == expected


def _fail_between_neighbors(comm, failing_round):
    others = [rank for rank in range(comm.size) if rank != comm.rank]
    large = PackedMessages.joining([np.full(1 << 20, comm.rank, np.uint8)] * len(others))
    with pytest.raises(KeyError), comm.together():
        for number in range(2):
            if comm.rank == 1 and number == failing_round:
                raise KeyError
            comm.neighbor_alltoall(others, large)
    return comm.allgather(comm.neighbor_alltoall(others, large).data[[0, -1]].tolist())


@pytest.mark.parametrize("failing_round", [0, 1])
def test_a_rank_that_fails_leaves_no_neighbour_waiting_and_no_message_behind(failing_round):
    assert commands.on_ranks(_fail_between_neighbors, 3, failing_round) == [[1, 2], [0, 2], [0, 1]]


def _over_a_slow_link(comm):
    others = [rank for rank in range(comm.size) if rank != comm.rank]
    message = np.arange(1 << 16, dtype=np.uint8)
    before = comm._on_other_hosts, comm._compressor, mpi.CHUNK_BYTES, comm.sent
    comm._on_other_hosts, comm._compressor, mpi.CHUNK_BYTES = set(range(comm.size)), Compressor(), 100
    comm._compressor.note_transfer(1 << 20, seconds=1e6)
    try:
        heard = comm.neighbor_alltoall(others, PackedMessages.joining([message] * len(others)))
    finally:
        comm._on_other_hosts, comm._compressor, mpi.CHUNK_BYTES = before[:3]
    return comm.sent - before[3], comm.allgather(heard.data.tobytes() == message.tobytes() * len(others))


def test_messages_to_other_hosts_are_compressed_where_the_link_is_slow():
    sent, intact = commands.on_ranks(_over_a_slow_link, 3)
    assert sent < 2000 and intact == [True] * 3


def test_compression_is_given_up_where_it_does_not_pay():
    compressor, message = Compressor(), np.zeros(1 << 16, np.uint8)
    assert compressor.compressed(message) is None  # the link's speed is not known yet
    compressor.note_transfer(1 << 60, seconds=1e-9)
    assert sum(compressor.compressed(message) is not None for _ in range(100)) == 6
