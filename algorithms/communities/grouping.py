"""Grouping vertices by their values in a column, which is how `louvain` and `leiden` start from an earlier answer.

A value has a 64-bit key, and the key picks a vertex as its meeting place. Each fragment tells that vertex its own
smallest index with the key, and hears back the smallest of all.
"""

import hashlib

import numpy as np

import grape

from ..stepwise import Step, Stepwise

CLAIM = np.dtype([("key", np.int64), ("index", np.int64)])


def keys_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A key for each value of a column, and whether there is a value. Numbers and times are their own keys."""
    if values.dtype.hasobject:
        texts, places = np.unique(values, return_inverse=True)
        digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        return np.frombuffer(digests, np.int64)[places], values != ""
    if values.dtype.kind == "f":
        values = values + 0.0  # turns -0.0 into 0.0
    return values.view(np.int64), ~np.isnan(values)


class Grouping(Stepwise):
    _claims = grape.Messages(CLAIM)
    _verdicts = grape.Messages(np.int64)
    _group = grape.Variable(np.int64, -1, grape.OWNER)

    def group_by(self, g: grape.Fragment, vertices: np.ndarray, keys: np.ndarray, step: Step) -> None:
        """Group these inner vertices by their keys, and leave the others alone.

        `step` finds in `self._group` the smallest index in each local vertex's group.
        """
        by_index = np.argsort(g.index[vertices])
        vertices = vertices[by_index]
        distinct, firsts, places = np.unique(keys[by_index], return_index=True, return_inverse=True)
        claims = np.empty(len(distinct), CLAIM)
        claims["key"], claims["index"] = distinct, g.index[vertices[firsts]]
        self._claims.send((grape.uniform(0, distinct) * g.vertices).astype(np.int64), claims)
        self._grouping = vertices, vertices[firsts][places], step.__name__
        self.then(g, self._settle_claims)

    def _settle_claims(self, g: grape.Fragment) -> None:
        _, claims = self._claims.received  # those with one key arrive together, the smallest index first
        _, firsts, places = np.unique(claims["key"], return_index=True, return_inverse=True)
        self._verdicts.send(claims["index"], claims["index"][firsts][places])
        self.then(g, self._join_groups)

    def _join_groups(self, g: grape.Fragment) -> None:
        vertices, their_claimants, step = self._grouping
        del self._grouping
        claimants, smallest = self._verdicts.received
        self._group[: g.inner] = g.index[: g.inner]
        self._group[claimants] = smallest
        self._group[vertices] = self._group[their_claimants]
        self.then(g, getattr(self, step))
