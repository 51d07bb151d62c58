"""Grouping vertices by their values in a column, which is how `louvain` and `leiden` start from an earlier answer.

A value has a 64-bit key, and the key picks a vertex as its meeting place. Each fragment tells that vertex its own
smallest index with the key, and hears back the smallest of all.
"""

import hashlib

import numpy as np

import grape

CLAIM = np.dtype([("key", np.int64), ("index", np.int64)])
Claimants = tuple[np.ndarray, np.ndarray]  # inner vertices, and for each the one that claims its key here


def keys_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A key for each value of a column, and whether there is a value. Numbers and times are their own keys."""
    if values.dtype.hasobject:
        texts, places = np.unique(values, return_inverse=True)
        digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        return np.frombuffer(digests, np.int64)[places], values != ""
    if values.dtype.kind == "f":
        values = values + 0.0  # turns -0.0 into 0.0
    return values.view(np.int64), ~np.isnan(values)


def claims_of(g: grape.Fragment, vertices: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, Claimants]:
    """The meeting places and claims for the keys of these inner vertices, and who claims for each of them."""
    vertices = vertices[np.argsort(g.index[vertices])]
    distinct, firsts, places = np.unique(keys[vertices], return_index=True, return_inverse=True)
    claims = np.empty(len(distinct), CLAIM)
    claims["key"], claims["index"] = distinct, g.index[vertices[firsts]]
    return (grape.uniform(0, distinct) * g.vertices).astype(np.int64), claims, (vertices, vertices[firsts][places])


def verdicts_on(claims: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each claimant, and the smallest with its key. Claims with one key arrive together, the smallest index first."""
    _, firsts, places = np.unique(claims["key"], return_index=True, return_inverse=True)
    return claims["index"], claims["index"][firsts][places]
