"""How the built-in algorithms go on from what their earlier versions saved.

As a plugin's own `upgrade` does, a function here runs on every fragment in place of the superstep that was to come, and
only the first level of a contracted run is handed to it. A version that has none starts its evaluation again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.engine.status import Status
from grape.plugin.algorithm import Algorithm, defines
from grape.plugin.fragment import Fragment


class Saved(NamedTuple):
    """One fragment's state. The first three are the arguments of `Algorithm.upgrade`."""

    attributes: dict[str, Any]
    variables: dict[str, Array]
    changed: Array
    status: Status


Continuation = Callable[[Any, Fragment, Saved], None]


class Upgrade(NamedTuple):
    go_on: Continuation
    is_restored: bool  # the state has kept its layout, so it is put back first, and only the next step must be found
    suits: Callable[[dict[str, Any]], bool] = lambda parameters: True


_UPGRADES: dict[tuple[str, int], Upgrade] = {}


def is_built_in(plugin: type[Algorithm]) -> bool:
    return _built_in(plugin) is not None


def upgrade_of(plugin: type[Algorithm], version: int, parameters: dict[str, Any]) -> Upgrade | None:
    """The plugin's own `upgrade`, or else what takes its place here."""
    if defines(plugin, "upgrade"):
        return Upgrade(lambda instance, g, saved: plugin.upgrade(instance, g, version, *saved[:3]), False)
    upgrade = _UPGRADES.get((_built_in(plugin) or "", version))
    return upgrade if upgrade and upgrade.suits(parameters) else None


def _built_in(plugin: type[Algorithm]) -> str | None:
    """The name of the built-in that the plugin is, or that it has its version from."""
    bases = (base for base in plugin.__mro__ if base.__module__.startswith("grape_algorithms."))
    base: Any = next(bases, None)
    return base.__name__ if base and base._traits.version == plugin._traits.version else None


def _upgrades(version: int, *names: str, restored: bool = False) -> Callable[[Continuation], None]:
    return lambda go_on: _UPGRADES.update({(name, version): Upgrade(go_on, restored) for name in names})


@_upgrades(1, "Sssp")
def _sssp(plugin: Any, g: Fragment, saved: Saved) -> None:
    """The saved distances are lengths of real paths, so the search can go on from all of them."""
    plugin.distance[: g.inner] = saved.variables["distance"].view(np.float64)[: g.inner]
    plugin.start(g, np.flatnonzero(plugin.distance < np.inf).astype(np.int32))


@_upgrades(1, "Bfs")
def _bfs(plugin: Any, g: Fragment, saved: Saved) -> None:
    hops = saved.variables.get("_banded_hops", saved.variables["hops"]).view(np.int32)[: g.inner]
    plugin.link_afterwards(g)
    plugin.hops[: g.inner], plugin._found = hops, np.empty(g.size + 1, np.int32)
    plugin.go_on_queue(g, np.flatnonzero(hops != np.iinfo(np.int32).max).astype(np.int32))
    g.report(g.border)


_UPGRADES |= {(name, 2): _UPGRADES[name, 1] for name in ("Sssp", "Bfs")}


@_upgrades(1, "Betweenness")
def _betweenness_1(plugin: Any, g: Fragment, saved: Saved) -> None:
    old = saved.attributes
    _before_last_batch(plugin, g, saved, old["_score"], is_open=old["_forward"] or len(old["_levels"]) > 1)


def _betweenness_2(plugin: Any, g: Fragment, saved: Saved) -> None:
    """Its stage was a member of an enum that counted from 1: idle, measuring, counting and going back."""
    old = saved.attributes
    [stage] = old["_stage"].items
    _before_last_batch(plugin, g, saved, old["_scores"].items[0], is_open=stage != 1)


def _before_last_batch(plugin: Any, g: Fragment, saved: Saved, scores: Array, is_open: bool) -> None:
    """A batch of sources that is open is searched again, so what it has added to the scores is taken back."""
    old = saved.attributes
    plugin._scores[: g.inner], plugin.searched = scores, old.get("_done", 0)
    if not is_open:
        return
    plugin.searched = (old["_done"] - 1) // plugin.lanes * plugin.lanes
    if "_owed" in saved.variables:  # it is missing until its first use
        owed = saved.variables["_owed"].view(np.float64).reshape(g.size, plugin.lanes)[: g.inner]
        vertices, lanes = np.nonzero(owed)
        paths = old["_paths"][vertices, lanes]
        sources = np.asarray(old["_sources"][plugin.searched : old["_done"]])
        added = paths * (owed[vertices, lanes] - 1 / paths) * (g.index[vertices] != sources[lanes])
        plugin._scores[: g.inner] -= np.bincount(vertices, added, g.inner)


# An undirected edge had its score in two halves on two fragments, which only a message could add up.
_UPGRADES["Betweenness", 2] = Upgrade(_betweenness_2, False, lambda parameters: not parameters["edges"])


@_upgrades(1, "Closeness", "Harmonic")
def _closeness(plugin: Any, g: Fragment, saved: Saved) -> None:
    """A source did not count itself. The last batch is searched again with weights, and is finished without."""
    old, done = saved.attributes, saved.attributes.get("_done", 0)
    plugin._sums[: g.inner], plugin.searched = old["_sums"], done
    if not done:
        return
    is_done = np.isin(g.index[: g.inner], old["_sources"][:done])
    plugin._sums[: g.inner, 0] += is_done
    if plugin.weighted:
        plugin.searched = (done - 1) // plugin.lanes * plugin.lanes
        return
    plugin._arrived = saved.variables["_arrived"].view(np.uint64)
    plugin._wave, plugin._touched = old["_wave"], old["_seeds"]
    plugin._level = g.superstep - old["_first_superstep"]
    plugin.inceval(g, saved.changed)
    g.report(g.border)


