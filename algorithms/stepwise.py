"""What `scc`, `msf`, `louvain` and `leiden` share: steps that all fragments take together, and questions to owners."""

from collections.abc import Callable

import numpy as np

import grape

Step = Callable[[grape.Fragment], None]

FEW_ARCS = 1 << 16  # a contracted graph with no more than this is finished on one fragment


@grape.kernel(boundscheck=False, allocates=False)
def arcs_between(g: grape.Fragment, labels: np.ndarray) -> int:
    """How many of the fragment's arcs join two different labels, neither of which is -1."""
    count = 0
    for u in range(g.inner):
        own = labels[u]
        if own >= 0:
            for v in g.neighbors(u):
                count += (labels[v] >= 0) & (labels[v] != own)
    return count


class Stepwise(grape.Algorithm):
    """A plugin written as methods that each take one superstep, and name the next with `then`.

    Only the next step's name is kept, so a checkpoint can fall between any two.
    """

    _values = grape.Lists(np.int64)
    _members = grape.Messages(np.int64, merge=grape.MIN)
    _arcs_above = grape.Aggregate(np.int64)
    _next_step: str | None = None

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        step, self._next_step = self._next_step, None
        if step is not None:
            getattr(self, step)(g)

    def then(self, g: grape.Fragment, step: Step) -> None:
        """Call this method in the next superstep. All fragments must name the same."""
        self._next_step = step.__name__
        g.again()

    def offer(self, g: grape.Fragment, values: np.ndarray) -> None:
        """Answer questions about an inner vertex u with values[u], as it stands at the end of a superstep."""
        self._values.offer(np.arange(g.inner + 1), values)

    def ask(self, g: grape.Fragment, indices: np.ndarray, step: Step) -> None:
        """Ask for the offered values of any vertices of the graph. `step` finds them in `answers`."""
        self._has_asked = len(indices) > 0
        if self._has_asked:  # if no fragment asks, the superstep is spared three shuffles
            self._values.fetch(indices)
        self.then(g, step)

    @property
    def answers(self) -> np.ndarray:
        return self._values.fetched[1] if self._has_asked else np.empty(0, np.int64)

    def find_smallest(
        self, g: grape.Fragment, groups: np.ndarray, members: np.ndarray, smallest: np.ndarray, step: Step
    ) -> None:
        """Say that members[i] is in groups[i], both indices. `step` finds each group's smallest member in `answers`.

        `smallest` has what this fragment knows already of the group that each inner vertex names, and is completed.
        """
        self._members.send(groups, members)
        self._finding = groups, smallest, step.__name__
        self.then(g, self._tell_smallest)

    def _tell_smallest(self, g: grape.Fragment) -> None:
        groups, smallest, step = self._finding
        del self._finding
        named, members = self._members.received
        smallest[named] = np.minimum(smallest[named], members)
        self.offer(g, smallest)
        self.ask(g, groups, getattr(self, step))

    def measure_contraction(self, g: grape.Fragment, labels: np.ndarray) -> None:
        """Call this at least a superstep before `fragments_above`."""
        self._arcs_above.add(arcs_between(g, labels))

    @property
    def fragments_above(self) -> int | None:
        """What to pass to `g.contract`: 1 if the contracted graph is too small to be worth its supersteps."""
        return 1 if self._arcs_above.value <= FEW_ARCS else None
