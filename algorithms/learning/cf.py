"""Collaborative filtering: matrix factorisation with biases, by stochastic gradient descent.

An arc is a rating, from a user to an item. Each vertex has two vectors, as a user and as an item, so
users and items may share ids. An undirected edge does not say which end is which, and so is learned both ways.
A rating is predicted as mean + user bias + item bias + user factors . item factors.

In an epoch each fragment makes one pass over its ratings, on its own copy of the vectors. The owner
of a vertex then moves it by the average of the fragments' updates, weighted by their numbers of
ratings: their sum would overshoot. The result therefore depends on the partition, though the
held-out tenth of the ratings does not. An epoch takes two supersteps.
"""

import numpy as np

import grape

HELD_OUT = 0.1
INITIAL_SPREAD = 0.2
USER, ITEM = range(2)


@grape.kernel(boundscheck=False)
def ratings_of(g: grape.Fragment) -> tuple[np.ndarray, np.ndarray]:
    pairs, values, count = np.empty((g.offsets[-1], 2), np.int32), np.empty(g.offsets[-1]), 0
    for u in range(g.inner):
        for v, rating in zip(g.neighbors(u), g.weights(u)):
            pairs[count, USER], pairs[count, ITEM], values[count] = u, v, rating
            count += 1
    return pairs[:count], values[:count]


@grape.kernel(boundscheck=False, fastmath=True)
def sweep(
    vectors: np.ndarray, pairs: np.ndarray, values: np.ndarray, order: np.ndarray, rate: float, penalty: float
) -> float:
    """One step for each rating in `order`. Entry 0 of a vector is the bias. Gives the sum of squared errors."""
    squares = 0.0
    for at in order:
        user, item = vectors[pairs[at, USER], USER], vectors[pairs[at, ITEM], ITEM]
        error = values[at] - user[0] - item[0]
        for f in range(1, len(user)):
            error -= user[f] * item[f]
        squares += error * error
        error = min(max(error, -4.0), 4.0)  # an outlier must not throw its user and item far off
        user[0] += rate * (error - penalty * user[0])
        item[0] += rate * (error - penalty * item[0])
        for f in range(1, len(user)):
            user[f], item[f] = (
                user[f] + rate * (error * item[f] - penalty * user[f]),
                item[f] + rate * (error * user[f] - penalty * item[f]),
            )
    return squares


class CollaborativeFiltering(
    grape.Algorithm,
    needs_direction=True,
    two_sided=True,
    weights="narrow",
    partition_dependent=True,
    bounded=True,
    version=2,
):
    """Latent factors and biases of users and items, from ratings."""

    factors: int = grape.parameter(8, "the length of a vector", low=1, high=4096)
    epochs: int = grape.parameter(30, "passes over the ratings", low=1)
    rate: float = grape.parameter(0.05, "the learning rate, for ratings scaled to a deviation of 1", low=0, high=1)
    penalty: float = grape.parameter(0.04, "how strongly vectors are pulled towards zero", low=0, high=1)

    _vectors = grape.Variable(np.float64, 0, grape.OWNER, shape=lambda self: (2, 1 + self.factors))
    _update = grape.Variable(np.float64, 0, grape.SUM, shape=lambda self: (2, 2 + self.factors))  # then its weight
    _moments = grape.Aggregate(np.float64, shape=2)
    _spread = grape.Aggregate(np.float64)

    def validate(self, graph: grape.Facts) -> None:
        if not graph.weighted:
            raise grape.GrapeError(f"cf needs ratings as the edges' weights, and {graph.name} has none")

    def peval(self, g: grape.Fragment) -> None:
        # The two variables, and three copies of the vectors in an epoch.
        grape.require_memory(5 * 16 * g.size * self.factors, "the vectors", "Lower --factors")
        self._pairs, self._values = ratings_of(g)
        ends = g.index[self._pairs] if g.directed else np.sort(g.index[self._pairs])  # an edge is held out both ways
        held = grape.uniform(g.seed, ends @ np.array([g.vertices, 1])) < HELD_OUT
        self._train, self._test = np.flatnonzero(~held), np.flatnonzero(held)
        self._uses = np.stack([np.bincount(ends, minlength=g.size) for ends in self._pairs[self._train].T], axis=1)
        self._moments.add((len(self._train), self._values[self._train].sum()))
        self._update[:, :, -1] = self._uses
        g.then(self._start)

    def _start(self, g: grape.Fragment) -> None:
        """Seeded small factors, and none for a role in which a vertex has no rating."""
        count, total = self._moments.value
        self._mean, self._epoch = total / max(count, 1), 0
        self._values -= self._mean
        self._spread.add(np.square(self._values[self._train]).sum())
        keys = g.index[: g.inner, None] * 2 * self.factors + np.arange(2 * self.factors)
        noise = 2 * grape.uniform(g.seed + 1, keys).reshape(g.inner, 2, self.factors) - 1
        self._vectors[: g.inner, :, 1:] = INITIAL_SPREAD * noise * (self._update[: g.inner, :, -1:] > 0)
        self._update[: g.inner] = 0
        g.then(self._scale_ratings)

    def _scale_ratings(self, g: grape.Fragment) -> None:
        self._scale = np.sqrt(self._spread.value / max(self._moments.value[0], 1)) or 1.0
        self._values /= self._scale
        self._learn(g)

    def _learn(self, g: grape.Fragment) -> None:
        vectors = self._vectors.copy()
        order = np.random.default_rng([g.seed, g.number, self._epoch]).permutation(self._train)
        rate = self.rate * (1 - 0.8 * self._epoch / self.epochs)
        sweep(vectors, self._pairs, self._values, order, rate, self.penalty)
        self._update[:, :, :-1] = (vectors - self._vectors) * self._uses[:, :, None]
        self._update[:, :, -1] = self._uses
        g.then(self._average)

    def _average(self, g: grape.Fragment) -> None:
        update = self._update[: g.inner]
        self._vectors[: g.inner] += update[:, :, :-1] / np.maximum(update[:, :, -1:], 1)
        update[:] = 0
        self._epoch += 1
        if self._epoch < self.epochs:
            g.then(self._learn)
        else:
            g.stop()

    def partial(self, g: grape.Fragment) -> np.ndarray:
        parts = (self._train, self._test)
        return np.array([(sweep(self._vectors, self._pairs, self._values, at, 0.0, 0.0), len(at)) for at in parts])

    def assemble(self, partials: list[np.ndarray]) -> dict[str, float | None]:
        train, test = (self._scale * np.sqrt(squares / n) if n else None for squares, n in np.sum(partials, axis=0))
        if train is not None and not np.isfinite(train):
            raise grape.GrapeError("the descent diverged. Lower --rate")
        return {"train_rmse": train, "test_rmse": test, "mean": self._mean}

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        biases, factors = self._vectors[:, :, 0] * self._scale, self._vectors[:, :, 1:] * np.sqrt(self._scale)
        return {
            "user_bias": biases[:, USER],
            "item_bias": biases[:, ITEM],
            "user": factors[:, USER],
            "item": factors[:, ITEM],
        }
