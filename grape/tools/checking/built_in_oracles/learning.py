"""Oracles for learning."""

import itertools
import math
from typing import Any

import numpy as np

from grape.tools.checking.built_in_oracles.registering import (
    oracle_of,
)
from grape.tools.checking.findings import OracleAnswer


@oracle_of("walks")
def random_walks(graph: Any, answer: OracleAnswer, length: int, walks: int) -> Any:
    """Any walk is right that follows edges of positive weight as far as it may. Their odds are not judged."""
    paths: dict[int, list[Any]] = {}
    for walk, step, vertex in sorted(answer.listing):
        assert step == len(paths.setdefault(walk, []))
        paths[walk].append(vertex)
    arcs = {(u, v) for u, v, weight in graph.to_directed().edges(data="weight", default=1) if weight > 0}
    sinks = set(graph) - {u for u, _ in arcs}
    assert [path[0] for path in paths.values()] == sorted([*graph] * walks)
    for path in paths.values():
        assert arcs.issuperset(itertools.pairwise(path))
        assert len(path) == length + 1 or (len(path) <= length and path[-1] in sinks)
    return {"walks": len(paths), "steps": len(answer.listing) - len(paths)}


@oracle_of("cf")
def cf(graph: Any, answer: OracleAnswer) -> None:
    """The error of the factors on all ratings must lie between those that it reports for its two parts of them."""
    squares = []
    for u, v, rating in graph.to_directed().edges(data="weight"):
        user, item = answer.table[u], answer.table[v]
        predicted = answer.value["mean"] + user["user_bias"] + item["item_bias"] + np.dot(user["user"], item["item"])
        squares.append((predicted - rating) ** 2)
    reported = [error for error in (answer.value["train_rmse"], answer.value["test_rmse"]) if error is not None]
    assert not squares or min(reported) - 1e-6 <= math.sqrt(np.mean(squares)) <= max(reported) + 1e-6
