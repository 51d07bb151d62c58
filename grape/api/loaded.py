"""A graph that is loaded and partitioned once, for many runs."""

from typing import Any, Self

from grape.api.ranks import Ranks
from grape.errors import GrapeError
from grape.fragments.graph import Facts


class LoadedGraph:
    """What `grape.load` gives. Its ranks end when it is closed or collected, or when Python exits."""

    def __init__(self, ranks: Ranks, facts: Facts, fragments: int, nodes: list[Any] | None) -> None:
        self.facts, self.fragments = facts, fragments
        self._open: Ranks | None = ranks
        self._nodes = nodes

    def close(self) -> None:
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
