"""Turning an exception in a plugin's code into an error that shows the plugin's own lines."""

import bdb
import json
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grape.errors import GrapeError, PluginError
from grape.kernels.definition import failed_at
from grape.kernels.kernel import Kernel

_ENGINE = str(Path(__file__).parent.parent) + "/"
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def plugin_fault(error: BaseException, doing: str) -> BaseException:
    """A plugin that refuses its input on purpose, with a GrapeError, is passed on as it is."""
    if isinstance(error, GrapeError | KeyboardInterrupt | bdb.BdbQuit):
        return error
    if isinstance(error, MemoryError):
        return GrapeError(f"the plugin ran out of memory while {doing}. Lower its parameters, or use more hosts")
    frames = own_frames(traceback.extract_tb(error.__traceback__)) + _unnamed_kernel(error)
    cause = _COLOURS.sub("", "".join(traceback.format_exception_only(error))).rstrip()
    if type(error).__module__.startswith("numba"):
        helper = re.search(r"Untyped global name '(\w+)':.*<class 'function'>", cause)
        hint = f"Put @grape.kernel on {helper[1]} too" if helper else "--debug runs it as plain Python"
        cause = f"A kernel could not be compiled. {hint}.\n{_shortened(cause)}"
    fault = PluginError(f"the plugin failed while {doing}:\n{''.join(traceback.format_list(frames))}{cause}")
    fault.__cause__ = error
    return fault


def own_frames(frames: list[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    """Without those of the engine and of the compiler."""
    return [
        frame
        for frame in frames
        if not frame.filename.startswith((_ENGINE, "<frozen"))
        and not re.search(r"/(numba|llvmlite)/|contextlib", frame.filename)
    ]


@contextmanager
def blamed_on_plugin(doing: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise plugin_fault(error, doing)  # noqa: B904 (the fault has its cause)


def _unnamed_kernel(error: BaseException) -> list[traceback.FrameSummary]:
    """An error in code that a kernel calls, such as `heappop`, has no frame of the kernel, which notes its line apart.

    One with boundscheck=False does not, and its first line stands for it.
    """
    place, failed_at.value = failed_at.value, None
    frames = list(traceback.walk_tb(error.__traceback__))
    calls = [at for at, (frame, _) in enumerate(frames) if frame.f_code is Kernel.__call__.__code__]
    if not calls or own_frames(traceback.extract_tb(error.__traceback__)[calls[-1] :]):
        return []
    code = frames[calls[-1]][0].f_locals["self"].function.__code__
    if place is None:
        return own_frames([traceback.FrameSummary(code.co_filename, code.co_firstlineno, code.co_name, line="")])
    return own_frames([traceback.FrameSummary(*json.loads(place))])


def _shortened(report: str) -> str:
    """Numba lists every overload that it tried. The cause comes before them, and the user's line after."""
    report = re.sub(
        r"\nThere are \d+ candidate implementations:.*(?=\nDuring: (resolving|typing))", "", report, flags=re.S
    )
    return re.sub(r"\n+During: Pass .*|Failed in nopython mode pipeline.*\n", "", report)
