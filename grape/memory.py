"""Giving freed memory back to the system."""

import ctypes


def release_free_memory() -> None:
    """glibc keeps the arrays that loading has freed, a fifth of a rank's peak, and Arrow's would come on top."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # other C libraries have none
    if trim:
        trim(0)
