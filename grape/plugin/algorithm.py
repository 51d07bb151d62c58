"""The base class of graph algorithms."""

import inspect
from collections.abc import Iterator
from typing import Any

from grape.arrays import Array
from grape.errors import GrapeError
from grape.plugin.column import Table
from grape.plugin.fragment import Fragment, has_named_steps
from grape.plugin.traits import Plugin

RESULT_METHODS = ("partial", "assemble", "listing", "edge_table", "selection")  # those that give more than a table


class Algorithm(Plugin):
    """A sequential graph algorithm. Each fragment gets its own instance, so `self` holds its state.

    Only `peval` and `inceval` are needed. Annotated class attributes are parameters. A method `oracle(self, graph)`
    may give the right answer for a NetworkX graph, and `grape check` then compares with it.

    Keywords in the class line, as in `class Mine(grape.Algorithm, edges="both")`, declare what the plugin needs and
    promises.

    Keyword Args:
        edges (str): `"out"` is the default, and `"both"` adds the in-edges. `"undirected"` is the graph without
            direction or loops, in which opposite arcs are repeats of one edge.
        loops (bool): Whether the `"undirected"` view keeps its loops.
        halo (int): The vertices up to so many hops outside the fragment have their edges too. Not with `"both"`.
        weights (str): `"float64"` is the default. With `"narrow"` they come as uint8, float32 or float64, the smallest
            that is exact. With `"ignored"` they are not read.
        acyclic (bool): The plugin needs a directed graph without a cycle, so `grape check` tries only such.
        repeats (str): What the weights of a repeated edge come to: `"min"` for lengths, `"sum"` for strengths, or
            `"max"`. A plugin that reads weights and says nothing is refused where repeats differ in them.
        multigraph (bool): The plugin takes parallel edges. It gets them all if it reads edge columns, if it reads
            weights and declares no `repeats`, or with `--repeats keep`.
        needs_direction (bool): The plugin means nothing without direction, so a file that does not say is directed.
        two_sided (bool): Sources and targets are two kinds of vertex, so `author_id,paper_id` needs no `--bipartite`.
        negative_weights (bool): With False, a negative weight is refused, with its line.
        edge_columns (tuple[str, ...]): Further columns of the edge file to read.
        skip_empty (bool): With True, a fragment without vertices gets no instance, no call and no partial.
        tolerance (float): Answers may differ by this share between partitions, as sums of floats do. The default is 0.
        partition_dependent (bool): With True, `check` and `compare` do not expect equal answers.
        bounded (bool): With True, the plugin ends by itself, so the default limit on supersteps does not apply.
        version (int): Checkpoints stay valid while this number stays. Without it, any edit to the file, or to one
            beside it that it imports, outdates them.
        note (str): A line for the run's summary.

    >>> class Reached(grape.Algorithm):
    ...     source: grape.Vertex
    ...     reached = grape.Variable(bool, False, grape.OR)
    ...     def peval(self, g):
    ...         self.inceval(g, g.find(self.source))
    ...     def inceval(self, g, changed):
    ...         self.reached[changed] = True
    ...         stack = list(changed)
    ...         while stack:
    ...             fresh = [v for v in g.neighbors(stack.pop()) if not self.reached[v]]
    ...             self.reached[fresh] = True
    ...             stack += fresh
    >>> grape.run(Reached, nx.DiGraph([(1, 2), (2, 3), (4, 1)]), source=1, fragments=2).to_dict()
    {1: True, 2: True, 3: True, 4: False}
    """

    def __init_subclass__(cls, **traits: Any) -> None:
        super().__init_subclass__(**traits)
        for method in (cls.peval, cls.inceval, cls.next_phase):
            if inspect.isgeneratorfunction(method) or inspect.iscoroutinefunction(method):
                raise GrapeError(f"{method.__qualname__} must be a plain method: with yield or async it never runs")

    def peval(self, g: Fragment) -> None:
        """Solve the problem on this fragment, as if it were the whole graph. Called once on every fragment."""
        raise NotImplementedError(f"{type(self).__name__} must define peval(self, g)")

    def inceval(self, g: Fragment, changed: Array) -> None:
        """Repair the solution, now that the exchange has altered the values of the vertices in `changed`.

        It is called on each fragment that got news, and on all after `g.again()`. `changed` is local and sorted.
        A plugin that names its steps, with `g.then` or `g.converge`, may leave it out.
        """
        if not has_named_steps(g):
            raise NotImplementedError(f"{type(self).__name__} must define inceval(self, g, changed)")
        g.report(changed[:0])

    def next_phase(self, g: Fragment) -> bool:
        """Called at a fixpoint for which `g.converge` named no step. Start further work and return True, or False."""
        return False

    def expand(self, g: Fragment, above: dict[str, Array]) -> None:
        """Called on every fragment when the run on the graph that `g.contract` made is over.

        `above` has each column of that run's table, with the value of each local vertex's label.
        """
        raise NotImplementedError(f"{type(self).__name__} calls g.contract, so it must define expand(self, g, above)")

    def upgrade(
        self, g: Fragment, version: int, attributes: dict[str, Any], variables: dict[str, Array], changed: Array
    ) -> None:
        """Go on from a checkpoint that an earlier `version` of this class saved. Called on every fragment, in place of
        the superstep that was to come.

        `attributes` has what was on `self`, aggregates included. `variables` has the bytes of each variable that was
        in use, for `.view(dtype)`. `changed` is what that superstep's IncEval would have been given.
        Without this method, such a checkpoint is refused.
        """
        raise NotImplementedError

    def repairer(self) -> "type[Algorithm] | None":
        """The `grape.Repair` that keeps the answer current under updates, given the parameters. None runs it afresh.

        It is not inherited. A variable that declares `along` needs none.
        """
        return None

    def uses_last_answer(self) -> bool:
        """Whether a fresh run after a batch of updates gets each column NAME of the answer before it, as the vertex
        column last_NAME. New vertices have no value there."""
        return False

    def partial(self, g: Fragment) -> Any:
        """This fragment's part of the answer, for `assemble`."""
        return None

    def assemble(self, partials: list[Any]) -> Any:
        """The answer, from all fragments' partials in the order of the fragments. Called once, on the first."""
        return partials

    def table(self, g: Fragment) -> Table | None:
        """Columns with a value for each inner vertex. Each has `g.inner` or `g.size` values.

        The default is the variables without a leading underscore, unless the plugin assembles or lists.
        """
        return None

    def edge_table(self, g: Fragment) -> Table | None:
        """Rows for edges: the indices `source` and `target`, and further columns.

        Any fragment may give any edge, once. The rows are ordered by their ends, and take the place of `table`'s.
        """
        return None

    def selection(self, g: Fragment) -> Table | None:
        """Rows for some of the vertices: the indices `vertex`, and any further columns. The rest is as for edges."""
        return None

    def listing(self, g: Fragment) -> Iterator[Table]:
        """Yield batches of rows that are not one a vertex, such as matches. Called only if they are wanted.

        Lists that were asked for with `fetch` before a `yield` have come when it returns.
        """
        return iter(())

    def listing_bytes(self, g: Fragment) -> int:
        """The size of this fragment's `listing`, if it is known. One that is to be held, and cannot be, is refused."""
        return 0


def defines(plugin: type[Algorithm], method: str) -> bool:
    return getattr(plugin, method) is not getattr(Algorithm, method)
