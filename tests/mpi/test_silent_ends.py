"""However a rank ends before it has finished, the job fails, says why, and leaves no process behind."""

import atexit
import functools
import os
import re
import signal
import subprocess
import sys
import time
import types
from contextlib import contextmanager
from pathlib import Path

import commands
import pytest

import grape
from grape.frontends.python.ranks import ranks_for
from grape.mpi.supervisor import RankDied, StartedRanks

PLUGIN = """
import os, numpy as np, grape

@grape.kernel(boundscheck=False)
def write_at(values, index):
    values[index] = 1

@grape.kernel(boundscheck=False)
def loop(flag):
    while flag[0] == 0:
        flag[1] += 1

class Faulty(grape.Algorithm):
    fault: str
    marks = grape.Variable(np.int64)

    def peval(self, g):
        g.again()

    def inceval(self, g, changed):
        if self.fault == "index":
            write_at(self.marks, 1 << 59)
        elif self.fault == "loop":
            loop(np.ones(2, np.int64))
            open(f"rank-{os.getpid()}", "w").close()
            loop(np.zeros(2, np.int64))
"""
# Acts on the ranks as they load it, which spares the tests the start of Numba.
EARLY_PLUGIN = """
import itertools, os, grape

class Idle(grape.Algorithm): ...

if "PMI_RANK" in os.environ:
    {}
"""


@pytest.fixture(autouse=True)
def plugin(in_scratch_folder):
    commands.write("faulty.py", PLUGIN)


def command_line(fault, *flags):
    return ["-m", "grape", "run", "faulty.py", "karate", "--fault", fault, *flags]


def early(statement, *flags):
    return ["-m", "grape", "run", commands.write("early.py", EARLY_PLUGIN.format(statement)), *flags]


def program(fault):
    return ["-c", f"import grape; grape.run('faulty.py', 'karate', fault={fault!r})"]


@contextmanager
def looping(words, ranks=1):
    """Gives the process, and the ids of its ranks, once all of them are in an endless loop."""
    # A job in the background ignores Ctrl-C, and so would its children.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, *words], preexec_fn=heed_ctrl_c) as process:
        try:
            assert commands.eventually(lambda: len(list(Path().glob("rank-*"))) == ranks)
            time.sleep(0.2)
            yield process, [int(path.name.removeprefix("rank-")) for path in Path().glob("rank-*")]
        finally:
            process.kill()


@pytest.mark.parametrize(("words", "ranks"), [(command_line("index"), 1), (program("index"), 2)])
def test_a_crash_without_a_supervisor_names_the_plugin_s_line(words, ranks):
    printed, status = commands.python(*words, ranks=ranks)
    assert status != 0 and re.search(r'faulty.py", line \d+ in inceval', printed)


def test_a_crash_on_started_ranks_is_one_line_and_is_not_retried():
    printed, status = commands.python(*command_line("index", "--restarts", 2, "--checkpoint", "saved"))
    said = [line for line in printed.splitlines() if not re.match(r"grape: \d+ s, ", line)]  # progress lines
    assert status != 0 and len(said) == 1 and re.search(r"in inceval \(.*faulty.py, line.*--debug", said[0]), printed


def test_debug_finds_the_index_that_would_crash():
    with pytest.raises(grape.PluginError, match=r"values\[index\] = 1"):
        grape.run("faulty.py", "karate", fault="index", debug=True)


def _overflow_the_stack(comm, held):
    sys.setrecursionlimit(10**8)
    return sum(map(_overflow_the_stack, [comm], [held]))


def test_an_overflow_of_the_stack_is_reported():
    commands.send_by_value(_overflow_the_stack)
    with pytest.raises(grape.GrapeError, match="a rank crashed in _overflow_the_stack"), StartedRanks(1) as ranks:
        ranks.call(_overflow_the_stack)


