"""What a plugin needs of a graph's edges, given its parameters."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from grape.errors import GrapeError, unknown
from grape.graph.facts import Facts
from grape.graph.view import View
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import uninitialised
from grape.plugin.traits import Plugin, Traits


class Needs(NamedTuple):
    traits: Traits
    weights: bool
    columns: tuple[str, ...]
    weight_column: str | None = None  # one of those, which it takes in place of the weights

    @classmethod
    def of(cls, plugin: type[Plugin], parameters: Mapping[str, Any]) -> "Needs":
        instance = uninitialised(plugin, parameters)
        with blamed_on_plugin("in uses_weights or uses_edge_columns"):
            weights, columns = instance.uses_weights(), tuple(instance.uses_edge_columns())
        if isinstance(weights, str):
            return cls(plugin._traits, False, tuple(dict.fromkeys((*columns, weights))), weights)
        return cls(plugin._traits, bool(weights), columns)

    def weights_at(self, facts: Facts) -> int | None:
        """The column of the edges' data that the plugin sees as weights, or None if it sees each as 1."""
        if self.weight_column in facts.edge_columns:
            return self.places_of_columns(facts)[self.columns.index(self.weight_column)]
        return 0 if self.weights and facts.weighted else None

    def places_of_columns(self, facts: Facts) -> list[int]:
        return [facts.weighted + facts.edge_columns.index(name) for name in self.columns if name in facts.edge_columns]

    def repeats(self, asked: str | None = None, weighted: bool = True) -> str | None:
        """How the plugin takes repeated edges, where the user has `asked` for this. None if no one has said."""
        traits, reads_weights = self.traits, self.weights and weighted
        if traits.multigraph and (asked == "keep" or (self.columns and not asked)):
            return "keep"
        if not (reads_weights or self.columns):
            return "min"  # nothing tells them apart
        rule = asked if asked not in (None, "keep") else traits.repeats or ("keep" if traits.multigraph else None)
        return "min" if rule == "sum" and not weighted else rule

    @property
    def adds_up(self) -> bool:
        return self.repeats() == "sum"

    def view(self, facts: Facts) -> View:
        traits = self.traits
        return View(self.repeats(facts.repeats_rule, facts.weighted), traits.edges, traits.loops, traits.halo)

    def are_unclear(self, column: str, facts: Facts) -> bool:
        """Whether repeats differed in the weight or in a column, and the least was kept without anyone saying so."""
        return column in facts.differing and self.repeats(facts.repeats_rule, facts.weighted) != "min"

    def counts_edges_twice(self, facts: Facts) -> bool:
        """Whether the graph has each edge from both ends, told apart only by data that the plugin does not read."""
        read = {"weight", *self.columns} if self.weights and facts.weighted else set(self.columns)
        if facts.repeats_rule or not facts.repeats or self.repeats(None, facts.weighted) not in ("sum", "keep"):
            return False
        reads_all_together = len(read) == len(facts.data_columns) > 1
        return read <= set(facts.alike_from_both_ends) and not reads_all_together

    def check(self, facts: Facts) -> None:
        """Refuse a graph that lacks what the plugin needs."""
        if facts.lightest < 0 and self.weights and not self.traits.negative_weights:
            raise GrapeError(f"{facts.name} has the negative weight {facts.lightest:g}, which this algorithm refuses")
        if self.traits.needs_direction and not facts.direction_is_known:
            raise GrapeError(
                f"{facts.name} was read as undirected since nothing said otherwise, and this algorithm needs a "
                "direction. Read it again with --directed, or pass --undirected"
            )
        if self.weights and facts.edges and math.isnan(facts.lightest):  # a stream has not counted its edges yet
            raise GrapeError(f"an update has given {facts.name} an edge without a weight. Set it, or pass --unweighted")
        if facts.totals_were_replaced and self.repeats(facts.repeats_rule) == "sum":
            raise GrapeError(
                f"an update has replaced the weight of an edge of {facts.name}, whose repeats this algorithm adds up. "
                "Load the graph with --repeats sum to have updates add to the totals, or replace weights by `set`"
            )
        if self.counts_edges_twice(facts):
            raise GrapeError(
                f"{facts.name} lists each edge from both ends, and the two differ only in data that this run does not "
                f"read. Pass --repeats min to take each edge once, or --repeats {self.repeats()} to take every listing"
            )
        for column in self.columns:
            if column not in facts.edge_columns and facts.edges:
                raise unknown("edge column", column, facts.edge_columns)
            if self.are_unclear(column, facts):
                raise GrapeError(
                    f"{facts.name} has repeated edges that differ in {column!r}. Declare multigraph=True in the "
                    "plugin's class line to get them all, or pass --repeats min or max to keep one"
                )
