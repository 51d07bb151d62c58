"""The wire format: rising numbers, such as border slots, each with a value.

A message is a row of 64-bit words, with a section for each channel that has something to say:

    the channel's tag, and above it the count    1 word
    the gaps between the numbers                 a run
    the values                                   a run

A run is the least of its words, then `bits` and above it `shift`, then `(word - least) >> shift` in that many bits
for each. Consecutive slots and equal values thus take no bits, and a float that holds a small whole number takes few.
The kernels see only words, so they are compiled once, whatever a variable's type.
"""

import functools

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u64
from grape.mpi.communicator import PackedMessages

_TAG_BITS = 16
_HEADER_WORDS = 5  # of a section and its two runs
_WORTH_PACKING = 52  # bits. Wider words are copied as they are, which is quicker
_NO_WORDS = np.empty(0, np.uint64)
_lean = functools.partial(compiled, allocates=False)  # to return an array from a kernel takes a microsecond or two


def as_words(values: Array) -> Array:
    """A view of contiguous values with a row of unsigned integers for each."""
    size = values.dtype.itemsize * int(np.prod(values.shape[1:]))
    unit = next(unit for unit in (8, 4, 1) if size % unit == 0)
    return values.reshape(-1).view(f"u{unit}").reshape(len(values), size // unit)


class Writer:
    """Builds a message for each of some peers, section by section, and then begins anew."""

    def __init__(self, peers: int) -> None:
        self._words, self._starts = _NO_WORDS, np.zeros(peers + 1, np.int64)  # the starts count bytes
        self._nothing = PackedMessages(_NO_WORDS.view(np.uint8), [0] * (peers + 1))

    def add(self, tag: int, numbers: Array, words: Array, bounds: Array) -> None:
        """Peer p gets the int64 `numbers` from bounds[p] up to bounds[p + 1], and their rows of uint64 `words`."""
        out = np.empty(len(self._words) + 2 * len(numbers) + words.size + _HEADER_WORDS * len(bounds), np.uint64)
        self._words = out[: _append_sections(tag, numbers, words.ravel(), bounds, self._words, self._starts, out)]

    def messages(self) -> PackedMessages:
        words, self._words = self._words, _NO_WORDS
        return PackedMessages(words.view(np.uint8), self._starts.tolist()) if len(words) else self._nothing


class Reader:
    """Takes the sections of some peers' messages, in the order in which they were added."""

    def __init__(self, messages: PackedMessages) -> None:
        data = messages.data if messages.data.flags.writeable else messages.data.copy()  # one type for the kernel
        self._words, self._starts = data.view(np.uint64), np.array(messages.starts)
        self._cursors = self._starts.copy()

    def take(self, tag: int, width: int, origins: Array) -> tuple[Array, Array]:
        """One channel's numbers, each plus its peer's origin, and a row of `width` uint64 words for each."""
        count = _count_sections(tag, self._words, self._starts, self._cursors)
        numbers, words = np.empty(count, np.int64), np.empty((count, width), np.uint64)
        if count:
            _take_sections(tag, origins, self._words, self._starts, self._cursors, numbers, words.ravel())
        return numbers, words


@_lean
def _append_sections(
    tag: int, numbers: Array, words: Array, bounds: Array, earlier: Array, starts: Array, out: Array
) -> int:
    """Write each peer's earlier sections and its new one to `out`, and move `starts` to match. Gives the words used.

    A number goes as its distance from the peer's bound. The end of `out` serves as room for the gaps.
    """
    width, gaps = len(words) // max(len(numbers), 1), out[len(out) - len(numbers) :]
    at = position = 0
    for peer in range(len(bounds) - 1):
        begin, starts[peer] = starts[peer], 8 * at
        for old in range(begin // 8, starts[peer + 1] // 8 if len(earlier) else 0):
            out[u64(at)] = earlier[u64(old)]
            at += 1
        first, previous = position, bounds[peer] - 1
        while position < len(numbers) and numbers[u64(position)] < bounds[peer + 1]:
            gaps[u64(position)] = numbers[u64(position)] - previous
            previous = numbers[u64(position)]
            position += 1
        if position > first:
            out[at] = tag | (position - first) << _TAG_BITS
            at = _write_run(gaps[first:position], out, at + 1)
            at = _write_run(words[first * width : position * width], out, at)
    starts[-1] = 8 * at
    return at


@_lean
def _next_count(tag: int, data: Array, cursor: int, end: int) -> int:
    """The count of a peer's next section if that is the channel's, or else 0. `cursor` and `end` count bytes."""
    header = int(np.int64(data[cursor // 8])) if cursor < end else 0
    return header >> _TAG_BITS if header & (1 << _TAG_BITS) - 1 == tag else 0


@_lean
def _count_sections(tag: int, data: Array, starts: Array, cursors: Array) -> int:
    total = 0
    for peer in range(len(starts) - 1):
        total += _next_count(tag, data, cursors[peer], starts[peer + 1])
    return total


@_lean
def _take_sections(
    tag: int, origins: Array, data: Array, starts: Array, cursors: Array, numbers: Array, words: Array
) -> None:
    """Fill `numbers` and `words`, and move the cursors past the channel's sections."""
    width, gaps, first = len(words) // len(numbers), numbers.view(np.uint64), 0
    for peer in range(len(origins)):
        last = first + _next_count(tag, data, cursors[peer], starts[peer + 1])
        if last > first:
            at = _read_run(data, cursors[peer] // 8 + 1, gaps[first:last])
            cursors[peer] = 8 * _read_run(data, at, words[first * width : last * width])
            number = origins[peer] - 1
            for position in range(first, last):
                number += numbers[u64(position)]
                numbers[u64(position)] = number
        first = last


@_lean
def _write_run(words: Array, out: Array, at: int) -> int:
    """Gives where the run ends."""
    least, greatest, varying = ~u64(0), u64(0), u64(0)
    for i in range(len(words)):
        least, greatest = min(least, words[i]), max(greatest, words[i])
        varying |= words[i] ^ words[0]
    shift = bits = u64(0)
    while varying and not varying >> shift & u64(1):
        shift += u64(1)
    while varying and bits < 64 and (greatest - least) >> shift >> bits:
        bits += u64(1)
    if bits > _WORTH_PACKING:
        bits = u64(64)
    out[at], out[at + 1] = least, bits | shift << u64(8)
    at += 2
    if bits == 64:
        for i in range(len(words)):
            out[u64(at + i)] = words[i]
        return at + len(words)
    pending = filled = u64(0)
    for i in range(len(words) if bits else 0):
        narrow = (words[i] - least) >> shift
        pending |= narrow << filled
        filled += bits
        if filled >= 64:
            out[u64(at)] = pending
            at += 1
            filled -= u64(64)
            pending = narrow >> (bits - filled)
    if filled:
        out[at] = pending
        at += 1
    return at


@_lean
def _read_run(data: Array, at: int, words: Array) -> int:
    """Fill `words`, and give where the run ends."""
    least, bits, shift = data[at], data[at + 1] & u64(0xFF), data[at + 1] >> u64(8)
    at += 2
    if bits == 64:
        for i in range(len(words)):
            words[i] = data[u64(at + i)]
    elif bits == 0:
        for i in range(len(words)):
            words[i] = least
    else:
        mask = (u64(1) << bits) - u64(1)
        last = u64(len(data) - 1)
        for i in range(len(words)):
            position = u64(i) * bits
            word, offset = u64(at) + (position >> u64(6)), position & u64(63)
            low, high = data[word] >> offset, data[min(word + u64(1), last)] << u64(1) << (u64(63) - offset)
            words[i] = least + (((low | high) & mask) << shift)
    return at + (len(words) * int(np.int64(bits)) + 63) // 64
