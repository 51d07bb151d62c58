"""Trying a reducer on one case: merging its messages in random orders and trees."""

import copy
import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from grape.extensions.reducers.combiner import Combiner
from grape.extensions.reducers.items import GraphItems
from grape.extensions.reducers.reduction import Reduction, emitted, finished, merge_of
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import instance_of
from grape.plugin.reducer import Reducer
from grape.results.agreement import differs
from grape.tools.checking.cases import Case
from grape.tools.checking.findings import NOT_REPEATABLE, Finding, OracleAnswer
from grape.tools.checking.oracles import against_oracle
from grape.tools.checking.subject import Subject

TREES = 8
ROUNDING = 1e-9  # sums of floats depend on their order by about this much
Tree: TypeAlias = "int | tuple[Tree, Tree]"  # a message's number, or a merge


def try_reducer(subject: Subject, case: Case) -> None:
    plugin, seed, alone = subject.plugin, subject.request.seed, Communicator()
    graph, parameters = subject.loaded(case)

    def fresh() -> tuple[Reducer, GraphItems]:
        reducer = instance_of(plugin, parameters)
        return reducer, GraphItems(graph, reducer.over, plugin._shape.neighbors, seed, alone)

    def result() -> Any:
        reducer, items = fresh()
        reduction = Reduction(reducer, RunOptions(), alone)
        reduction.of_graph(items)
        return reduction.result()

    with blamed_on_plugin("being checked"):
        reducer, items = fresh()
        for key, messages in _messages(reducer, items).items():
            _compare_trees(reducer, key, messages, random.Random(seed))
        if text := differs(value := result(), result(), 0.0):
            raise Finding(NOT_REPEATABLE, text)
    against_oracle(subject, case.graph, parameters, OracleAnswer(value))


def _messages(reducer: Reducer, items: GraphItems) -> dict[Any, list[Any]]:
    """Each item is mapped by itself, so that a batched reducer has something to merge."""
    by_key = defaultdict(list)
    for packed in items.packed():
        for at in np.arange(len(packed.columns[0]))[:, None]:
            for keys, messages in emitted(reducer, items.unpacked(packed.picked(at))):
                for key, message in zip([0] * len(messages) if keys is None else keys, messages, strict=True):
                    by_key[key].append(message)
    return by_key


def _compare_trees(reducer: Reducer, key: Any, messages: list[Any], generator: random.Random) -> None:
    def merged(tree: Tree) -> Combiner:
        combiner = Combiner(merge_of(reducer))
        if isinstance(tree, int):
            combiner.add(key, copy.deepcopy(messages[tree]))
        else:
            for branch in tree:
                combiner.add(key, merged(branch).objects[key])
        return combiner

    def spelled(tree: Tree) -> str:
        return repr(messages[tree]) if isinstance(tree, int) else f"merge({spelled(tree[0])}, {spelled(tree[1])})"

    first, *others = _trees(len(messages), generator)
    expected = finished(reducer, merged(first))
    for tree in others:
        found = finished(reducer, merged(tree))
        if differs(expected, found, max(reducer._traits.tolerance, ROUNDING)):
            a, b = (result[key] if isinstance(result, dict) else result for result in (expected, found))
            text = f"{spelled(first)} finishes as {a!r}, but {spelled(tree)} as {b!r}"
            raise Finding("merge is not associative and commutative", text)


def _trees(count: int, generator: random.Random) -> Iterator[Tree]:
    for _ in range(TREES if count > 1 else 1):
        trees: list[Tree] = list(range(count))
        while len(trees) > 1:
            generator.shuffle(trees)
            trees.append((trees.pop(), trees.pop()))
        yield trees[0]
