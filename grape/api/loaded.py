"""A graph that is loaded and partitioned once, for many runs."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from grape.api.ranks import Ranks
from grape.errors import GrapeError
from grape.fragments.facts import Facts

if TYPE_CHECKING:
    from grape.api.standing import StandingQuery
    from grape.api.watching import Watchers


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
        self._watching: Watchers | None = None

    def watch(self, algorithm: Any, *, params: Mapping[str, Any] | None = None, **options: Any) -> "StandingQuery":
        """Run an algorithm, and keep its answer current through every later `update`.

        Args:
            algorithm: As for `grape.run`.
            params: As for `grape.run`.
            **options: The plugin's parameters, and `seed`, `max_supersteps`, `listing`, `gather` and `progress`.

        >>> with grape.load("karate") as club:
        ...     triangles = club.watch("triangles")
        ...     club.update(remove=[(0, 1)])
        >>> triangles.result.value
        38
        """
        return self._watchers().watch(algorithm, params or {}, options)

    def update(self, add: Any = None, remove: Any = None) -> None:
        """Remove edges and then add others, as one batch, and bring every watched answer up to date.

        Args:
            add: `(source, target)` or `(source, target, weight)` for each edge, or a table. A new id makes a vertex.
                An edge that is there already takes the weight, if one is given.
            remove: Edges in the same form. Their vertices stay.

        Raises:
            GrapeError: If a row is bad, as when it removes an edge that is not there. Nothing has changed then.

        Warns:
            GrapeWarning: Once, when the changes have made it time to partition again.

        >>> with grape.load(nx.path_graph(3)) as graph:
        ...     graph.update(add=[(2, 7, 0.5)], remove=[(0, 1)])
        ...     grape.run("sssp", graph, source=1).to_dict()
        {0: inf, 1: 0.0, 2: 1.0, 7: 1.5}
        """
        self.facts, failures = self._watchers().update(add, remove)
        if failures:
            raise type(failures[0])(f"the batch was applied, but a watched query failed on it: {failures[0]}")

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the graph as it is now as a store, which `load` and `run` take in place of a file.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder, grape.load(nx.path_graph(3)) as graph:
        ...     graph.update(add=[(2, 0)])
        ...     graph.save(folder)
        ...     grape.run("triangles", folder).value
        1
        """
        from grape.api import updating

        self._ranks.call(updating.save, "graph", folder)

    def close(self) -> None:
        """Free the fragments, and end the ranks that were started for them.

        >>> club = grape.load("karate")
        >>> club.close()
        >>> club
        <LoadedGraph karate: 34 vertices, 78 edges, 1 fragment(s), closed>
        """
        if self._open:
            self._open.close()
        if self._watching:
            self._watching.forget_queries()
        self._open = self._watching = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        size = f"{self.facts.vertices:,} vertices, {self.facts.edges:,} edges, {self.fragments} fragment(s)"
        return f"<LoadedGraph {self.facts.name}: {size}{'' if self._open else ', closed'}>"

    def _watchers(self) -> "Watchers":
        from grape.api.watching import Watchers

        self._watching = self._watching or Watchers(self._ranks, "graph", self._nodes)
        return self._watching

    @property
    def _ranks(self) -> Ranks:
        if self._open is None:
            raise GrapeError("this graph was closed. Load it again")
        return self._open
