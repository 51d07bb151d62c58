"""The base class of graph algorithms."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from grape.arrays import Array
from grape.errors import GrapeError

if TYPE_CHECKING:
    from grape.fragments.facts import Facts
    from grape.plugin.fragment import Fragment
    from grape.plugin.repair import Repair


@dataclass(frozen=True)
class Traits:
    """What a plugin declares in its class line, as in `class Mine(grape.Algorithm, edges="both")`."""

    edges: Literal["out", "both", "undirected"] = "out"
    loops: bool = False  # whether the undirected view keeps them
    multigraph: bool = False  # whether it takes parallel edges
    acyclic: bool = False  # whether it needs a directed graph without a cycle
    repeats: Literal["min", "max", "sum"] | None = None  # what the weights of a repeated edge come to
    needs_direction: bool = False
    two_sided: bool = False
    halo: int = 0
    weights: Literal["float64", "narrow", "ignored"] = "float64"
    negative_weights: bool = True
    edge_columns: tuple[str, ...] = ()
    skip_empty: bool = False  # whether a fragment without vertices goes without an instance
    tolerance: float = 0.0
    partition_dependent: bool = False
    bounded: bool = False
    version: int | None = None
    note: str = ""

    def __post_init__(self) -> None:
        if self.edges not in ("out", "both", "undirected"):
            raise GrapeError(f"edges must be 'out', 'both' or 'undirected', not {self.edges!r}")
        if self.weights not in ("float64", "narrow", "ignored"):
            raise GrapeError(f"weights must be 'float64', 'narrow' or 'ignored', not {self.weights!r}")
        if self.repeats not in ("min", "max", "sum", None):
            raise GrapeError(f"repeats must be 'min', 'max' or 'sum', not {self.repeats!r}")
        if self.halo < 0 or (self.halo and self.edges == "both"):
            raise GrapeError("halo must be 0 or more hops, and goes with edges='out' or 'undirected'")


@dataclass(frozen=True)
class Column:
    """Integers that need translating before a person reads them.

    Args:
        values: An array, or a single number in an assembled value.
        ids: Whether they are indices, to be shown as the user's ids. -1 is no vertex.
        infinite: A value equal to this is shown as infinity.

    >>> class Successor(grape.Algorithm):
    ...     def peval(self, g):
    ...         pass
    ...     def table(self, g):
    ...         return {"next": grape.Column((g.index + 1) % g.vertices, ids=True)}
    >>> grape.run(Successor, nx.path_graph("abc")).to_dict()
    {'a': 'b', 'b': 'c', 'c': 'a'}
    """

    values: Any
    ids: bool = False
    infinite: int | None = None
    is_old: bool = field(default=False, kw_only=True, repr=False)  # the engine's mark on values before an update


Table = Mapping[str, Array | Column]
RESULT_METHODS = ("partial", "assemble", "listing", "edge_table")  # those that give a result other than a table


class Plugin:
    """What algorithms and reducers share: traits, parameters and a look at the graph before the work."""

    _traits: ClassVar[Traits] = Traits()

    def __init_subclass__(cls, **traits: Any) -> None:
        cls._traits = replace(cls._traits, **traits)

    def uses_weights(self) -> bool | str:
        """Whether the weights are to be read, given the parameters. By default it is as the class line says.

        The name of an edge column has `g.weights` give that column instead, with times in microseconds since 1970.
        """
        return self._traits.weights != "ignored"

    def uses_edge_columns(self) -> Sequence[str]:
        """The further columns that are to be read, given the parameters. By default those of the class line."""
        return self._traits.edge_columns

    def validate(self, graph: "Facts") -> None:
        """Raise `grape.GrapeError` if the parameters do not suit the graph. Called before any work."""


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

    def peval(self, g: "Fragment") -> None:
        """Solve the problem on this fragment, as if it were the whole graph. Called once on every fragment."""
        raise NotImplementedError(f"{type(self).__name__} must define peval(self, g)")

    def inceval(self, g: "Fragment", changed: Array) -> None:
        """Repair the solution, now that the exchange has altered the values of the vertices in `changed`.

        It is called on each fragment that got news, and on all after `g.again()`. `changed` is local and sorted.
        """
        raise NotImplementedError(f"{type(self).__name__} must define inceval(self, g, changed)")

    def next_phase(self, g: "Fragment") -> bool:
        """Called on every fragment at a fixpoint. Start further work and return True, or return False."""
        return False

    def expand(self, g: "Fragment", above: dict[str, Array]) -> None:
        """Called on every fragment when the run on the graph that `g.contract` made is over.

        `above` has each column of that run's table, with the value of each local vertex's label.
        """
        raise NotImplementedError(f"{type(self).__name__} calls g.contract, so it must define expand(self, g, above)")

    def upgrade(
        self, g: "Fragment", version: int, attributes: dict[str, Any], variables: dict[str, Array], changed: Array
    ) -> None:
        """Go on from a checkpoint that an earlier `version` of this class saved. Called on every fragment, in place of
        the superstep that was to come.

        `attributes` has what was on `self`, aggregates included. `variables` has the bytes of each variable that was
        in use, for `.view(dtype)`. `changed` is what that superstep's IncEval would have been given.
        Without this method, such a checkpoint is refused.
        """
        raise NotImplementedError

    def repairer(self) -> "type[Repair] | None":
        """The `grape.Repair` that keeps the answer current under updates, given the parameters. None runs it afresh.

        It is not inherited. A variable that declares `along` needs none.
        """
        return None

    def uses_last_answer(self) -> bool:
        """Whether a fresh run after a batch of updates gets each column NAME of the answer before it, as the vertex
        column last_NAME. New vertices have no value there."""
        return False

    def partial(self, g: "Fragment") -> Any:
        """This fragment's part of the answer, for `assemble`."""
        return None

    def assemble(self, partials: list[Any]) -> Any:
        """The answer, from all fragments' partials in the order of the fragments. Called once, on the first."""
        return partials

    def table(self, g: "Fragment") -> Table | None:
        """Columns with a value for each inner vertex. Each has `g.inner` or `g.size` values.

        The default is the variables without a leading underscore, unless the plugin assembles or lists.
        """
        return None

    def edge_table(self, g: "Fragment") -> Table | None:
        """Rows for edges: the indices `source` and `target`, and further columns.

        Any fragment may give any edge, once. The rows are ordered by their ends, and take the place of `table`'s.
        """
        return None

    def listing(self, g: "Fragment") -> Iterator[Table]:
        """Yield batches of rows that are not one a vertex, such as matches. Called only if they are wanted.

        Lists that were asked for with `fetch` before a `yield` have come when it returns.
        """
        return iter(())


def defines(plugin: type[Algorithm], method: str) -> bool:
    return getattr(plugin, method) is not getattr(Algorithm, method)
