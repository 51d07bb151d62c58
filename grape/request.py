"""What a user asks for, as typed values. A frontend builds one request, and each stage of the job takes its part."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from grape.errors import unknown
from grape.loading.options import ReadOptions
from grape.options import (
    PartitionOptions,
    ResultOptions,
    RunOptions,
    UpdateOptions,
    declared_options,
    from_keywords,
)
from grape.places import named

if TYPE_CHECKING:
    from grape.plugin.traits import Plugin

GRAPH_OPTIONS = frozenset(declared_options(ReadOptions, PartitionOptions))
RUN_OPTIONS = GRAPH_OPTIONS | frozenset(declared_options(RunOptions, ResultOptions, UpdateOptions))


@dataclass(frozen=True)
class GraphRequest:
    """Which graph, and how it is to be read and cut."""

    source: Any = None  # a path, a dataset's name, a graph in memory or a ResidentGraph. None is the default graph
    reading: ReadOptions = field(default_factory=ReadOptions)
    partitioning: PartitionOptions = field(default_factory=PartitionOptions)
    given: frozenset[str] = frozenset()  # the options that the user named: a store keeps its own for the others

    @classmethod
    def of(cls, source: Any = None, /, **options: Any) -> Self:
        options = _given(options, GRAPH_OPTIONS)
        return cls(
            named(source),
            from_keywords(ReadOptions, options),
            from_keywords(PartitionOptions, options),
            frozenset(options),
        )

    def for_plugin(self, plugin: "type[Plugin]", values: Mapping[str, Any]) -> Self:
        """Reads just the weights and edge columns that the plugin uses, with these values of its parameters."""
        from grape.plugin.needs import Needs

        needs = Needs.of(plugin, values)
        reading = replace(
            self.reading,
            unweighted=self.reading.unweighted or not needs.weights,
            edge_columns=needs.columns,
            negative_weights=needs.traits.negative_weights,
            needs_direction=needs.traits.needs_direction,
            two_sided=needs.traits.two_sided,
            default_repeats=needs.repeats(self.reading.repeats),
        )
        return replace(self, reading=reading)

    def without_edge_data(self) -> Self:
        """Reads neither weights nor edge columns."""
        return replace(self, reading=replace(self.reading, unweighted=True, edge_columns=()))


@dataclass(frozen=True)
class RunRequest:
    """One run of a plugin."""

    algorithm: Any  # a name, a .py file or a class
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the plugin's, as the user gave them
    graph: GraphRequest = field(default_factory=GraphRequest)
    running: RunOptions = field(default_factory=RunOptions)
    results: ResultOptions = field(default_factory=ResultOptions)
    updating: UpdateOptions = field(default_factory=UpdateOptions)

    @classmethod
    def of(
        cls, algorithm: Any, source: Any = None, parameters: Mapping[str, Any] | None = None, /, **options: Any
    ) -> Self:
        options = _given(options, RUN_OPTIONS)
        graph = GraphRequest.of(source, **{name: options[name] for name in GRAPH_OPTIONS & options.keys()})
        running, results = from_keywords(RunOptions, options), from_keywords(ResultOptions, options)
        return cls(algorithm, dict(parameters or {}), graph, running, results, from_keywords(UpdateOptions, options))


@dataclass(frozen=True)
class CompareRequest:
    """A comparison of partitioners, or of shuffles."""

    graph: GraphRequest
    algorithm: Any = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    fragments: tuple[int, ...] = ()
    partitioners: tuple[Any, ...] = ()
    shuffles: bool = False
    replicas: int | None = None


def options_and_parameters(keywords: dict[str, Any], known: frozenset[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort a call's keywords into the engine's and the plugin's."""
    options = {name: value for name, value in keywords.items() if name in known}
    return options, {name: value for name, value in keywords.items() if name not in known}


def _given(options: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """An option that is None counts as not given."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in known:
            raise unknown("option", name, known)
    return given
