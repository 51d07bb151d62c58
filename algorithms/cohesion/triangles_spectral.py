"""An estimate of the triangles from the adjacency matrix A, ignoring direction and loops: trace(A^3) / 6.

`lanczos` adds up the cubes of the eigenvalues of largest magnitude. That is close on a social graph,
where a few eigenvalues dominate, and useless on a mesh or a road network, where none does. Each
fragment holds its rows of the Lanczos vectors. A step takes three supersteps: multiply by A, then
orthogonalise twice against all earlier vectors, with the inner products as aggregates.

`sketch` averages z' A^3 z over seeded vectors of random signs. That is unbiased on any graph, and
its standard error says how little or much that is worth. Each product by A is a pass over the edges.
"""

from typing import Any, Literal

import numpy as np

import grape

from ..centrality.adjacency_product import multiply

LANES = 8  # probes at a time
BREAKDOWN = 1e-8  # a Lanczos vector this short adds nothing, and a random one takes its place


@grape.kernel(boundscheck=False, fastmath=True)
def multiply_lanes(g: grape.Fragment, x: np.ndarray, out: np.ndarray) -> None:
    total = np.empty(LANES)
    for u in range(g.inner):
        total[:] = 0
        for v in g.neighbors(u):
            for lane in range(LANES):
                total[lane] += x[v, lane]
        for lane in range(LANES):
            out[u, lane] = total[lane]


class SpectralTriangles(
    grape.Algorithm,
    edges="undirected",
    weights="ignored",
    tolerance=1e-4,
    bounded=True,
    version=2,
    note="the result is an estimate: `triangles` gives the exact count",
):
    """An estimate of the number of triangles, from the top eigenvalues or from a sketch."""

    method: Literal["lanczos", "sketch"] = grape.parameter("lanczos", "lanczos or sketch")
    eigenvalues: int = grape.parameter(30, "for lanczos: how many, of largest magnitude", low=1, high=2000)
    probes: int = grape.parameter(128, "for sketch: how many random vectors", low=2)

    _vector = grape.Variable(np.float64, 0, grape.OWNER)
    _products = grape.Aggregate(np.float64, shape=lambda self: self._most_steps() + 1)  # the last is the squared norm
    _sketch = grape.Variable(np.float64, 0, grape.OWNER, shape=LANES)

    def _most_steps(self) -> int:
        return 2 * self.eigenvalues + 40

    def peval(self, g: grape.Fragment) -> None:
        if self.method == "sketch":
            self._estimates: list[float] = []
            self._probe(g)
            return
        steps = min(self._most_steps(), g.vertices)
        grape.require_memory(8 * steps * g.inner, "the Lanczos vectors", "Lower --eigenvalues")
        self._basis = np.zeros((steps, g.inner))
        self._matrix = np.zeros((len(self._basis) + 1, len(self._basis) + 1))  # A in the basis, which is tridiagonal
        self._size = self._restarts = 0
        self._restart(g)

    def _restart(self, g: grape.Fragment) -> None:
        self._restarts += 1
        self._work, self._fresh = grape.uniform(g.seed + self._restarts, g.index[: g.inner]) - 0.5, True
        self._add_products(g)
        g.then(self._orthogonalise)

    def _multiply(self, g: grape.Fragment) -> None:
        multiply(g, self._vector, self._work, 0.0, 0.0, 1.0, backwards=True)
        self._add_products(g)
        g.then(self._orthogonalise)

    def _orthogonalise(self, g: grape.Fragment) -> None:
        self._take_out_basis()
        self._add_products(g)
        g.then(self._extend)

    def _extend(self, g: grape.Fragment) -> None:
        self._take_out_basis()
        products = self._products.value
        norm = np.sqrt(max(products[-1] - np.square(products[:-1]).sum(), 0))
        if self._size == len(self._basis):
            return
        if norm < BREAKDOWN:
            self._restart(g)
        else:
            self._matrix[self._size, self._size - 1] = 0 if self._fresh else norm
            self._vector[: g.inner] = self._basis[self._size] = self._work / norm
            self._size, self._fresh = self._size + 1, False
            g.then(self._multiply)

    def _add_products(self, g: grape.Fragment) -> None:
        products = np.zeros(self._most_steps() + 1)
        products[: self._size], products[-1] = self._basis[: self._size] @ self._work, self._work @ self._work
        self._products.add(products)
        g.report(np.empty(0, np.int32))

    def _take_out_basis(self) -> None:
        products, last = self._products.value, self._size - 1
        self._work -= products[: self._size] @ self._basis[: self._size]
        if not self._fresh:
            self._matrix[last, last] += products[last]

    def _probe(self, g: grape.Fragment) -> None:
        """z' A^3 z is y' A y for y = A z. Any fragment can work out z, so only y is exchanged."""
        keys = (len(self._estimates) + np.arange(LANES)) * g.vertices + g.index[:, None]
        multiply_lanes(g, np.where(grape.uniform(g.seed, keys) < 0.5, -1.0, 1.0), self._sketch)
        g.then(self._read_probes)

    def _read_probes(self, g: grape.Fragment) -> None:
        product = np.empty((g.inner, LANES))
        multiply_lanes(g, self._sketch, product)
        self._estimates += np.einsum("ul,ul->l", product, self._sketch[: g.inner]).tolist()
        if len(self._estimates) < self.probes:
            self._probe(g)

    def partial(self, g: grape.Fragment) -> list[float] | None:
        return self._estimates[: self.probes] if self.method == "sketch" else None

    def assemble(self, partials: list[Any]) -> float | dict[str, float]:
        if self.method == "sketch":
            counts = np.sum(partials, axis=0) / 6
            return {"estimate": counts.mean(), "standard_error": counts.std(ddof=1) / np.sqrt(len(counts))}
        values = np.linalg.eigvalsh(self._matrix[: self._size, : self._size])[::-1]
        largest = np.argsort(-np.abs(values).round(8), kind="stable")[: self.eigenvalues]  # a tie goes to the positive
        return round(float(np.sum(values[largest] ** 3) / 6), 6) + 0.0  # adding 0 turns -0.0 into 0.0
