"""What a run of either kind of plugin comes to, before anything is written."""

from dataclasses import dataclass
from typing import Any

from grape.fragments.facts import Facts
from grape.fragments.partition import Partition
from grape.runtime.evaluation import Evaluation


@dataclass
class Outcome:
    facts: Facts
    evaluation: Evaluation
    stats: dict[str, Any]
    notes: list[str]
    partition: Partition | None = None  # a reducer has none
