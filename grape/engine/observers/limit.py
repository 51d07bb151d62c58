"""Stopping a plugin that does not converge."""

from grape.engine.channels.variables import NO_VERTICES
from grape.engine.computation import Computation, Observer
from grape.errors import NoConvergence
from grape.plugin import registry


def default_limit(vertices: int) -> int:
    """News may cross a border at every step of the longest path, and in several phases."""
    return 10_000 + 10 * vertices


class Limit(Observer):
    def __init__(self, supersteps: int) -> None:
        self._supersteps = supersteps

    def after_superstep(self, computation: Computation, due: bool) -> None:
        if computation.query.superstep <= self._supersteps:
            return
        installed_as = registry.name_of("algorithm", computation.query.plugin)
        if installed_as:  # its user is not its author, and cannot change how its values move
            raise NoConvergence(
                f"{installed_as} had not converged after {self._supersteps:,} supersteps. Raise --max-supersteps"
            )
        raise NoConvergence(
            f"no fixpoint after {self._supersteps:,} supersteps: {_cause(computation)}. "
            "Values must move one way only. If the run needs more supersteps, raise --max-supersteps"
        )


def _cause(computation: Computation) -> str:
    """Collective."""
    mine: dict[str, str] = {}
    for state in computation.fragments:
        for name, channel in computation.worker.channels.variables.items():
            altered = state.changed(state.parts[name]) if channel.in_use else NO_VERTICES
            if len(altered):
                mine.setdefault(name, f"{name} (at vertex {state.id_of(altered[0])!r})")
        mine |= {name: name for name, queue in computation.worker.channels.queues.items() if queue.holding}
        for name, remote in computation.worker.channels.remote.items():
            if remote.has_news(state.place):
                mine[name] = name
    moving = {name: text for theirs in reversed(computation.comm.allgather(mine)) for name, text in theirs.items()}
    causes = []
    if moving:
        causes.append(f"{', '.join(moving.values())} keeps changing")
    if computation.status and computation.status.again:
        names_steps = computation.comm.any(any(steps.following for steps in computation.worker.steps.values()))
        causes.append(f"it keeps calling {'g.then' if names_steps else 'g.again'}()")
    return " and ".join(causes) or "the plugin still has work"
