"""Watching each call of a plugin for writes that break its contract. `--debug` and `grape check` use this."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.engine.channels.merging import merged
from grape.engine.channels.variables import VariableChannel
from grape.engine.computation import Computation, Observer
from grape.engine.fragment_state import FragmentState
from grape.plugin.merges import OWNER


class Violation(NamedTuple):
    kind: Literal["direction", "unreported"]  # a value moved against its merge rule, or g.report left a write out
    variable: str
    method: str
    text: str


class ContractChecks(Observer):
    def __init__(self, tell: Callable[[Violation], None]) -> None:
        self._tell = tell

    def start(self, computation: Computation) -> None:
        computation.worker.wrapper = functools.partial(self._checked_call, computation.worker.channels.variables)

    def _checked_call(
        self, variables: dict[str, VariableChannel], state: FragmentState, method: str, call: Callable[[], Any]
    ) -> Any:
        before = {name: np.array(state.parts[name]) for name in variables}
        # Any other method may start over, provided that it resets all copies alike.
        is_evaluating = method in ("peval", "inceval", state.steps and state.steps.inceval)
        returned = call()
        where = f"in {method} on fragment {state.g.number}, superstep {state.superstep}"
        for name, channel in variables.items():
            old, new = before[name], np.asarray(state.parts[name])
            is_nan_as_before = (old != old) & (new != new)
            written = np.flatnonzero(_any_entry((old != new) & ~is_nan_as_before))
            backwards = written[_moved_backwards(channel, old[written], new[written])]
            if len(backwards) and is_evaluating:
                v = backwards[0]
                moved = f"{name} of vertex {state.id_of(v)!r} went from {old[v]} to {new[v]} {where}"
                text = f"{moved}, against its merge rule {channel.variable.merge}"
                self._tell(Violation("direction", name, method, text))
            missed = _unreported(channel, state, written)
            if len(missed):
                text = (
                    f"{name} of border vertex {state.id_of(missed[0])!r} was written {where}, but left out of g.report"
                )
                self._tell(Violation("unreported", name, method, text))
        return returned


def _any_entry(flags: Array) -> Array:
    return np.asarray(flags.any(axis=tuple(range(1, flags.ndim))))


def _moved_backwards(channel: VariableChannel, old: Array, new: Array) -> Array:
    merge = channel.variable.merge
    if merge is OWNER or channel.resets:
        return np.zeros(len(old), np.bool_)
    return _any_entry(merged(old, new, merge, channel.variable.name) != new)


def _unreported(channel: VariableChannel, state: FragmentState, written: Array) -> Array:
    if state.reported is None:
        return written[:0]
    # Where values go only to the owner, a write to an inner vertex is never sent.
    sent = written if channel.tells_copies else written[written >= state.g.inner]
    return np.setdiff1d(np.intersect1d(sent, state.g.border), state.reported)
