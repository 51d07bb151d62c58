"""Compressing messages to other hosts, for as long as that takes less time than the link would."""

import time

import numpy as np

from grape.arrays import Array

LEAST_BYTES = 1 << 12  # a shorter message costs the link's latency, whatever its length
TIMED_BYTES = 1 << 17  # a shorter transfer fits in the sockets' buffers, so its time says nothing of the link
_LONGEST_PAUSE = 64  # messages
_LENGTH_BYTES = 8


class Compressor:
    """Learns the link's speed from transfers that take place anyway, and compresses nothing until it has."""

    def __init__(self) -> None:
        self._link_bytes, self._link_seconds = 0, 0.0
        self._pause = self._left_to_skip = 0

    def note_transfer(self, size: int, seconds: float) -> None:
        if size >= TIMED_BYTES:
            self._link_bytes += size
            self._link_seconds += seconds

    def compressed(self, message: Array) -> Array | None:
        """The message's length and then its Zstandard frame, or None if it is to go as it is."""
        if len(message) < LEAST_BYTES or not self._link_bytes:
            return None
        if self._left_to_skip:
            self._left_to_skip -= 1
            return None
        import pyarrow as pa

        began = time.perf_counter()
        frame = np.frombuffer(pa.compress(message, "zstd"), np.uint8)
        spent = time.perf_counter() - began
        saved_bytes = len(message) - len(frame) - _LENGTH_BYTES
        saved_seconds = saved_bytes * self._link_seconds / self._link_bytes
        # After each attempt that did not pay, twice as many messages go untried.
        self._pause = 0 if saved_seconds > spent else min(2 * self._pause + 1, _LONGEST_PAUSE)
        self._left_to_skip = self._pause
        if saved_bytes <= 0:
            return None
        return np.concatenate((np.array([len(message)], np.int64).view(np.uint8), frame))


def decompressed(data: Array) -> Array:
    import pyarrow as pa

    length = int(data[:_LENGTH_BYTES].view(np.int64)[0])
    return np.frombuffer(pa.decompress(data[_LENGTH_BYTES:], length, "zstd"), np.uint8)
