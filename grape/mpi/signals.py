"""Ends that Python does not see: a crash, an early exit, and a request to stop while a kernel runs."""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

ERROR_PREFIX = "grape: error: "
_SIGNAL_SET_BYTES, _SA_RESETHAND = (128, 0x80000000) if sys.platform == "linux" else (4, 0x4)  # or macOS
_libc = ctypes.CDLL(None)


class _Action(ctypes.Structure):
    """C's `struct sigaction`. Python's `signal` has no way to set its flags."""

    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_byte * _SIGNAL_SET_BYTES),
        ("flags", ctypes.c_uint),
        ("restorer", ctypes.c_void_p),
    )


@contextmanager
def reporting_crashes() -> Iterator[None]:
    """Within the block, a crash prints the Python stack, unless the program has its own place for that."""
    if faulthandler.is_enabled():
        yield
        return
    faulthandler.enable(2, all_threads=False)
    try:
        yield
    finally:
        faulthandler.disable()


@contextmanager
def refusing_early_exit() -> Iterator[None]:
    """Within the block, `os._exit(0)` is a failure. MPICH's mpirun would end the job without a word, with status 0."""
    if not _is_main_thread():
        yield
        return
    real_exit, process = os._exit, os.getpid()

    def checked_exit(status: int) -> NoReturn:
        if status == 0 and os.getpid() == process and _is_main_thread():  # a forked child may end so
            os.write(2, f"{ERROR_PREFIX}a rank died before it had finished: its code called os._exit\n".encode())
            status = 1
        real_exit(status)

    os._exit = checked_exit
    try:
        yield
    finally:
        os._exit = real_exit


@contextmanager
def ended_by_second(number: int) -> Iterator[None]:
    """Within the block, a second such signal ends the process. Python sees the first only once a kernel returns."""
    if not _is_main_thread() or not callable(signal.getsignal(number)):
        yield
        return
    former = _Action()
    _libc.sigaction(number, None, ctypes.byref(former))
    once = _Action(former.handler, former.mask, former.flags | _SA_RESETHAND, former.restorer)
    _libc.sigaction(number, ctypes.byref(once), None)
    try:
        yield
    finally:
        _libc.sigaction(number, ctypes.byref(former), None)


@contextmanager
def deferring_sigterm() -> Iterator[Callable[[], bool]]:
    """Within the block, SIGTERM is only recorded, however often it comes: `timeout` and Slurm both send it twice.

    Gives a function that tells whether one has come. Outside the main thread, SIGTERM is left as it is.
    """
    received: list[int] = []
    if not _is_main_thread():
        yield lambda: False
        return
    former = signal.signal(signal.SIGTERM, lambda number, frame: received.append(number))
    try:
        yield lambda: bool(received)
    finally:
        signal.signal(signal.SIGTERM, former)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
