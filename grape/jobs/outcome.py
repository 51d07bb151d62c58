"""What a run of either kind of plugin comes to, before anything is written."""

from dataclasses import dataclass
from typing import Any

from grape.engine.evaluation import Evaluation
from grape.graph.facts import Facts
from grape.graph.partition import Partition


@dataclass
class Outcome:
    facts: Facts
    evaluation: Evaluation
    stats: dict[str, Any]
    notes: list[str]
    partition: Partition | None = None  # a reducer has none
