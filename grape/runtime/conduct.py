"""Watching each call of a plugin for writes that break its contract. `--debug` and `grape check` use this."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.fragments.ids import VertexIds
from grape.plugin.state import MAX, MIN, OR, OWNER
from grape.runtime.channels import TO_COPIES, VariableChannel
from grape.runtime.worker import Seat, Worker


class Breach(NamedTuple):
    kind: str  # "direction" or "unreported"
    variable: str
    method: str
    text: str


def watch(worker: Worker, ids: VertexIds, tell: Callable[[Breach], None]) -> None:
    variables = {name: c for name, c in worker.channels.items() if isinstance(c, VariableChannel)}

    def around(seat: Seat, method: str, call: Callable[[], Any]) -> Any:
        before = {name: seat[name].copy() for name in variables}
        returned = call()
        where = f"in {method} on fragment {seat.g.number}, superstep {seat.superstep}"
        for name, channel in variables.items():
            old, new = before[name], seat[name]
            written = np.flatnonzero(_by_vertex((old != new) & ((old == old) | (new == new))))
            # A new phase may start over, provided that it resets all copies alike.
            wrong = written[_against(channel, old[written], new[written])] if method != "next_phase" else written[:0]
            if len(wrong):
                v = wrong[0]
                moved = f"{name} of vertex {ids[seat.g.index[v]]!r} went from {old[v]} to {new[v]} {where}"
                tell(Breach("direction", name, method, f"{moved}, against its merge rule {channel.variable.merge}"))
            if seat.reported is not None:
                # Where values go only to the owner, a write to an inner vertex is never sent.
                sent = written if TO_COPIES in channel.directions else written[written >= seat.g.inner]
                missed = np.setdiff1d(np.intersect1d(sent, seat.g.border), seat.reported)
                if len(missed):
                    what = f"{name} of border vertex {ids[seat.g.index[missed[0]]]!r} was written {where}"
                    tell(Breach("unreported", name, method, f"{what}, but left out of g.report"))
        return returned

    worker.around = around


def _by_vertex(flags: Array) -> Array:
    return np.asarray(flags.any(axis=tuple(range(1, flags.ndim))))


def _against(channel: VariableChannel, old: Array, new: Array) -> Array:
    merge = channel.variable.merge
    if merge is OWNER or channel.resets:
        return np.zeros(len(old), np.bool_)
    known = {MIN: np.minimum, MAX: np.maximum, OR: np.bitwise_or}.get(merge)
    pairs = zip(old.reshape(-1), new.reshape(-1), strict=True)
    merged = known(old, new) if known else np.array([merge.function(*pair) for pair in pairs], old.dtype)
    return _by_vertex(merged.reshape(new.shape) != new)
