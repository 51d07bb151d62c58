"""The ids of all vertices, for the callers that do not use the vertex map yet."""

from types import SimpleNamespace
from typing import Any

from grape.transport.communicator import Communicator


def bridged(loaded: Any, comm: Communicator) -> Any:
    loaded.catalog = SimpleNamespace(facts=loaded.facts, ids=loaded.vertex_map.gathered(comm))
    return loaded
