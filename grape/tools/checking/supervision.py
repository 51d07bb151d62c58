"""A check runs in a process of its own, since nothing else can stop compiled code that loops, or outlive its crash.

Before each case, that process leaves a note of the case and sets timers that end it. If it dies, the note says where.
"""

import faulthandler
import re
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from grape.engine.computation import Computation, Observer
from grape.engine.observers.timeline import peak_megabytes
from grape.errors import GrapeError
from grape.kernels.kernel import Kernel
from grape.mpi.supervisor import StartedRanks
from grape.plugin import registry
from grape.plugin.faults import own_frames
from grape.tools.checking.findings import CheckFailure
from grape.tools.checking.request import CheckRequest, Verdict

MOST_MEGABYTES = 2000  # more than at the start of a case. An endless search fills a machine before its time is up
IDLE_FACTOR = 6  # code that waits, and so uses no processor, may take this many times as long
_STANDARD_LIBRARY = Path(threading.__file__).parent
_NOTE, _STACK = "note", "stack"


def supervised_check(
    request: CheckRequest, process: StartedRanks | None = None, completed: Callable[[], CheckRequest] | None = None
) -> Verdict:
    """Gives the verdict, or raises CheckFailure. `process` is one rank, if the caller has started one.

    `completed` gives the whole request there, if that cannot be made without loading the plugin.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="grape-check-")))
        _send_unimportable_modules(request, stack)
        process = process or stack.enter_context(StartedRanks(1))
        try:
            return process.call(_check_with_timers, request, completed, folder)
        except GrapeError as error:
            if process.are_running or not (folder / _NOTE).exists():
                raise
            name, note = registry.title(request.algorithm), (folder / _NOTE).read_text()
            raise CheckFailure(f"{name}: {_cause(error, request, folder)}\n{note}".rstrip()) from None


def _send_unimportable_modules(request: CheckRequest, stack: ExitStack) -> None:
    """A class or an oracle travels by name, which does not serve for a module such as a test's."""
    import cloudpickle

    for name in {getattr(code, "__module__", "") for code in (request.algorithm, request.oracle)} & sys.modules.keys():
        is_found = any(finder.find_spec(name.partition(".")[0], None) for finder in sys.meta_path)
        if not is_found and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])


def _cause(death: GrapeError, request: CheckRequest, folder: Path) -> str:
    places = re.findall(r'File "(.*)", line (\d+) in (.*)', (folder / _STACK).read_text())
    if not places:
        return f"it ends its process.\n{str(death).capitalize()}."
    frames = [traceback.FrameSummary(file, int(line), name) for file, line, name in reversed(places)]
    frames = [frame for frame in own_frames(frames) if Path(frame.filename).parent != _STANDARD_LIBRARY]
    return (
        f"it does not end.\nIt reached the limit of {request.timeout:g} s or {MOST_MEGABYTES:,} MB, and was stopped:\n"
        f"{''.join(traceback.format_list(frames))}If it is only slow, raise --timeout."
    )


def _check_with_timers(comm: object, held: object, request: CheckRequest, completed: Any, folder: Path) -> Verdict:
    from grape.tools.checking.check import check_plugin

    with _Timers(request.timeout, folder) as timers:
        timers.start_case("")
        return check_plugin(completed() if completed else request, timers.start_case, [timers])


class _Timers(Observer):
    """The system's timers end the process whatever it is doing. Each superstep, and compiling, start them anew."""

    def __init__(self, seconds: float, folder: Path) -> None:
        self._seconds, self._folder = seconds, folder
        self._megabytes_before = float("inf")
        self._watcher, self._is_over = threading.Thread(target=self._watch, daemon=True), False

    def __enter__(self) -> "_Timers":
        stack = (self._folder / _STACK).open("w")
        for number in (signal.SIGPROF, signal.SIGALRM):
            faulthandler.register(number, stack, chain=True)  # the default action follows, and ends the process
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_over = True
        self._watcher.join()
        self._set(0)

    def start_case(self, reproduction: str) -> None:
        self._set(self._seconds)
        self._megabytes_before = peak_megabytes()
        (self._folder / _NOTE).write_text(reproduction)

    def after_superstep(self, computation: Computation, due: bool) -> None:
        self._set(self._seconds)

    def _set(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, IDLE_FACTOR * seconds)

    def _watch(self) -> None:
        while not self._is_over:
            time.sleep(0.02)
            if Kernel.compiling:
                self._set(self._seconds)
            elif peak_megabytes() > self._megabytes_before + MOST_MEGABYTES:
                signal.raise_signal(signal.SIGALRM)
