"""The memory that this process holds, and giving what it has freed back to the system."""

import ctypes
import mmap
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
# Less than either stays: to ask the system for it again takes the next run half as long as a breadth-first search.
WORTH_RELEASING = 32 << 20  # bytes
WORTH_RELEASING_SHARE = 0.25  # of what the process held before


def resident_bytes() -> int:
    """0 where the system is not Linux."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def release_free_memory() -> None:
    """glibc keeps the arrays that loading has freed, a fifth of a rank's peak, and Arrow's would come on top."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # other C libraries have none
    if trim:
        trim(0)


def releasing_memory(task: Callable[..., T], *arguments: Any) -> T:
    """Carry out a task, and give back what it has taken and freed again."""
    before = resident_bytes()
    value = task(*arguments)
    if resident_bytes() - before > max(WORTH_RELEASING, WORTH_RELEASING_SHARE * before):
        release_free_memory()
    return value
