"""The border shuffle over replicas, with XOR coding or without.

Ranks form groups of r + 1 that share their r + 1 bundles, and each evaluates all of them but one.
A rank thus lacks only the messages out of that one, which its r partners all have: the setting of
`codec`. Between groups a message is multicast once, uncoded, to the replicas of its receiver.
"""

import pickle
import zlib
from itertools import accumulate

import numpy as np

from grape.errors import GrapeError
from grape.fragments.bundle import Bundle
from grape.shuffles.codec import Round
from grape.shuffles.groups import choose_groups
from grape.shuffles.plain import Shuffle
from grape.transport.communicator import Communicator, Multicast, PackedMessages

_NOTHING = np.empty(0, np.uint8)


def check_replicas(replicas: int, ranks: int) -> None:
    if replicas >= ranks:
        raise GrapeError(
            f"{replicas} replicas need at least {replicas + 1} ranks, and there are {ranks}. "
            "Lower --replicas, or start more ranks"
        )


class ReplicatedShuffle(Shuffle):
    def __init__(self, bundle: Bundle, comm: Communicator, replicas: int, xor: bool) -> None:
        super().__init__(bundle, comm)
        self._xor = xor
        links = comm.allgatherv(np.diff(bundle.copies.starts)).reshape(comm.size, comm.size)
        groups = choose_groups(links, replicas + 1)
        self._group = next(group for group in groups if comm.rank in group)
        self._lacked = {rank: group[i - 1] for group in groups if len(group) > 1 for i, rank in enumerate(group)}
        self._holders = {
            number: tuple(rank for rank in group if self._lacked.get(rank) != number)
            for group in groups
            for number in group
        }
        self._held = {
            rank: [number for number in group if number != self._lacked.get(rank)] for group in groups for rank in group
        }
        self._strangers = [number for number in range(comm.size) if number not in self._group]
        self.bundles += self._replicate(bundle)
        self.notes.append(f"{replicas} replicas, in groups of ranks {' '.join(map(str, groups))}")
        if len(groups[-1]) <= replicas:
            self.notes.append(f"the leftover group {groups[-1]} has {max(1, len(groups[-1]) - 1)} replica(s)")

    def __call__(self, outgoing: list[PackedMessages], flags: int) -> tuple[list[PackedMessages], int]:
        me = self.comm.rank
        computed = {bundle.number: parcels for bundle, parcels in zip(self.bundles, outgoing, strict=True)}
        lengths, flags = self._announce(computed, flags)
        # (sender bundle, receiver bundle) -> message. Between groups, a bundle's own rank does the sending.
        messages = {(a, b): parcels.of(b) for a, parcels in computed.items() for b in range(self.comm.size)}
        transmissions = []
        for a in range(self.comm.size):
            for b in self._strangers if a == me else sorted(computed) if a in self._strangers else ():
                message = messages.get((a, b))
                if message is None:
                    message = messages[a, b] = np.empty(lengths[a][b], np.uint8)
                if len(message):
                    transmissions.append(Multicast(a, self._holders[b], message))
        coding = self._round(computed, lengths)
        # Any order that all ranks share will do: between groups first, then within them.
        self.comm.multicast(transmissions + (coding.transmissions if coding else []))
        if coding:
            lacked, held = self._lacked[me], self._held[me]
            decoded = PackedMessages(coding.message(), [0, *accumulate(lengths[lacked][b] for b in held)])
            messages.update({(lacked, b): decoded.of(i) for i, b in enumerate(held)})
        senders = range(self.comm.size)
        return [PackedMessages.joining([messages[a, b] for a in senders]) for b in computed], flags

    def _round(self, computed: dict[int, PackedMessages], lengths: list[dict[int, int]]) -> Round | None:
        if len(self._group) == 1:
            return None
        wanted = {rank: (self._lacked[rank], self._held[rank]) for rank in self._group}
        known = {
            rank: np.concatenate([computed[a].of(b) for b in held])
            for rank, (a, held) in wanted.items()
            if rank != self.comm.rank
        }
        sizes = {rank: sum(lengths[a][b] for b in held) for rank, (a, held) in wanted.items()}
        return Round(self.comm.rank, sizes, known, self._xor)

    def _announce(self, computed: dict[int, PackedMessages], flags: int) -> tuple[list[dict[int, int]], int]:
        """Tell each rank the lengths that it needs of this rank's own messages, and the replicas their digest.

        A replica that disagrees raises here, and the other ranks learn of it before any packet is sent.
        """
        me, own = self.comm.rank, computed[self.comm.rank]
        notices = [
            [_digest(own)] if rank in self._holders[me] else [len(own.of(b)) for b in self._held[rank]]
            for rank in range(self.comm.size)
        ]
        parcels = PackedMessages.joining([np.array(notice, np.int64).view(np.uint8) for notice in notices])
        heard, flags = self.comm.exchange(parcels, flags)
        lengths = []
        for a in range(self.comm.size):
            notice = heard.of(a).view(np.int64).tolist()
            if a not in computed:
                lengths.append(dict(zip(self._held[me], notice, strict=True)))
            elif a == me or notice == [_digest(computed[a])]:
                lengths.append({b: len(computed[a].of(b)) for b in self._group})
            else:
                raise GrapeError(
                    f"the replicas on ranks {a} and {me} disagree: they computed different messages from the "
                    "same fragment. The plugin must be deterministic: take random numbers from g.seed, keep "
                    "no state outside self, and do not iterate over sets of strings. Or use --shuffle plain"
                )
        return lengths, flags

    def _replicate(self, bundle: Bundle) -> list[Bundle]:
        others = [rank for rank in self._holders[bundle.number] if rank != self.comm.rank]
        data = np.frombuffer(pickle.dumps(bundle, 5), np.uint8) if others else _NOTHING
        counts = [len(data) * (rank in others) for rank in range(self.comm.size)]
        incoming, _ = self.comm.transfer(data, [0] * self.comm.size, counts, 0)
        return [pickle.loads(incoming.of(rank).data) for rank in range(self.comm.size) if len(incoming.of(rank))]


def _digest(parcels: PackedMessages) -> int:
    return zlib.crc32(parcels.data.data, zlib.crc32(np.array(parcels.starts).data))
