"""Which of a plugin's methods the engine calls next. Only their names are kept, so a checkpoint can hold them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Steps:
    """What one fragment has named with `g.then` and `g.converge`. An empty name stands for the plugin's own method."""

    following: str = ""  # is called once, in the next superstep, in place of IncEval
    inceval: str = ""  # is IncEval until the fixpoint
    at_fixpoint: str = ""  # is called once, in place of `next_phase`

    def take(self, method: str, arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
        """The method that stands for the one that is due, and its arguments after `g`."""
        if method == "inceval":
            step, self.following = self.following, ""
            return (step, ()) if step else (self.inceval or method, arguments)
        if method == "next_phase":
            step, self.inceval, self.at_fixpoint = self.at_fixpoint, "", ""
            return step or method, ()
        return method, arguments


def name_of_step(method: Callable[..., Any], plugin: object) -> str:
    name = getattr(method, "__name__", "")
    if not inspect.ismethod(method) or getattr(plugin, name, None) != method:
        raise TypeError(f"a step must be a method that self has under its own name, such as self.count, not {method!r}")
    if method.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise TypeError(f"{name} must be a plain method: with yield or async it never runs")
    return name
