"""The base class of graph algorithms."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from grape.arrays import Array
from grape.errors import GrapeError

if TYPE_CHECKING:
    from grape.fragments.graph import Facts
    from grape.plugin.fragment import Fragment


@dataclass(frozen=True)
class Traits:
    """What a plugin declares in its class line, as in `class Mine(grape.Algorithm, edges="both")`."""

    edges: Literal["out", "both", "undirected"] = "out"
    halo: int = 0
    weights: Literal["float64", "narrow", "ignored"] = "float64"
    negative_weights: bool = True
    edge_columns: tuple[str, ...] = ()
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
        if self.halo < 0 or (self.halo and self.edges == "both"):
            raise GrapeError("halo must be 0 or more hops, and goes with edges='out' or 'undirected'")


@dataclass(frozen=True)
class Column:
    """Integers that need translating before a person reads them.

    With `ids` they are indices, shown as the user's ids, and -1 is no vertex.
    A value equal to `infinite` is shown as infinity.
    """

    values: Any
    ids: bool = False
    infinite: int | None = None


Table = Mapping[str, Array | Column]


class Plugin:
    """What algorithms and reducers share: traits, parameters and a look at the graph before the work."""

    _traits: ClassVar[Traits] = Traits()

    def __init_subclass__(cls, **traits: Any) -> None:
        cls._traits = replace(cls._traits, **traits)

    def validate(self, graph: "Facts") -> None:
        """Raise `grape.GrapeError` if the parameters do not suit the graph. Called before any work."""


class Algorithm(Plugin):
    """A sequential graph algorithm. Each fragment gets its own instance, so `self` holds its state.

    Only `peval` and `inceval` are needed.
    """

    def __init_subclass__(cls, **traits: Any) -> None:
        super().__init_subclass__(**traits)
        for method in (cls.peval, cls.inceval, cls.next_phase):
            if inspect.isgeneratorfunction(method) or inspect.iscoroutinefunction(method):
                raise GrapeError(f"{method.__qualname__} must be a plain method: with yield or async it never runs")

    def peval(self, g: "Fragment") -> None:
        """Solve the problem on this fragment, as if it were the whole graph."""
        raise NotImplementedError(f"{type(self).__name__} must define peval(self, g)")

    def inceval(self, g: "Fragment", changed: Array) -> None:
        """Repair the solution, now that the exchange has altered the values of the vertices in `changed`."""
        raise NotImplementedError(f"{type(self).__name__} must define inceval(self, g, changed)")

    def next_phase(self, g: "Fragment") -> bool:
        """Called on every fragment at a fixpoint. Start further work and return True, or return False."""
        return False

    def partial(self, g: "Fragment") -> Any:
        """This fragment's part of the answer, for `assemble`."""
        return None

    def assemble(self, partials: list[Any]) -> Any:
        """The answer, from all fragments' partials in the order of the fragments. Called once."""
        return partials

    def table(self, g: "Fragment") -> Table | None:
        """Columns with a value for each inner vertex, in place of the variables."""
        return None

    def listing(self, g: "Fragment") -> Iterator[Table]:
        """Yield batches of rows that are not one a vertex, such as matches. Called only if they are wanted."""
        return iter(())


def defines(plugin: type[Algorithm], method: str) -> bool:
    return getattr(plugin, method) is not getattr(Algorithm, method)
