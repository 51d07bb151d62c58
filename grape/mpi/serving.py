"""The program of a rank that `supervisor.StartedRanks` has started: it carries out calls until its link closes."""

import ctypes
import faulthandler
import fcntl
import functools
import gc
import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TextIO

import cloudpickle

from grape.errors import GrapeError
from grape.kernels import module_globals
from grape.memory import releasing_memory
from grape.mpi.launcher import is_first_rank

_libc = ctypes.CDLL(None)


def serve(address: str) -> None:
    link, lifeline = _connect(address)
    held: dict[str, Any] = {}
    with suppress(EOFError, ConnectionError):
        while True:
            message = link.recv_bytes()
            with _killed_when_closed(lifeline):
                reply = _carry_out(message, held, lifeline)
            link.send_bytes(reply)


def _connect(address: str) -> tuple[Connection, int]:
    """Gives the link and the lifeline. What this rank prints goes past the launcher from now on."""
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(address)
        lifeline, output, errors, *given_input = socket.recv_fds(client, 1, 4)[1]
        link = Connection(client.detach())
    os.set_inheritable(lifeline, False)
    sys.stdout, sys.stderr = _redirected(1, output), _redirected(2, errors)
    for descriptor in given_input:
        os.dup2(descriptor, 0)
    link.send(os.getpid())
    return link, lifeline


def _redirected(standard: int, descriptor: int) -> TextIO:
    os.dup(standard)  # the launcher's pipe stays open, or it would take this rank for ended
    os.dup2(descriptor, standard)
    os.close(descriptor)
    return open(standard, "w", buffering=1, errors="backslashreplace", closefd=False)


@contextmanager
def _killed_when_closed(lifeline: int) -> Iterator[None]:
    """A supervisor that was killed must not leave ranks computing for no one.

    With O_ASYNC the system sends SIGIO when the lifeline closes, and that ends the process even inside a kernel. Its
    handler is C's `_exit`, since macOS ignores the signal by default.
    """
    flags = fcntl.fcntl(lifeline, fcntl.F_GETFL)
    _libc.signal(signal.SIGIO, _libc._exit)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, flags | os.O_ASYNC)
    if wait([lifeline], 0):  # it was closed already
        signal.raise_signal(signal.SIGKILL)
    yield
    fcntl.fcntl(lifeline, fcntl.F_SETFL, flags)


def _carry_out(message: bytes, held: dict[str, Any], lifeline: int) -> bytes:
    """The first rank's reply says whether the call succeeded, and has its value or error. The others' are empty."""
    from grape.mpi.world import world

    try:
        comm = world()
        _report_crashes(lifeline)
        with comm.together():
            folder, sys.path[:], call = pickle.loads(message)
            os.chdir(folder)
            task, arguments = module_globals.loads(call)
            value = releasing_memory(task, comm, held, *arguments)
            sys.stdout.flush()
            return cloudpickle.dumps((True, value)) if comm.rank == 0 else b""
    except Exception as error:
        if not isinstance(error, GrapeError):  # a pickle has no traceback
            error.add_note(f"In the ranks:\n{''.join(traceback.format_tb(error.__traceback__))}")
        return cloudpickle.dumps((False, error)) if is_first_rank() else b""


@functools.cache
def _report_crashes(lifeline: int) -> None:
    """To the supervisor alone. MPI has installed handlers of its own, which would print their stacks as well."""
    faulthandler.disable()
    for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE):
        signal.signal(number, signal.SIG_DFL)
    faulthandler.enable(lifeline, all_threads=False)


if __name__ == "__main__":
    serve(sys.argv[1])
    gc.freeze()  # for a quick end, as in grape.frontends.cli.main
