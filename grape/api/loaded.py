"""A graph that is loaded and partitioned once, for many runs."""

from typing import Any, Self

from grape.api.ranks import Ranks
from grape.errors import GrapeError
from grape.fragments.facts import Facts


class LoadedGraph:
    """What `grape.load` gives. Its ranks end when it is closed or collected, or when Python exits.

    Attributes:
        facts: What is known of the whole graph, such as `vertices`, `edges` and `directed`.
        fragments: Into how many fragments it is cut.

    >>> with grape.load("karate", fragments=2) as club:
    ...     club.facts.vertices, club.fragments
    (34, 2)
    """

    def __init__(self, ranks: Ranks, facts: Facts, fragments: int, nodes: list[Any] | None) -> None:
        self.facts, self.fragments = facts, fragments
        self._open: Ranks | None = ranks
        self._nodes = nodes

    def close(self) -> None:
        """Free the fragments, and end the ranks that were started for them.

        >>> club = grape.load("karate")
        >>> club.close()
        >>> club
        <LoadedGraph karate: 34 vertices, 78 edges, 1 fragment(s), closed>
        """
        if self._open:
            self._open.close()
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        size = f"{self.facts.vertices:,} vertices, {self.facts.edges:,} edges, {self.fragments} fragment(s)"
        return f"<LoadedGraph {self.facts.name}: {size}{'' if self._open else ', closed'}>"

    @property
    def _ranks(self) -> Ranks:
        if self._open is None:
            raise GrapeError("this graph was closed. Load it again")
        return self._open