@_upgrades(1, "Cdlp")
def _cdlp(plugin: Any, g: Fragment, saved: Saved) -> None:
    plugin.peval(g)
    plugin._labels(g)[:] = saved.variables["_label"].view(np.int32)
    if not saved.status.stop:
        plugin.inceval(g, saved.changed)


@_upgrades(1, "Wcc")
def _wcc(plugin: Any, g: Fragment, saved: Saved) -> None:
    """Its labels had 32 bits, and those of the roots were in an array of their own."""
    piece = plugin._piece = saved.attributes["_piece"]
    plugin._components = np.empty(g.inner, np.int64)
    plugin._label[piece] = saved.attributes["_smallest"][piece]
    if len(saved.changed):
        np.minimum.at(plugin._label, piece[saved.changed], saved.variables["_label"].view(np.int32)[saved.changed])
    plugin._label[g.border] = plugin._label[piece[g.border]]


@_upgrades(2, "Wcc", restored=True)
def _wcc_2(plugin: Any, g: Fragment, saved: Saved) -> None:
    """Shortcuts that were on their way are dropped, and begin anew."""
    plugin._components = np.empty(g.inner, np.int64)
    plugin._offered.fetched = np.zeros(1, np.int64), np.empty(0, np.int64)
    plugin.inceval(g, saved.changed)


@_upgrades(1, "Core", restored=True)
def _core(plugin: Any, g: Fragment, saved: Saved) -> None:
    if g.superstep == 1:
        plugin._start(g)
    else:
        plugin.inceval(g, saved.changed)


@_upgrades(1, "Coloring", restored=True)
def _coloring(plugin: Any, g: Fragment, saved: Saved) -> None:
    """PEval keeps the colours that there are."""
    saved.attributes.pop("_state", None)
    plugin.peval(g)


@_upgrades(1, "Simulation", restored=True)
def _simulation(plugin: Any, g: Fragment, saved: Saved) -> None:
    plugin.inceval(g, saved.changed)
    g.converge(plugin.inceval, then=plugin._count)


@_upgrades(1, "Hits", restored=True)
def _hits(plugin: Any, g: Fragment, saved: Saved) -> None:
    if saved.status.stop:
        g.stop()
    elif g.superstep % 2:
        plugin.inceval(g, saved.changed)
    else:
        plugin._score_hubs(g)


@_upgrades(1, "CollaborativeFiltering", restored=True)
def _cf(plugin: Any, g: Fragment, saved: Saved) -> None:
    plugin._epoch = g.superstep // 2 - 1
    if g.superstep <= 2:
        (plugin._start if g.superstep == 1 else plugin._scale_ratings)(g)
    elif not saved.status.stop:
        (plugin._average if g.superstep % 2 else plugin._learn)(g)


@_upgrades(1, "SpectralTriangles", restored=True)
def _spectral(plugin: Any, g: Fragment, saved: Saved) -> None:
    lanczos = plugin._multiply, plugin._orthogonalise, plugin._extend
    if not saved.status.stop:
        (plugin._read_probes if plugin.method == "sketch" else lanczos[saved.attributes.pop("_stage")])(g)


@_upgrades(2, "Triangles", "Lcc", "KClique", restored=True)
def _triangles(plugin: Any, g: Fragment, saved: Saved) -> None:
    if g.superstep == 1:
        plugin.start(g)
    elif saved.attributes.get("_has_tried_pairs"):
        plugin._close_asked_pairs(g, saved.changed)
    elif saved.attributes["_is_waiting"]:
        plugin.next_batch(g)
    if g.superstep > 1:
        g.converge(plugin.inceval)


@_upgrades(1, "Truss", restored=True)
def _truss(plugin: Any, g: Fragment, saved: Saved) -> None:
    """Its stage was a member of an enum that counted from 1."""
    [stage] = saved.attributes.pop("_stage").items
    plugin._peeled.value = 1  # at worst, that makes one round without any edge
    if g.superstep == 1:
        plugin._start(g)
    elif stage == 1:
        plugin._count(g, saved.changed)
        g.converge(plugin._count, then=plugin._find_level)
    else:
        (plugin._raise_level, plugin._weaken, plugin._fetch, plugin._break_triangles)[stage - 2](g)


@_upgrades(2, "Subgraph", restored=True)
def _subgraph(plugin: Any, g: Fragment, saved: Saved) -> None:
    """It looked at loops after pruning, and counted symmetric matches one by one."""
    saved.attributes.pop("_stage", None)
    if "_blocks" not in saved.attributes:
        plugin._pairs[: g.inner] &= plugin.eligible_pairs(g)[: g.inner]
        plugin.prune(g)
        g.converge(plugin.inceval, then=plugin._count_candidates)
        return
    plugin._is_less, plugin._symmetries = np.zeros_like(plugin._arcs), 1
    if plugin._blocks.is_waiting:
        plugin._take_lists(g, saved.changed)
    g.converge(plugin._take_lists)


@_upgrades(1, "Msf", "Louvain", "Leiden", restored=True)
def _named_step(plugin: Any, g: Fragment, saved: Saved) -> None:
    """These kept the name of their next step themselves, and lists from before if they had asked for none."""
    old = saved.attributes
    if not old.pop("_has_asked", True):
        plugin._values.fetched = np.zeros(1, np.int64), np.empty(0, np.int64)
    if "_grouping" in old:
        plugin._grouping = old["_grouping"][:2]
    if old.pop("_after_moves", None) == "_contract_parts" and "_slots" not in old:
        plugin._is_refining = False
    old.pop("_finding", None)
    step = "_contract" if saved.status.contract else old.pop("_next_step")
    if step:
        getattr(plugin, step)(g)
    else:
        g.stop()
