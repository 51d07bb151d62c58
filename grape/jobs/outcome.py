"""What a run of either kind of plugin comes to, before anything is written."""

from dataclasses import dataclass
from typing import Any

from grape.fragments.graph import Facts
from grape.runtime.evaluation import Evaluation


@dataclass
class Outcome:
    facts: Facts
    evaluation: Evaluation
    stats: dict[str, Any]
    notes: list[str]
