"""Load against computation, from "Communication vs Distributed Computation: an alternative trade-off curve".

K servers compute Q functions of N files, each stored on r servers. A computation is one intermediate
value, of one file for one function, and the load is the values' worth of bytes sent, over NQ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from grape.errors import GrapeError
from grape.options import check_count

MAX_SERVERS = 1000


class Mode(NamedTuple):
    """One way to serve a group: its split size, and what it costs."""

    split: int
    computations: Fraction
    packets: Fraction


@dataclass(frozen=True)
class Cluster:
    servers: int
    replicas: int
    files: int
    functions: int

    def __post_init__(self) -> None:
        check_count("servers", self.servers, 1, MAX_SERVERS)
        check_count("replicas", self.replicas, 1, self.servers)
        check_count("files", self.files, 1, 10**15)
        check_count("functions", self.functions, 1, 10**15)

    @property
    def values(self) -> int:
        return self.files * self.functions

    @property
    def shuffled(self) -> Fraction:
        """The share of the values that their reducer cannot compute itself."""
        return 1 - Fraction(self.replicas, self.servers)

    @property
    def divides_evenly(self) -> bool:
        return not (self.files % math.comb(self.servers, self.replicas) or self.functions % self.servers)

    def cdc_computations(self, replicas: int | None = None) -> int:
        r = replicas or self.replicas
        return math.ceil(Fraction(r * self.values * (self.servers - r + 1), self.servers))

    def check_budget(self, budget: int) -> None:
        if budget < self.values:
            raise GrapeError(
                f"a budget of {budget:,} is too small: each of {self.functions:,} functions needs a value from each "
                f"of {self.files:,} files, so the least is {self.values:,}"
            )

    def cdc_fit(self, budget: int) -> float:
        """Plain CDC with as many of the replicas as the budget pays for."""
        r = max(r for r in range(1, self.replicas + 1) if self.cdc_computations(r) <= budget)
        return (1 - r / self.servers) / r

    def split_cdc(self, budget: int) -> float:
        members = self.replicas + 1
        return self._load([Mode(m.split, m.computations / members, m.packets / members) for m in self.modes()], budget)

    def lower_bound(self, budget: int) -> float:
        """A packet that serves l servers takes l computations for each, and at best every packet is like that."""
        return self._load([Mode(n, Fraction(n), Fraction(1, n)) for n in range(1, self.replicas + 1)], budget)

    def modes(self) -> list[Mode]:
        """The split sizes worth using, from the cheapest: the lower convex hull of their costs."""
        hull: list[Mode] = []
        every = (mode_of(split, self.replicas + 1, self.replicas + 1) for split in range(1, self.replicas + 1))
        for mode in sorted(every, key=lambda mode: mode[1:]):
            if hull and mode.packets >= hull[-1].packets:
                continue
            while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], mode):
                hull.pop()
            hull.append(mode)
        return hull

    def _load(self, hull: list[Mode], budget: int) -> float:
        """The paper's linear programs have two constraints, so their optimum mixes two neighbours on the hull."""
        if not self.shuffled:
            return 0.0
        each = (Fraction(budget, self.values) - 1 + self.shuffled) / self.shuffled
        for cheap, dear in zip(hull, hull[1:], strict=False):
            if each <= dear.computations:
                return float(self.shuffled * (cheap.packets + _slope(cheap, dear) * (each - cheap.computations)))
        return float(self.shuffled * hull[-1].packets)


def subgroups(members: Sequence[int], split: int) -> list[Sequence[int]]:
    return [members[begin : begin + split + 1] for begin in range(0, len(members), split + 1)]


def mode_of(split: int, needy: int, members: int) -> Mode:
    """The cost of bringing one value each to the first `needy` members of a group, in subgroups of split + 1."""
    computations = packets = Fraction(0)
    for subgroup in subgroups(range(members), split):
        served = sum(member < needy for member in subgroup)
        computations += served * (len(subgroup) - 1) if served > 1 else served
        packets += Fraction(len(subgroup), len(subgroup) - 1) if served > 1 else served
    return Mode(split, computations, packets)


def _slope(a: Mode, b: Mode) -> Fraction:
    return (b.packets - a.packets) / (b.computations - a.computations)
