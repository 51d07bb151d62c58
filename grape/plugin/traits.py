"""What algorithms and reducers share: the class line, and a look at the graph before the work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from grape.errors import GrapeError
from grape.graph.facts import Facts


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

    def validate(self, graph: Facts) -> None:
        """Raise `grape.GrapeError` if the parameters do not suit the graph. Called before any work."""
