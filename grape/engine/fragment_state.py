"""One fragment during a run: the plugin's instance, its `g`, and what the plugin asks of the engine through `g`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.channels.bundled import Channels
from grape.engine.query import Query
from grape.engine.status import Status
from grape.errors import GrapeError
from grape.graph.bundle import Bundle
from grape.graph.partition import Partition
from grape.plugin.contraction import Contraction
from grape.plugin.fragment import Fragment, out_rows
from grape.plugin.narrowing import CheckedArray
from grape.plugin.parameters import instance_of
from grape.plugin.state import PARTS, Declaration
from grape.plugin.steps import Steps, name_of_step


class BundleState:
    """What the fragments of one bundle share during a run."""

    def __init__(self, query: Query, bundle: Bundle, partition: Partition, level: int) -> None:
        self.query, self.bundle, self.level = query, bundle, level
        self.superstep = 0  # on this level
        self.status = Status()  # of this bundle alone, in the superstep in progress
        self.steps: dict[int, Steps] = {}  # by place, of the fragments that have named one
        self.channels = Channels(query.plugin, query.parameters, bundle, partition)


class Parts(dict[str, Any]):
    """A fragment's part of each channel, by name. A variable or a queue is made when it is first asked for."""

    def __init__(self, channels: Channels, place: int, vertices: slice, g: Fragment) -> None:
        self._channels, self._place, self._vertices, self._g = channels, place, vertices, g
        self.update(channels.aggregates)
        self.update({name: channel.parts[place] for name, channel in channels.remote.items()})

    def __missing__(self, name: str) -> Any:
        if name in self._channels.queues:
            self[name] = self._channels.queues[name].part(self._place, self._g)
        else:
            self[name] = CheckedArray.of(self._channels.variables[name].values[self._vertices], name)
        return self[name]


class FragmentState:
    def __init__(self, worker: BundleState, place: int, partition: Partition) -> None:
        """`place` is the fragment's position in the worker's bundle."""
        query = worker.query
        self._worker, self.place = worker, place
        self.arrays = worker.bundle.fragments[place]
        self.begin, self.end = worker.bundle.bases[place : place + 2].tolist()  # of its vertices in the bundle
        self.seed, self.level = query.seed, worker.level
        self.reported: Array | None = None  # by the latest call
        self.contraction: Contraction | None = None  # from when it is asked for until `expand`
        self.g = Fragment(self.arrays, partition, query.needs, self)
        self.parts = Parts(worker.channels, place, slice(self.begin, self.end), self.g)
        self.plugin = instance_of(query.plugin, {**query.parameters, PARTS: self.parts})
        for name, value in vars(self.plugin).items():
            if isinstance(value, Declaration):
                raise GrapeError(f"{name}: declare a {type(value).__name__} in the class body, and not in __init__")

    def refresh(self) -> None:
        """Catch up with the arrays, which an update may have edited."""
        self.g._refresh()
        for channel in self._worker.channels.queues.values():
            if self.place in channel.parts:
                channel.parts[self.place].follow(self.g.inner, *out_rows(self.g))

    def share_of(self, vertices: Array) -> Array:
        """This fragment's share of some sorted vertices of the bundle, as local ones."""
        if len(self._worker.bundle.fragments) == 1:
            return vertices
        low, high = vertices.searchsorted(np.array((self.begin, self.end), np.int32))
        return vertices[low:high] - np.int32(self.begin)

    def id_of(self, vertex: int) -> Any:
        """The user's id of a local vertex."""
        return self.arrays.ids.objects(self.g.index[vertex : vertex + 1])[0]

    # What follows is the `Controls` of a `Fragment`.

    @property
    def superstep(self) -> int:
        return self._worker.superstep

    def again(self) -> None:
        self._worker.status.again = True

    @property
    def steps(self) -> Steps | None:
        return self._worker.steps.get(self.place)

    def name_step(self, when: str, method: Callable[..., None] | None) -> None:
        name = "" if method is None else name_of_step(method, self.plugin)
        setattr(self.steps or self._worker.steps.setdefault(self.place, Steps()), when, name)

    def stop(self) -> None:
        self._worker.status.stop = True

    def contract(self, contraction: Contraction) -> None:
        self.contraction = contraction
        self._worker.status.contract = True

    def report(self, vertices: Array) -> None:
        vertices = np.array(vertices, np.int32).ravel()  # a copy, since the plugin may go on to reuse its buffer
        self.reported = vertices if self.reported is None else np.concatenate((self.reported, vertices))

    def changed(self, variable: Array) -> Array:
        channels = self._worker.channels
        for name, part in self.parts.items():
            if part is variable and name in channels.variables:
                return self.share_of(channels.sorter.distinct(channels.variables[name].altered))
        raise TypeError("g.changed takes one of the plugin's variables, as in g.changed(self.distance)")

    def border(self) -> Array:
        bundle, mine = self._worker.bundle, slice(self.begin, self.end)
        return np.flatnonzero((bundle.copies.first[mine] >= 0) | (bundle.owners.first[mine] >= 0)).astype(np.int32)
