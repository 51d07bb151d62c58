"""A graph that is loaded and partitioned once, for many runs."""

import itertools
import os
import weakref
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from grape.errors import GrapeError
from grape.frontends.python import tasks
from grape.frontends.python.ranks import Ranks, forget
from grape.frontends.python.shipping import listed_vertices
from grape.graph.facts import Facts
from grape.jobs.subgraph import Selection
from grape.loading.building.selection import Condition
from grape.request import GraphRequest

if TYPE_CHECKING:
    from grape.frontends.python.standing import StandingQuery
    from grape.frontends.python.updater import GraphUpdater


class SharedRanks:
    """The ranks that hold a loaded graph and its subgraphs. They end with the last of those."""

    def __init__(self, ranks: Ranks) -> None:
        self.ranks = ranks
        self._numbers = itertools.count()
        self._keys: set[str] = set()  # of the graphs that the ranks may hold
        self._in_use: weakref.WeakSet[tasks.HeldGraph] = weakref.WeakSet()

    def new_graph(self) -> tasks.HeldGraph:
        """A key for one more graph. Those that were collected are freed first: a finalizer could interrupt a call."""
        self._free_unused()
        held = tasks.HeldGraph(f"graph {next(self._numbers)}")
        self._keys.add(held.key)
        self._in_use.add(held)
        return held

    def release(self, held: tasks.HeldGraph) -> None:
        self._in_use.discard(held)
        if self._in_use:
            self._free_unused()
        else:
            self.ranks.close()

    def _free_unused(self) -> None:
        in_use = {held.key for held in self._in_use}
        forget(self.ranks, sorted(self._keys - in_use))
        self._keys = in_use


class LoadedGraph:
    """What `grape.load` gives. Its ranks end when it and its subgraphs are closed or collected, or when Python exits.

    Attributes:
        facts: What is known of the whole graph, such as `vertices`, `edges` and `directed`.
        fragments: Into how many fragments it is cut.

    >>> with grape.load("karate", fragments=2) as club:
    ...     club.facts.vertices, club.fragments
    (34, 2)
    """

    def __init__(
        self, shared: SharedRanks, held: tasks.HeldGraph, facts: Facts, fragments: int, nodes: list[Any] | None
    ) -> None:
        self.facts, self.fragments = facts, fragments
        self._open: SharedRanks | None = shared
        self._held, self._nodes = held, nodes
        self._made_updater: GraphUpdater | None = None

    def subgraph(
        self,
        vertices: Condition | Iterable[Any] | None = None,
        edges: Condition | None = None,
        *,
        largest: str | None = None,
        **options: Any,
    ) -> "LoadedGraph":
        """A loaded graph of some of this one's vertices and edges, with their columns, on the same ranks.

        A condition is a function that takes the columns of a batch of rows by name, as NumPy arrays, and gives a
        boolean for each row. It runs on the ranks.

        Args:
            vertices: Their ids, or a condition on `vertex` and the vertex columns.
            edges: A condition on `source`, `target`, `weight` and the edge columns. An edge also needs both its ends.
            largest: A vertex column. Of the chosen vertices, only those with its most frequent value stay.
            **options: `directed=False`, `unweighted=True`, `repeats` to merge parallel edges, and the flags for
                partitioning. Without those, each vertex stays in its fragment.

        Raises:
            GrapeError: If an id or a column is unknown, a condition fails, or no vertex is left.

        >>> with grape.load("lesmis") as novel:
        ...     close = novel.subgraph(edges=lambda edge: edge["weight"] >= 10)
        ...     _ = grape.run("wcc", close, as_column="circle")
        ...     close.subgraph(largest="circle")
        <LoadedGraph a subgraph of lesmis: 7 vertices, 7 edges, 1 fragment(s)>
        """
        if edges is not None and not callable(edges):
            raise GrapeError("""edges= takes a function of the columns, such as lambda edge: edge["weight"] > 1""")
        listed = vertices if vertices is None or callable(vertices) else listed_vertices(vertices, self._nodes)
        request = GraphRequest.of(self._held, **options)
        shared, selection = self._shared, Selection(listed, edges, largest)
        held = shared.new_graph()
        try:
            made = shared.ranks.call(tasks.subgraph, request, selection, held.key, self._nodes is not None)
        except BaseException:
            shared.release(held)
            raise
        facts, fragments, numbers = made
        nodes = None if self._nodes is None or numbers is None else [self._nodes[number] for number in numbers]
        return LoadedGraph(shared, held, facts, fragments, nodes)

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
        return self._updater().watch(algorithm, params or {}, options)

    def update(self, add: Any = None, remove: Any = None, set: Any = None) -> None:
        """Remove edges, set weights and then add edges, as one batch, and bring every watched answer up to date.

        Args:
            add: `(source, target)` or `(source, target, weight)` for each edge, or a table or a path like the graph's
                own. A new id makes a vertex. docs/updates.md says what becomes of an edge that is there already.
            remove: Edges in the same form. Their vertices stay.
            set: Edges in the same form, whose weights replace all that the graph has between their ends.

        Raises:
            GrapeError: If a row is bad, as when it removes an edge that is not there. Nothing has changed then.

        Warns:
            GrapeWarning: Once, when the changes have made it time to partition again.

        >>> with grape.load(nx.path_graph(3)) as graph:
        ...     graph.update(add=[(2, 7, 0.5)], remove=[(0, 1)])
        ...     grape.run("sssp", graph, source=1).to_dict()
        {0: inf, 1: 0.0, 2: 1.0, 7: 1.5}
        """
        self.facts, failures = self._updater().update(add, remove, set)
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
        from grape.frontends.python import update_tasks

        self._ranks.call(update_tasks.save, self._held.key, folder)

    def close(self) -> None:
        """Free the fragments. The ranks that were started for them end, unless they hold a graph that is still open.

        >>> club = grape.load("karate")
        >>> club.close()
        >>> club
        <LoadedGraph karate: 34 vertices, 78 edges, 1 fragment(s), closed>
        """
        if self._made_updater:
            self._made_updater.forget_queries()
        shared, self._open, self._made_updater = self._open, None, None
        if shared:
            shared.release(self._held)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        size = f"{self.facts.vertices:,} vertices, {self.facts.edges:,} edges, {self.fragments} fragment(s)"
        return f"<LoadedGraph {self.facts.name}: {size}{'' if self._open else ', closed'}>"

    def _updater(self) -> "GraphUpdater":
        from grape.frontends.python.updater import GraphUpdater

        self._made_updater = self._made_updater or GraphUpdater(self._ranks, self._held.key, self._nodes)
        return self._made_updater

    @property
    def _ranks(self) -> Ranks:
        return self._shared.ranks

    @property
    def _shared(self) -> SharedRanks:
        if self._open is None:
            raise GrapeError("this graph was closed. Load it again")
        return self._open
