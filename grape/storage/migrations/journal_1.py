"""In a journal of version 1, adding an edge set its weight, and a new edge without one weighed 1."""

from typing import Any

from grape.updates.batch import REMOVE, SET


def as_version_2(entry: dict[str, Any]) -> dict[str, Any]:
    actions = [REMOVE if removes else SET for removes in entry["removes"]]
    return entry | {"actions": actions, "columns": {}, "default_weight": 1.0}
