"""The plugin that is being checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grape.errors import GrapeError, PluginError
from grape.plugin import registry
from grape.plugin.algorithm import Plugin
from grape.plugin.partitioner import Partitioner
from grape.runtime.partitioning import name_and_parameters


@dataclass(frozen=True)
class Subject:
    wanted: Any  # as the user named it: a name, a file, a class, or a partitioner's instance
    plugin: Any  # its class
    parameters: dict[str, Any]  # those that the user gave
    seed: int
    oracle: Callable[..., Any] | None  # the caller's, which takes the place of the plugin's own

    @property
    def name(self) -> str:
        return registry.title(self.wanted)

    @property
    def edge_columns(self) -> tuple[str, ...]:
        return self.plugin._traits.edge_columns if issubclass(self.plugin, Plugin) else ()

    @property
    def has_oracle(self) -> bool:
        return self.oracle is not None or callable(getattr(self.plugin, "oracle", None))


def find_checked(wanted: Any) -> type[Plugin] | type[Partitioner]:
    """The class of an algorithm, a reducer or, failing those, a partitioner."""
    if isinstance(wanted, Partitioner):
        return type(wanted)
    name = name_and_parameters(wanted)[0] if isinstance(wanted, str) else wanted
    if name in registry.names("partitioner").keys() - registry.names("algorithm").keys():
        return registry.find("partitioner", name, Partitioner)
    try:
        return registry.find("algorithm", wanted, Plugin)
    except PluginError:
        raise
    except GrapeError:
        either: Any = (Plugin, Partitioner)
        return registry.find("algorithm", name, either)
