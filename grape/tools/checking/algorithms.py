"""Trying an algorithm on one case."""

import functools
from typing import Any

import numpy as np

from grape.engine.computation import Computation, Observer
from grape.engine.evaluation import evaluate
from grape.engine.observers.contract_checks import ContractChecks, Violation
from grape.engine.observers.timeline import Timeline
from grape.engine.query import Query
from grape.errors import GrapeError, NoConvergence, PluginError
from grape.graph.partition import Partition
from grape.loading.building.cutting import cut
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.results.agreement import difference, sorted_listing
from grape.results.result import Result
from grape.tools.checking.cases import Case
from grape.tools.checking.findings import (
    DEPENDS_ON_PARTITION,
    DOES_NOT_CONVERGE,
    NOT_REPEATABLE,
    RAISES,
    Finding,
    OracleAnswer,
)
from grape.tools.checking.oracles import against_oracle
from grape.tools.checking.request import Watch
from grape.tools.checking.subject import Subject, loaded

SUPERSTEPS = 2000  # far more than two dozen vertices need. A larger graph gets 10 more for each vertex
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


class _Endless(GrapeError):
    """A run has used up its supersteps. A plugin that raises NoConvergence by itself only refuses the graph."""


def try_algorithm(subject: Subject, case: Case) -> Finding | None:
    violations: list[Violation] = []
    try:
        finding = _compare_answers(subject, case, violations)
    except _Endless as error:
        finding = Finding(DOES_NOT_CONVERGE, str(error))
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
    try:
        divided = trial.answer(fragments, violations)
    except (PluginError, _Endless):
        raise
    except GrapeError as refusal:
        if traits.partition_dependent:
            raise
        return Finding(DEPENDS_ON_PARTITION, f"It answers with 1 fragment, and refuses {case.fragments}: {refusal}")
    if text := difference(divided, trial.answer(fragments, violations), 0.0):
        return Finding(NOT_REPEATABLE, text)
    if not traits.partition_dependent and (text := difference(whole, divided, traits.tolerance)):
        hint = _WHERE_TO_LOOK if difference(whole, divided, ROUNDING) else _ONLY_ROUNDING
        return Finding(DEPENDS_ON_PARTITION, f"With 1 fragment and with {case.fragments}, {text}.\n{hint}")
    if traits.partition_dependent and (finding := trial.judged(divided, only_validity=True)):
        return finding
    if case.batches and not trial.oracle_finding:
        from grape.tools.checking.updates import try_updates

        def fresh_answer(graph: Any) -> Result:
            return _Trial(subject, Case(graph, case.chosen)).whole_answer

        try:
            return try_updates(case, fragments, trial.query(), trial.options, fresh_answer)
        except NoConvergence as error:  # of the repair, since the same plugin has converged on the first graph
            raise _Endless(error) from None
    return trial.oracle_finding


class _Progress(Observer):
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def after_superstep(self, computation: Computation, due: bool) -> None:
        self._watch.note_progress()


class _Trial:
    """One graph with its parameters, and what all of its partitions share."""

    def __init__(self, subject: Subject, case: Case) -> None:
        self.subject, self.case, self.traits = subject, case, subject.plugin._traits
        self.timeline = Timeline(Communicator())
        self.graph, self.parameters = loaded(subject, case, self.timeline)
        self.whole_violations: list[Violation] = []
        supersteps = BOUNDED_SUPERSTEPS if self.traits.bounded else SUPERSTEPS
        self.options = RunOptions(max_supersteps=supersteps + 10 * len(case.graph), copy_graph=False)

    @functools.cached_property
    def whole_answer(self) -> Result:
        return self.answer(self.fragments([0] * len(self.case.graph), 1), self.whole_violations)

    @functools.cached_property
    def oracle_finding(self) -> Finding | None:
        return self.judged(self.whole_answer)

    def fragments(self, assignment: list[int], count: int) -> Partition:
        return cut(self.graph, np.array(assignment, np.int32), count, "check", self.timeline.comm)

    def query(self) -> Query:
        return Query(self.subject.plugin, self.parameters, self.subject.request.seed)

    def answer(self, fragments: Partition, violations: list[Violation]) -> Result:
        query, observers = self.query(), [ContractChecks(violations.append), _Progress(self.subject.watch)]
        try:
            answer = evaluate(query, fragments, self.options, self.timeline, observers)[0]
        except NoConvergence as error:
            raise _Endless(error) if query.superstep > (self.options.max_supersteps or 0) else error from None
        return answer.gathered(self.timeline.comm, listing=True)

    def judged(self, answer: Result, only_validity: bool = False) -> Finding | None:
        table = None if answer._table is None else answer.to_dict()
        plain = OracleAnswer(answer.value, table, sorted_listing(answer), len(answer._keys) == 2)
        return against_oracle(self.subject, self.case.graph, self.parameters, plain, only_validity)


_trial_of = functools.lru_cache(maxsize=1)(_Trial)  # a graph's partitions are tried one after another
