"""What is evaluated: a plugin with its parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from grape.plugin.algorithm import Algorithm
from grape.plugin.fragment import Fragment
from grape.transport.communicator import Meter


@dataclass
class Query:
    """A plugin with its parameters, and how far its run has come."""

    plugin: type[Algorithm]
    parameters: dict[str, Any]
    seed: int
    superstep: int = 0  # those that are over, on all levels of contraction
    traffic: Meter = field(default_factory=Meter)  # of this rank's exchanges
    message_bytes: int = 0  # between fragments, also those on this rank
    fragment_type: Callable[..., Fragment] = Fragment  # makes the plugin's `g`
