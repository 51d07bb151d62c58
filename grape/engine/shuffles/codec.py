"""The XOR code of "Communication vs Distributed Computation: an alternative trade-off curve".

In a group of r + 1 members, each lacks one message that the r others all have. That message is cut
into r pieces, one for each of them to send. A member multicasts the XOR of the r pieces that it
owes, and a receiver cancels the r - 1 that it knows.

Nothing is padded: a packet is as long as its longest piece, whose tail thus travels uncoded.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from grape.arrays import Array
from grape.mpi.communicator import Multicast


class Round:
    """One member's part in one group's exchange.

    `lengths` has the length of the message that each member lacks, and `known` the messages themselves
    that the other members lack. Without `xor` the same pieces are sent one by one, as a baseline.
    """

    def __init__(self, me: int, lengths: Mapping[int, int], known: Mapping[int, Array], xor: bool = True) -> None:
        self._me, self._lengths, self._known = me, lengths, known
        self._members = sorted(lengths)
        self.transmissions = list(self._coded() if xor else self._uncoded())

    def message(self) -> Array:
        """What this member lacked, once the transmissions have been made."""
        message = np.empty(self._lengths[self._me], np.uint8)
        for sender, receivers, packet in self.transmissions:
            if self._me in receivers:
                piece = message[self._span(self._me, sender)]
                piece[:] = packet[: len(piece)]
                for other in receivers:
                    if other != self._me:
                        _xor_into(piece, self._piece(other, sender))
        return message

    def _coded(self) -> Iterator[Multicast]:
        for sender in self._members:
            sizes = {member: self._size(member, sender) for member in self._members if member != sender}
            receivers = tuple(member for member, size in sizes.items() if size)
            if self._me in receivers:
                yield Multicast(sender, receivers, np.empty(max(sizes.values()), np.uint8))
            elif sender == self._me and receivers:
                longest, *others = sorted((self._piece(member, sender) for member in receivers), key=len)[::-1]
                packet = longest.copy()
                for piece in others:
                    _xor_into(packet, piece)
                yield Multicast(sender, receivers, packet)

    def _uncoded(self) -> Iterator[Multicast]:
        for sender in self._members:
            for member in self._members:
                if member != sender and self._me in (member, sender) and (size := self._size(member, sender)):
                    data = self._piece(member, sender) if sender == self._me else np.empty(size, np.uint8)
                    yield Multicast(sender, (member,), data)

    def _span(self, member: int, sender: int) -> slice:
        """The piece of `member`'s message that `sender` owes."""
        number, pieces = self._members.index(sender) - (sender > member), len(self._members) - 1
        length = self._lengths[member]
        return slice(length * number // pieces, length * (number + 1) // pieces)

    def _size(self, member: int, sender: int) -> int:
        span = self._span(member, sender)
        return int(span.stop - span.start)

    def _piece(self, member: int, sender: int) -> Array:
        return self._known[member][self._span(member, sender)]


def _xor_into(data: Array, other: Array) -> None:
    shared = min(len(data), len(other))
    np.bitwise_xor(data[:shared], other[:shared], out=data[:shared])
