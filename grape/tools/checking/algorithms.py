"""Trying an algorithm on one case."""

import functools
from typing import Any

import numpy as np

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
from grape.tools.checking.findings import DEPENDS_ON_PARTITION, DOES_NOT_CONVERGE, NOT_REPEATABLE, Finding, OracleAnswer
from grape.tools.checking.oracles import against_oracle
from grape.tools.checking.subject import Subject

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


def try_algorithm(subject: Subject, case: Case) -> None:
    trial, of_fragments = _trial_of(subject, Case(case.graph, case.chosen)), list[Violation]()
    try:
        _compare_answers(trial, case, of_fragments)
    except Finding as finding:
        for cause in (*trial.whole_violations, *of_fragments):
            raise Finding(_VIOLATIONS[cause.kind], f"{cause.text}. And {finding.title}. {finding.text}") from None
        raise
    for violation in (*trial.whole_violations, *of_fragments):
        # PEval may set a variable up in any way, so a move there counts only as the likely cause of something else.
        if (violation.kind, violation.method) != ("direction", "peval"):
            raise Finding(_VIOLATIONS[violation.kind], f"{violation.text}.")


def _compare_answers(trial: "_Trial", case: Case, violations: list[Violation]) -> None:
    whole, traits = trial.whole_answer, trial.subject.plugin._traits
    fragments = trial.fragments(case.assignment, case.fragments)
    try:
        divided = trial.answer(fragments, violations)
    except GrapeError as refusal:
        if traits.partition_dependent or isinstance(refusal, PluginError | Finding):
            raise
        both = f"It answers with 1 fragment, and refuses {case.fragments}: {refusal}"
        raise Finding(DEPENDS_ON_PARTITION, both) from None
    if text := difference(divided, trial.answer(fragments, violations), 0.0):
        raise Finding(NOT_REPEATABLE, text)
    if traits.partition_dependent:
        trial.judge(divided, only_validity=True)
    elif text := difference(whole, divided, traits.tolerance):
        hint = _WHERE_TO_LOOK if difference(whole, divided, ROUNDING) else _ONLY_ROUNDING
        raise Finding(DEPENDS_ON_PARTITION, f"With 1 fragment and with {case.fragments}, {text}.\n{hint}")
    if not trial.is_judged:
        trial.judge(whole)
        trial.is_judged = True
    if case.batches:
        from grape.tools.checking.updates import try_updates

        def fresh_answer(graph: Any) -> Result:
            return _Trial(trial.subject, Case(graph, case.chosen)).whole_answer

        try:
            try_updates(case, fragments, trial.query(), trial.options, fresh_answer)
        except NoConvergence as error:  # of the repair, since the same plugin has converged on the first graph
            raise Finding(DOES_NOT_CONVERGE, str(error)) from None


class _Trial:
    """One graph with its parameters, and what all of its partitions share."""

    def __init__(self, subject: Subject, case: Case) -> None:
        self.subject, self.case, self.timeline = subject, case, Timeline(Communicator())
        self.graph, self.parameters = subject.loaded(case)
        self.is_judged = False  # whether the oracle has seen the whole answer
        self.whole_violations: list[Violation] = []
        supersteps = BOUNDED_SUPERSTEPS if subject.plugin._traits.bounded else SUPERSTEPS
        self.options = RunOptions(max_supersteps=supersteps + 10 * len(case.graph), copy_graph=False)

    @functools.cached_property
    def whole_answer(self) -> Result:
        return self.answer(self.fragments([0] * len(self.case.graph), 1), self.whole_violations)

    def fragments(self, assignment: list[int], count: int) -> Partition:
        return cut(self.graph, np.array(assignment, np.int32), count, "check", self.timeline.comm)

    def query(self) -> Query:
        return Query(self.subject.plugin, self.parameters, self.subject.request.seed)

    def answer(self, fragments: Partition, violations: list[Violation]) -> Result:
        query, observers = self.query(), [ContractChecks(violations.append), *self.subject.observers]
        try:
            answer = evaluate(query, fragments, self.options, self.timeline, observers)[0]
        except NoConvergence as error:
            if query.superstep > (self.options.max_supersteps or 0):
                raise Finding(DOES_NOT_CONVERGE, str(error)) from None
            raise  # the plugin has given up by itself, and so only refuses the graph
        return answer.gathered(self.timeline.comm, listing=True)

    def judge(self, answer: Result, only_validity: bool = False) -> None:
        table = None if answer._table is None else answer.to_dict()
        plain = OracleAnswer(answer.value, table, sorted_listing(answer), len(answer._keys) == 2)
        against_oracle(self.subject, self.case.graph, self.parameters, plain, only_validity)


_trial_of = functools.lru_cache(maxsize=1)(_Trial)  # a graph's partitions are tried one after another
