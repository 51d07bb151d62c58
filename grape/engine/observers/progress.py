"""A line on stderr that says what a long run is doing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from grape.engine.observers.timeline import Timeline
from grape.kernels.kernel import Kernel

QUIET_SECONDS = 3.0  # a run that is shorter says nothing
LOG_SECONDS = 10.0  # between plain lines, where stderr is no terminal
TERMINAL_SECONDS = 1.0  # between updates on a terminal


@contextmanager
def showing_progress(timeline: Timeline, shown: bool = True) -> Iterator[None]:
    began, done = time.perf_counter(), threading.Event()
    terminal = sys.stderr.isatty()

    def show() -> None:
        pause = QUIET_SECONDS
        while not done.wait(pause):
            doing = "loading kernels, or compiling them once" if Kernel.compiling else timeline.status
            line = f"grape: {time.perf_counter() - began:.0f} s, {doing}"
            print(f"\r\x1b[K{line}" if terminal else line, end="" if terminal else "\n", file=sys.stderr, flush=True)
            pause = TERMINAL_SECONDS if terminal else LOG_SECONDS
        if terminal and pause != QUIET_SECONDS:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show if shown and timeline.comm.rank == 0 else None, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
