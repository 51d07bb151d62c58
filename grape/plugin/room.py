"""Refusing arrays that a parameter has made too large. Linux would grant them, and kill the rank as it fills them."""

from grape.errors import GrapeError
from grape.limits import memory_limit
from grape.memory import resident_bytes

_ALWAYS_FITS = 64 << 20  # bytes. Asking for the limit takes longer than a small run


def require_memory(size: int, what: str, advice: str) -> None:
    """Refuse the run unless this rank has room for so many more bytes. Call it before a parameter sizes an array.

    >>> grape.require_memory(10**18, "the table", "Lower --rows")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    grape.errors.GrapeError: the table would take 1,000,000,000.0 GB, and this rank has room for ... Lower --rows, ...
    """
    if size > _ALWAYS_FITS and size > (room := max(memory_limit() - resident_bytes(), 0)):
        raise GrapeError(
            f"{what} would take {size / 1e9:,.1f} GB, and this rank has room for {room / 1e9:,.1f} GB. "
            f"{advice}, or use more hosts"
        )
