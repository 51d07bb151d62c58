"""A whole Split-CDC schedule: the paper's placement, and which servers code which values together.

File n is on the n-th set of r servers, in turn, and function q is reduced by server q mod K. In each
group of r + 1 servers, a member needs the values of the files that just the others have. These are
delivered in rounds of one value each, and each round has a split size. With budget enough that is
r throughout, which is CDC.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

from grape.engine.shuffles.tradeoff import Cluster, mode_of, subgroups
from grape.errors import GrapeError

MAX_GROUPS = 100_000
MAX_COMPUTATIONS = 20_000_000


class Value(NamedTuple):
    file: int
    function: int


Exchange = dict[int, list[Value]]  # servers that code together, and what each lacks; the others compute it


class Schedule:
    def __init__(self, cluster: Cluster, budget: int | None = None) -> None:
        check_size(cluster, budget)
        self.cluster = cluster
        self._sets = list(islice(combinations(range(cluster.servers), cluster.replicas), cluster.files))
        self._number = {servers: number for number, servers in enumerate(self._sets)}
        self._step = math.comb(cluster.servers, cluster.replicas)
        self._splits = self._choose_splits(math.inf if budget is None else budget)

    def holders(self, file: int) -> tuple[int, ...]:
        return self._sets[file % self._step]

    def local_values(self, server: int) -> Iterator[Value]:
        """What a server computes for its own functions."""
        for holders in self._sets:
            if server in holders:
                yield from self._values(holders, server)

    def exchanges(self) -> Iterator[Exchange]:
        """In an order that all servers share."""
        left = {needy: Counter(splits) for needy, splits in self._splits.items()}
        for lacks in self._groups():
            members = list(lacks)
            found: dict[tuple[int, ...], Exchange] = defaultdict(lambda: defaultdict(list))
            for number in range(len(lacks[members[0]])):
                needy = [member for member in members if number < len(lacks[member])]
                split = max(+left[len(needy)])
                left[len(needy)][split] -= 1
                for subgroup in subgroups(members, split):
                    served = [member for member in subgroup if member in needy]
                    if len(served) == 1:  # it has no partner, so any other member sends its value as it is
                        subgroup = [served[0], members[members.index(served[0]) - 1]]
                    for member in served:
                        found[tuple(subgroup)][member].append(lacks[member][number])
            for subgroup, exchange in found.items():
                yield {member: exchange[member] for member in subgroup}

    def _values(self, holders: tuple[int, ...], server: int) -> list[Value]:
        files = range(self._number.get(holders, self.cluster.files), self.cluster.files, self._step)
        return [Value(n, q) for n in files for q in range(server, self.cluster.functions, self.cluster.servers)]

    def _groups(self) -> Iterator[dict[int, list[Value]]]:
        """What each member of each group lacks, those that lack most first."""
        for group in combinations(range(self.cluster.servers), self.cluster.replicas + 1):
            lacks = [(member, self._values(group[:at] + group[at + 1 :], member)) for at, member in enumerate(group)]
            yield dict(sorted(lacks, key=lambda pair: -len(pair[1])))

    def _choose_splits(self, budget: float) -> dict[int, dict[int, int]]:
        """For the rounds that serve so many members, how many get each split size.

        All start at size 1, which takes NQ computations. The budget then buys the steps along the hull
        that save most for what they cost. If every round is full, that is the optimum rounded down.
        """
        rounds = Counter[int]()
        for lacks in self._groups():
            sizes = [*map(len, lacks.values()), 0]
            rounds.update({needy: sizes[needy - 1] - sizes[needy] for needy in range(1, len(sizes))})
        splits = {needy: {1: count} for needy, count in rounds.items()}
        spare, members = budget - self.cluster.values, self.cluster.replicas + 1
        cost = functools.cache(lambda split, needy: mode_of(split, needy, members))
        for split in [mode.split for mode in self.cluster.modes()]:
            for needy in sorted(splits, reverse=True):
                for old, count in list(splits[needy].items()):
                    extra = cost(split, needy).computations - cost(old, needy).computations
                    if cost(split, needy).packets < cost(old, needy).packets:
                        moved = count if extra * count <= spare else int(spare // extra)
                        splits[needy][old] -= moved
                        splits[needy][split] = splits[needy].get(split, 0) + moved
                        spare -= moved * extra
        return splits


def check_size(cluster: Cluster, budget: int | None) -> None:
    if budget is not None:
        cluster.check_budget(budget)
    groups = math.comb(cluster.servers, cluster.replicas + 1)
    if groups > MAX_GROUPS:
        raise GrapeError(
            f"{cluster.servers} servers with {cluster.replicas} replicas make {groups:,} coding groups, "
            f"more than the limit of {MAX_GROUPS:,}. Use fewer of either"
        )
    computations = min(cluster.cdc_computations(), budget or math.inf)
    if computations > MAX_COMPUTATIONS:
        raise GrapeError(
            f"the schedule has {computations:,} computations, more than the limit of {MAX_COMPUTATIONS:,}. "
            "Use fewer files or functions"
        )
