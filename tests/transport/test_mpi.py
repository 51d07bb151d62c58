import os
from collections import Counter

import commands
import numpy as np
import pytest

import grape
from grape.transport import mpi_communicator as mpi
from grape.transport.communicator import Multicast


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


def _prefix_sums(comm):
    return comm.allgatherv(comm.scan(np.array([[3, 1], [], [4, 1, 5]][comm.rank], np.int64))).tolist()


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
    script = "import sys; from grape.cli.main import execute; execute({}); print(set({}) & set(sys.modules))"
    for words, modules in ((["run", "sssp"], ["mpi4py", "pandas"]), (["run", "--help"], ["numpy", "numba", "mpi4py"])):
        assert commands.python("-c", script.format(words, modules))[0].endswith("set()\n")


def test_lines_printed_by_several_ranks_stay_whole_when_python_is_unbuffered():
    """Each rank prints under 4 KB: Open MPI's launcher forwards a longer backlog in pieces that end mid-line."""
    script = "import grape\ngrape.run('degrees', 'kron:4')\nfor _ in range(200):\n    print(*'abcdefgh')"
    printed, status = commands.python("-u", "-c", script, ranks=3)
    assert status == 0, printed
    assert Counter(printed.splitlines()) == {"a b c d e f g h": 600}
