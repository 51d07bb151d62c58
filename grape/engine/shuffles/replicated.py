"""The border shuffle over replicas, with XOR coding or without.

Ranks form groups of r + 1 that share their r + 1 bundles, and each evaluates all of them but one.
A rank thus lacks only the messages out of that one, which its r partners all have: the setting of
`codec`. Between groups a message is multicast once, uncoded, to the replicas of its receiver.
"""

import pickle
import zlib
from contextlib import suppress
from itertools import accumulate, repeat
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.shuffles.codec import Round
from grape.engine.shuffles.groups import choose_groups
from grape.engine.shuffles.plain import Question, Rounds, Shuffle, for_all_ranks, neighbors_of, of_neighbors
from grape.errors import GrapeError
from grape.graph.bundle import Bundle
from grape.mpi.communicator import NO_BYTES, Communicator, Multicast, PackedMessages, as_bytes


def check_replicas(replicas: int, ranks: int) -> None:
    if replicas >= ranks:
        raise GrapeError(
            f"{replicas} replicas need at least {replicas + 1} ranks, and there are {ranks}. "
            "Lower --replicas, or start more ranks"
        )


class ReplicatedShuffle(Shuffle):
    """A round takes the messages out of each bundle that this rank evaluates, and gives those into each."""

    def __init__(self, bundle: Bundle, comm: Communicator, replicas: int, xor: bool) -> None:
        super().__init__(bundle, comm)
        self._xor = xor
        links = comm.allgatherv(np.diff(bundle.copies.starts)).reshape(comm.size, comm.size)
        groups = choose_groups(links, replicas + 1)
        self._group = next(group for group in groups if comm.rank in group)
        # The bundle of its group that each rank lacks, the ranks that hold each bundle, and what each rank holds.
        self._lacked = {rank: group[i - 1] for group in groups if len(group) > 1 for i, rank in enumerate(group)}
        self._holders = {
            number: tuple(rank for rank in group if self._lacked.get(rank) != number)
            for group in groups
            for number in group
        }
        self._held = {
            rank: [number for number in group if number != self._lacked.get(rank)] for group in groups for rank in group
        }
        self._other_groups = [number for number in range(comm.size) if number not in self._group]
        self.bundles = [bundle, *self._replicate(bundle)]
        self._neighbors = list(map(neighbors_of, self.bundles))
        self.notes = [f"{replicas} replicas, in groups of ranks {' '.join(map(str, groups))}"]
        if len(groups[-1]) <= replicas:
            self.notes.append(f"the leftover group {groups[-1]} has {max(1, len(groups[-1]) - 1)} replica(s)")

    def carry_out_in_step(self, exchanges: list[Rounds[None]]) -> None:
        """There is one for each bundle, and all have the same rounds."""
        steps: dict[Any, Any] = {
            Shuffle.to_all: self._each_to_all,
            Shuffle.to_neighbors: self._each_to_neighbors,
            Shuffle.look_up: self._look_up_for_each,
        }
        outcomes: list[Any] = [None] * len(exchanges)
        while True:
            rounds = []
            for exchange in exchanges:
                with suppress(StopIteration):
                    rounds.append(exchange.send(outcomes.pop(0)))
            if not rounds:
                return
            outcomes = steps[rounds[0][0]]([argument for _, argument in rounds])

    def _look_up_for_each(self, questions: list[Question]) -> list[Array]:
        indices = [asked for _, asked in questions]
        answers = np.asarray(self.look_up((questions[0][0], np.concatenate(indices))))
        return np.split(answers, np.cumsum(list(map(len, indices)))[:-1], axis=-1)

    def _each_to_neighbors(self, outgoing: list[PackedMessages]) -> list[PackedMessages]:
        incoming = self._each_to_all(list(map(for_all_ranks, outgoing, self._neighbors, repeat(self.comm.size))))
        return list(map(of_neighbors, incoming, self._neighbors))

    def _each_to_all(self, outgoing: list[PackedMessages]) -> list[PackedMessages]:
        me = self.comm.rank
        self.message_bytes += len(outgoing[0].data)
        computed = {bundle.number: packed for bundle, packed in zip(self.bundles, outgoing, strict=True)}
        lengths = self._announce(computed)
        # (sender bundle, receiver bundle) -> message. Between groups, a bundle's own rank does the sending.
        messages = {(a, b): packed.of(b) for a, packed in computed.items() for b in range(self.comm.size)}
        transmissions = []
        for a in range(self.comm.size):
            for b in self._receivers_between_groups(a):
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
        return [PackedMessages.joining([messages[a, b] for a in senders]) for b in computed]

    def _receivers_between_groups(self, sender: int) -> list[int]:
        """The bundles whose message from `sender` comes from another group, and leaves or reaches this rank."""
        if sender == self.comm.rank:
            return self._other_groups
        return [] if sender in self._group else sorted(self._held[self.comm.rank])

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

    def _announce(self, computed: dict[int, PackedMessages]) -> list[dict[int, int]]:
        """Tell each rank the lengths that it needs of this rank's own messages, and the replicas their digest.

        A replica that disagrees raises here, and the other ranks learn of it before any packet is sent.
        """
        me, own = self.comm.rank, computed[self.comm.rank]
        notices = [
            [_digest(own)] if rank in self._holders[me] else [len(own.of(b)) for b in self._held[rank]]
            for rank in range(self.comm.size)
        ]
        heard = self.comm.alltoall(PackedMessages.joining([as_bytes(np.array(notice, np.int64)) for notice in notices]))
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
        return lengths

    def _replicate(self, bundle: Bundle) -> list[Bundle]:
        """Send this rank's bundle to its replicas, and give the bundles of which it is one."""
        me = self.comm.rank
        replicas = set(self._holders[me]) - {me}
        data = np.frombuffer(pickle.dumps(bundle, 5), np.uint8) if replicas else NO_BYTES
        partners = [rank for rank in self._group if rank != me]
        outgoing = PackedMessages.joining([data if rank in replicas else NO_BYTES for rank in partners])
        incoming = self.comm.neighbor_alltoall(partners, outgoing)
        self.comm.barrier()  # a partner that has failed sent nothing
        arrived = map(incoming.of, range(len(partners)))
        return [pickle.loads(message.data) for message in arrived if len(message)]


def _digest(packed: PackedMessages) -> int:
    return zlib.crc32(packed.data.data, zlib.crc32(np.array(packed.starts).data))
