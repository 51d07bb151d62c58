"""Calling the plugin on each fragment of one bundle."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.engine.channels.variables import NO_VERTICES
from grape.engine.channels.wire import Writer
from grape.engine.fragment_state import BundleState, FragmentState
from grape.engine.query import Query
from grape.engine.shuffles.plain import neighbors_of
from grape.engine.status import Status
from grape.graph.bundle import Bundle
from grape.graph.partition import Partition
from grape.plugin.faults import blamed_on_plugin, plugin_fault

Call: TypeAlias = tuple[FragmentState, tuple[Any, ...]]  # with the arguments that follow `g`
Wrapper: TypeAlias = Callable[[FragmentState, str, Callable[[], Any]], Any]  # takes the method's name, and calls it


class Worker(BundleState):
    def __init__(self, query: Query, bundle: Bundle, partition: Partition, level: int) -> None:
        self.written: Array | None = None  # the vertices that the latest calls reported, or None if one did not
        self.changed = NO_VERTICES  # the vertices that the latest exchange altered
        self.writer = Writer(len(neighbors_of(bundle)))  # of its messages across the border
        self.wrapper: Wrapper | None = None  # around each call, for checks
        with blamed_on_plugin("starting"):
            super().__init__(query, bundle, partition, level)
            skips_empty = query.plugin._traits.skip_empty
            places = [place for place, f in enumerate(bundle.fragments) if f.inner or not skips_empty]
            self.fragments = [FragmentState(self, place, partition) for place in places]

    def release(self) -> None:
        """Cut the cycles between the worker and its fragments. Python's collector would free their arrays only after
        many runs, since it counts objects and not bytes. A `g` that the plugin has let out stays readable."""
        for state in self.fragments:
            del state.g, state.plugin, state.parts
        for channel in self.channels.remote.values():
            channel.parts.clear()
        del self.fragments, self.channels

    def peval(self) -> None:
        self.call_each("peval", [(state, ()) for state in self.fragments])

    def inceval(self, everywhere: bool) -> None:
        """Call IncEval on every fragment that got news or in which a vertex waits, or on all."""
        calls = []
        for state in self.fragments:
            changed = state.share_of(self.changed)
            if everywhere or len(changed) or self.channels.has_work(state.place):
                calls.append((state, (changed,)))
        self.call_each("inceval", calls)

    def next_phase(self) -> None:
        has_step = any(steps.at_fixpoint for steps in self.steps.values())
        started = self.call_each("next_phase", [(state, ()) for state in self.fragments])
        self.status.new_phase = has_step or any(started)

    def count_superstep(self) -> None:
        self.superstep += 1

    def call_each(self, method: str, calls: Sequence[Call]) -> list[Any]:
        """Begin a superstep by calling one of the plugin's methods on some fragments, or the step named in its place.

        Gives what each returned.
        """
        self.status = Status()
        returned: list[Any] = []
        reports: list[Array] = []
        for state, arguments in calls:
            state.reported, name = None, method
            if state.place in self.steps:
                name, arguments = self.steps[state.place].take(method, arguments)
            try:
                call = getattr(state.plugin, name)
                if self.wrapper:
                    returned.append(self.wrapper(state, name, functools.partial(call, state.g, *arguments)))
                else:
                    returned.append(call(state.g, *arguments))
            except (Exception, SystemExit) as error:
                where = f"in {name} on fragment {state.g.number}, superstep {self.superstep}"
                raise plugin_fault(error, where + (f" of level {self.level}" if self.level else ""))  # noqa: B904
            if state.reported is not None:
                reports.append(state.reported + np.int32(state.begin) if state.begin else state.reported)
        for steps in self.steps.values():
            self.status.again |= bool(steps.following)
            self.status.awaits_fixpoint |= bool(steps.at_fixpoint)
        if len(reports) < len(calls):
            self.written = None
        else:
            self.written = reports[0] if len(reports) == 1 else np.concatenate([NO_VERTICES, *reports])
        return returned
