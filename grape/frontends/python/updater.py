"""The caller's side of a loaded graph's updates: it sends the batches, and hands the news to the standing queries."""

import functools
import itertools
import warnings
from collections.abc import Mapping
from typing import Any

from grape.errors import GrapeError, GrapeWarning
from grape.frontends.python import update_tasks
from grape.frontends.python.edge_lists import BatchMaker
from grape.frontends.python.ranks import Ranks, StartedRanks
from grape.frontends.python.shipping import numbered_vertices
from grape.frontends.python.standing import StandingQuery
from grape.graph.facts import Facts
from grape.plugin import registry
from grape.plugin.traits import Plugin
from grape.request import RunRequest, options_and_parameters
from grape.updates.batch import BadRow

WATCH_OPTIONS = frozenset({"seed", "max_supersteps", "listing", "gather", "progress"})


class GraphUpdater:
    def __init__(self, ranks: Ranks, graph: Any, nodes: list[Any] | None) -> None:
        """`graph` is what the ranks hold the graph under. `nodes` is given if they stayed behind in this process."""
        self._ranks, self._graph, self._nodes_behind = ranks, graph, nodes
        self._are_started = isinstance(ranks, StartedRanks)
        reader, nodes_there = ranks.call(update_tasks.reader, graph)
        self._maker = BatchMaker(reader, nodes or (nodes_there and list(nodes_there)))
        self._queries: dict[int, StandingQuery] = {}
        self._numbers, self._has_advised = itertools.count(), False

    def watch(self, algorithm: Any, params: Mapping[str, Any], options: dict[str, Any]) -> StandingQuery:
        plugin, number = registry.find("algorithm", algorithm, Plugin), next(self._numbers)
        given, parameters = options_and_parameters(options, WATCH_OPTIONS)
        parameters = numbered_vertices(plugin, parameters | dict(params), self._nodes_behind)
        request = RunRequest.of(algorithm, None, parameters, **given)
        first, no_changes = self._ranks.call(update_tasks.watch, self._graph, number, request, self._are_started)
        self._queries[number] = StandingQuery(
            first, no_changes, self._maker.nodes, functools.partial(self._end, number)
        )
        return self._queries[number]

    def update(self, add: Any, remove: Any, set: Any) -> tuple[Facts, list[GrapeError]]:
        """Gives the changed graph's facts, and the errors of the queries that failed on it."""
        batch = self._maker.batch(add, remove, set)
        new_nodes = batch.nodes
        if self._are_started:
            batch.nodes = list(map(str, new_nodes))
        try:
            facts, news, advice = self._ranks.call(update_tasks.update, self._graph, batch, {*self._queries})
        except BadRow:
            raise
        except BaseException as failure:
            for number in list(self._queries):
                self._queries.pop(number)._failure = failure
            raise
        self._maker.take_in(new_nodes)
        failures = []
        for number in self._queries.keys() & news.keys():
            if isinstance(item := news[number], GrapeError):
                self._queries.pop(number)._failure = item
                failures.append(item)
            else:
                self._queries[number]._follow(item)
        if advice and not self._has_advised:
            self._has_advised = True
            warnings.warn(advice, GrapeWarning, stacklevel=3)
        return facts, failures

    def forget_queries(self) -> None:
        """The graph is gone, and they keep their last answers."""
        self._queries.clear()

    def _end(self, number: int) -> None:
        if self._queries.pop(number, None):
            self._ranks.call(update_tasks.unwatch, self._graph, number)
