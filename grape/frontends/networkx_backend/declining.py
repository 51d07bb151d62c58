"""Declining a call, after which NetworkX tries its next backend or its own code. No argument is ever ignored."""

from typing import Any

from grape.frontends.networkx_backend.graph import Graph


def decline_if_given(**arguments: Any) -> None:
    """Decline unless all these arguments are None."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{name} is not supported")


def decline_if_directed(G: Graph) -> None:
    """For the functions whose directed definition is not the built-in's."""
    if G.is_directed():
        raise NotImplementedError("directed graphs are not supported")
