"""Trying an algorithm on one case."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from grape.checking.cases import Case
from grape.checking.findings import DEPENDS_ON_PARTITION, NOT_REPEATABLE, RAISES, Finding
from grape.checking.oracles import against_oracle
from grape.checking.subject import Subject, loaded
from grape.errors import NoConvergence, PluginError
from grape.fragments.cutting import cut
from grape.jobs.resident import ResidentGraph
from grape.options import RunOptions
from grape.plugin.parameters import uses_weights
from grape.results.agreement import difference
from grape.results.answer import Gathered
from grape.runtime.contract_checks import ContractChecks, Violation
from grape.runtime.query import Query
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator

SUPERSTEPS = 2000  # far more than two dozen vertices need
BOUNDED_SUPERSTEPS = 200_000  # for a plugin that declares that it stops by itself
ROUNDING = 1e-6
_VIOLATIONS = {"direction": "a value moves against its merge rule", "unreported": "a write is not reported"}
_ONLY_ROUNDING = "If only rounding differs, declare tolerance=1e-9 in the class line."
_WHERE_TO_LOOK = (
    "One fragment needs no IncEval and no merge, so look there. IncEval must carry on from every vertex in `changed`, "
    "and each variable's merge rule must keep the right one of two copies' values. Also, PEval sees only the edges "
    "of the inner vertices, and must not count an outer vertex as its own. A message goes to an index, such as "
    "`g.index[v]`, and not to the local number v."
)


def try_algorithm(subject: Subject, case: Case) -> Finding | None:
    violations: list[Violation] = []
    try:
        finding = _compare_answers(subject, case, violations)
    except NoConvergence as error:
        finding = Finding("it does not converge", str(error))
    except PluginError as error:
        return Finding(RAISES, str(error))
    for violation in violations:
        if finding:
            return Finding(_VIOLATIONS[violation.kind], f"{violation.text}. And {finding.title}. {finding.text}")
        # PEval may set a variable up in any way, so a move there counts only as the likely cause of something else.
        if (violation.kind, violation.method) != ("direction", "peval"):
            return Finding(_VIOLATIONS[violation.kind], f"{violation.text}.")
    return finding


def _compare_answers(subject: Subject, case: Case, violations: list[Violation]) -> Finding | None:
    trial, traits = _trial_of(subject, case.without_partition()), subject.plugin._traits
    try:
        whole = trial.whole_answer
    finally:
        violations += trial.whole_violations
    fragments = trial.fragments(case.assignment, case.fragments)
    divided = trial.answer(fragments, violations)
    if text := difference(divided, trial.answer(fragments, violations), 0.0):
        return Finding(NOT_REPEATABLE, text)
    if not traits.partition_dependent and (text := difference(whole, divided, traits.tolerance)):
        hint = _WHERE_TO_LOOK if difference(whole, divided, ROUNDING) else _ONLY_ROUNDING
        return Finding(DEPENDS_ON_PARTITION, f"With 1 fragment and with {case.fragments}, {text}.\n{hint}")
    if case.batches and not trial.oracle_finding:
        from grape.checking.updates import try_updates

        def fresh_answer(graph: Any) -> Gathered:
            return _Trial(subject, Case(graph, case.vertices)).whole_answer

        return try_updates(case, fragments, trial.query(), trial.options, fresh_answer)
    return trial.oracle_finding


class _Trial:
    """One graph with its parameters, and what all of its partitions share."""

    def __init__(self, subject: Subject, case: Case) -> None:
        self.subject, self.case, self.traits = subject, case, subject.plugin._traits
        self.timeline = Timeline(Communicator())
        self.graph, self.parameters = loaded(subject, case, self.timeline)
        self.whole_violations: list[Violation] = []
        self.options = RunOptions(max_supersteps=BOUNDED_SUPERSTEPS if self.traits.bounded else SUPERSTEPS)

    @functools.cached_property
    def whole_answer(self) -> Gathered:
        return self.answer(self.fragments([0] * len(self.case.graph), 1), self.whole_violations)

    @functools.cached_property
    def oracle_finding(self) -> Finding | None:
        return against_oracle(self.subject, self.case.graph, self.parameters, self._paired)

    def fragments(self, assignment: list[int], count: int) -> ResidentGraph:
        comm = self.timeline.comm
        partition = cut(self.graph, np.array(assignment, np.int32), count, "check", comm)
        fragments = ResidentGraph(partition, comm)
        fragments.ignores_weights = not uses_weights(self.subject.plugin, self.parameters)
        return fragments

    def query(self) -> Query:
        return Query(self.subject.plugin, self.parameters, self.subject.seed)

    def answer(self, fragments: ResidentGraph, violations: list[Violation]) -> Gathered:
        evaluation = fragments.evaluate(self.query(), self.options, self.timeline, [ContractChecks(violations.append)])
        return evaluation.answer.gathered(self.timeline.comm, listing=True)

    def _paired(self, expected: Any) -> tuple[Any, Any]:
        """The part of the answer that the oracle speaks of, and the oracle's."""
        answer, value = self.whole_answer, self.whole_answer.value
        is_dictionary = isinstance(expected, Mapping)
        has_keys_of_value = is_dictionary and isinstance(value, Mapping) and value.keys() == expected.keys()
        if answer.table is None or has_keys_of_value or (value is not None and not is_dictionary):
            return value, expected
        is_undirected = not self.case.graph.is_directed() or self.traits.edges == "undirected"
        if is_dictionary and len(answer.keys) == 2 and is_undirected:
            return _with_ends_in_order(answer.to_dict()), _with_ends_in_order(expected)
        return answer.to_dict(), expected


_trial_of = functools.lru_cache(maxsize=1)(_Trial)  # a graph's partitions are tried one after another


def _with_ends_in_order(by_edge: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """An undirected edge may be named from either end. If it is named from both, the two rows stay apart."""
    return {
        edge[::-1] if isinstance(edge, tuple) and edge[::-1] < edge and edge[::-1] not in by_edge else edge: value
        for edge, value in by_edge.items()
    }
