"""What `graph.watch` gives."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from grape.errors import GrapeError
from grape.graph.ids import VertexIds
from grape.graph.values import concatenate, take
from grape.results.result import Result
from grape.results.rows import joined, row_count, rows_at, without_old

if TYPE_CHECKING:
    from grape.frontends.python.update_tasks import QueryChanges


class StandingQuery:
    """An answer that follows its graph's updates. Reading it never waits for another rank.

    >>> with grape.load(nx.path_graph(4)) as graph:
    ...     hops = graph.watch("bfs", source=0)
    ...     graph.update(add=[(0, 3)])
    >>> hops.result.to_dict(), hops.changes.to_dict()
    ({0: 0, 1: 1, 2: 2, 3: 1}, {3: 1})
    """

    def __init__(self, first: Result, no_changes: Result, nodes: list[Any] | None, end: Callable[[], None]) -> None:
        self._whole, self._changes, self._nodes, self._end = first, no_changes, nodes, end
        self._stats, self._notes, self._can_list = first.stats, first.notes, first._can_list
        self._patches: list[Result] = []  # the changes since `_whole`
        self._patch_rows = 0
        self._batches: list[dict[str, Any]] = []
        self._failure: BaseException | None = None

    @property
    def result(self) -> Result:
        """All rows, as a fresh run on the present graph would give them.

        Its `stats["batches"]` has `seconds`, `supersteps`, `changed` and `incremental` for each batch so far.

        >>> with grape.load(nx.path_graph(3)) as graph:
        ...     pieces = graph.watch("wcc")
        ...     graph.update(remove=[(0, 1)])
        >>> pieces.result.to_dict(), pieces.result.stats["batches"][-1]["incremental"]
        ({0: 0, 1: 1, 2: 1}, True)
        """
        self._apply_patches()
        return self._as_result(self._whole)

    @property
    def changes(self) -> Result:
        """The rows that the last batch changed or brought. Rows for edges, and listings, have a column `removed`.

        >>> with grape.load(nx.path_graph(3)) as graph:
        ...     triangles = graph.watch("triangles")
        ...     graph.update(add=[(1, 3), (2, 3)])
        >>> triangles.changes.to_dict(), triangles.changes.value
        ({1: 1, 2: 1, 3: 1}, 1)
        """
        return self._as_result(self._changes)

    def close(self) -> None:
        """Stop following the graph. The last answer stays.

        >>> with grape.load(nx.path_graph(2)) as graph:
        ...     pieces = graph.watch("wcc")
        ...     pieces.close()
        ...     graph.update(remove=[(0, 1)])
        >>> pieces.result.to_dict()
        {0: 0, 1: 0}
        """
        self._end()

    def __repr__(self) -> str:
        return f"<StandingQuery {self._stats['algorithm']}, after {len(self._batches):,} batch(es)>"

    def _follow(self, news: "QueryChanges") -> None:
        self._changes, facts = news.changes, news.changes._facts
        self._batches.append(news.step._asdict())
        self._stats = self._stats | {"vertices": facts.vertices, "edges": facts.edges, "loops": facts.loops}
        if news.whole is not None:
            self._whole, self._patches, self._patch_rows = news.whole, [], 0
            return
        self._patches.append(news.changes)
        self._patch_rows += 100 + row_count(news.changes._table or {})  # an empty one takes as much memory as these
        if self._patch_rows > 10_000 + row_count(self._whole._table or {}):
            self._apply_patches()

    def _apply_patches(self) -> None:
        if self._patches:
            self._whole, self._patches, self._patch_rows = _patched([self._whole, *self._patches]), [], 0

    def _as_result(self, rows: Result) -> Result:
        if self._failure is not None:
            raise GrapeError(f"this query no longer stands, and its answer is out of date: {self._failure!r}")
        stats = self._stats | {"batches": list(self._batches)}
        ids = rows._ids if self._nodes is None else replace(rows._ids, nodes=self._nodes)
        return replace(rows, stats=stats, notes=self._notes, _ids=ids, _can_list=self._can_list)


def _patched(parts: list[Result]) -> Result:
    """The latest row of each vertex, and the latest value."""
    if parts[0]._table is None:
        return parts[-1]
    rows = joined([without_old(part._table or {}) for part in parts])
    named = np.concatenate([np.asarray(part._ids.indices) for part in parts])
    picks = _last_of_each(named)
    ids = VertexIds(take(concatenate([part._ids.sorted for part in parts]), picks), parts[-1]._ids.nodes, named[picks])
    return replace(parts[-1], _ids=ids, _table=rows_at(rows, _last_of_each(rows["vertex"].values)))


def _last_of_each(keys: Any) -> Any:
    """Where each distinct key stands last, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    return order[np.append(np.diff(keys[order]) > 0, True)[: len(keys)]]