@pytest.mark.parametrize("flags", [[], ["-X", "faulthandler"]])
def test_a_program_gets_its_own_handlers_back(flags):
    call = "from grape.frontends.python.ranks import ranks_for; ranks_for(1).call(lambda comm, held: None)"
    printed, status = commands.python(*flags, "-c", f"import ctypes; {call}; ctypes.string_at(8)")
    assert status != 0 and ("Fatal Python error" in printed) == bool(flags)


@pytest.mark.parametrize(("flags", "ranks"), [(["--ranks", 2], 1), ([], 2)], ids=["--ranks", "mpirun"])
def test_a_rank_that_exits_with_status_0_fails_the_job(flags, ranks):
    printed, status = commands.python(*early("os.environ['PMI_RANK'] == '1' and os._exit(0)", *flags), ranks=ranks)
    assert status != 0 and "a rank died before it had finished" in printed


def _abort_after_a_peer_is_killed(comm, held):
    comm.barrier()
    if comm.rank == 0:
        comm._wait_politely(types.SimpleNamespace(Test=os.abort))
    time.sleep(0.05)
    signal.raise_signal(signal.SIGKILL)


def _abort_on_the_last(comm, held):
    if comm.rank == comm.size - 1:
        os.abort()


def test_a_crash_of_one_of_several_ranks_is_raised_and_nothing_is_printed(capfd):
    commands.send_by_value(_abort_on_the_last)
    with pytest.raises(grape.GrapeError, match="a rank crashed in _abort_on_the_last"), StartedRanks(2) as ranks:
        ranks.call(_abort_on_the_last)
    assert capfd.readouterr() == ("", "")


def test_an_abort_of_mpi_beside_a_killed_rank_counts_as_a_kill():
    commands.send_by_value(_abort_after_a_peer_is_killed)
    with pytest.raises(RankDied), StartedRanks(2) as ranks:
        ranks.call(_abort_after_a_peer_is_killed)


def _abort_at_exit(comm, held):
    atexit.register(os.abort)


def test_a_rank_that_crashes_as_it_ends_is_reported():
    ranks = StartedRanks(1)
    commands.send_by_value(_abort_at_exit)
    ranks.call(_abort_at_exit)
    with pytest.raises(grape.GrapeError, match="a rank crashed"):
        ranks.close()


def test_a_second_ctrl_c_ends_a_kernel_that_loops_in_a_program():
    with looping(program("loop")) as (process, _):
        process.send_signal(signal.SIGINT)
        time.sleep(0.5)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT


def test_ctrl_c_is_a_keyboard_interrupt_in_each_call_and_after_it():
    def interrupt(*_):
        signal.raise_signal(signal.SIGINT)

    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    for call in [functools.partial(ranks_for(1).call, interrupt)] * 2 + [interrupt] * 2:
        with pytest.raises(KeyboardInterrupt):
            call()
    signal.signal(signal.SIGINT, former)


def test_a_sigterm_that_comes_twice_is_one_request():
    script = """
import signal
from grape.mpi.signals import deferring_sigterm
with deferring_sigterm() as was_terminated:
    signal.raise_signal(signal.SIGTERM)
    signal.raise_signal(signal.SIGTERM)
    print(was_terminated())
"""
    assert commands.python("-c", script) == ("True\n", 0)


def test_killing_the_command_ends_ranks_that_loop():
    never_yields = "open(f'rank-{os.getpid()}', 'w').close(); sum(itertools.repeat(0))"
    with looping(early(never_yields, "--ranks", "2"), ranks=2) as (process, ranks):
        process.kill()
        assert commands.all_end(ranks)


def test_killed_ranks_leave_nothing_in_shared_memory():
    def shared_files(comm, held):
        return [
            line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/dev/shm/mpich" in line
        ]

    with ranks_for(2) as ranks:
        files = [Path(file) for file in ranks.call(shared_files) if file != "(deleted)"]
        if not files:
            pytest.skip("this MPI keeps no files in shared memory")
        with pytest.raises(grape.GrapeError, match="a rank died"):
            ranks.call(lambda comm, held: os.kill(os.getpid(), signal.SIGKILL))
    assert not any(file.exists() for file in files)
