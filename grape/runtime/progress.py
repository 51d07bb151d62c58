"""A line on stderr that says what a long run is doing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from grape.runtime.fixpoint import Observer
from grape.runtime.timeline import Timeline
from grape.runtime.worker import PULSE, Worker

QUIET_SECONDS = 3.0  # a run that is shorter says nothing
LOG_SECONDS = 10.0  # between plain lines, where stderr is no terminal
PULSE_SECONDS = 1.0


@contextmanager
def showing_progress(timeline: Timeline, shown: bool = True) -> Iterator[None]:
    began, done = time.perf_counter(), threading.Event()
    terminal = sys.stderr.isatty()

    def show() -> None:
        pause = QUIET_SECONDS
        while not done.wait(pause):
            line = f"grape: {time.perf_counter() - began:.0f} s, {timeline.status}"
            print(f"\r\x1b[K{line}" if terminal else line, end="" if terminal else "\n", file=sys.stderr, flush=True)
            pause = PULSE_SECONDS if terminal else LOG_SECONDS
        if terminal and pause != QUIET_SECONDS:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show if shown and timeline.comm.rank == 0 else None, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class Pulse(Observer):
    """Now and then, counts the active vertices of all ranks for the progress line."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._due = timeline, time.perf_counter() + PULSE_SECONDS

    def request(self) -> int:
        return PULSE if time.perf_counter() > self._due else 0

    def after_superstep(self, workers: list[Worker], flags: int) -> None:
        if flags & PULSE:
            active = self._timeline.comm.sum(len(workers[0].changed))
            self._timeline.status = f"evaluate, superstep {workers[0].query.superstep:,}, {active:,} active vertices"
            self._due = time.perf_counter() + PULSE_SECONDS
