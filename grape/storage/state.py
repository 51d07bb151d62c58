"""The engine's part of a fragment's state, as plain arrays by name. docs/checkpoints.md lists the names."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from grape.arrays import Array
from grape.engine.channels.lists import FragmentLists
from grape.engine.channels.messages import FragmentMailbox
from grape.engine.fragment_state import FragmentState
from grape.engine.worker import Worker
from grape.plugin.contraction import Contraction
from grape.plugin.steps import Steps


def engine_arrays(worker: Worker, state: FragmentState) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name, variable in worker.channels.variables.items():
        if variable.in_use:
            arrays[f"variables/{name}"] = np.asarray(state.parts[name])
            arrays[f"altered/{name}"] = state.changed(state.parts[name])
    for name, aggregate in worker.channels.aggregates.items():
        arrays[f"aggregates/{name}"] = np.asarray(aggregate.value, aggregate.aggregate.dtype)
    for name, queue in worker.channels.queues.items():
        arrays |= {f"queues/{name}/{key}": values for key, values in queue.saved(state.place).items()}
    for name, part in state.parts.items():
        if isinstance(part, FragmentMailbox):
            arrays[f"receivers/{name}"], arrays[f"received/{name}"] = part.received
        elif isinstance(part, FragmentLists):
            arrays[f"fetched_offsets/{name}"], arrays[f"fetched_items/{name}"] = part.fetched
            arrays[f"just_fetched/{name}"] = np.array(part.arrived)
    if state.steps:
        arrays |= {f"steps/{when}": np.array(name) for when, name in asdict(state.steps).items()}
    if state.contraction:
        arrays |= _contraction_arrays(state.contraction)
    return arrays


def restore_arrays(arrays: Mapping[str, Array], worker: Worker, state: FragmentState) -> None:
    """`finish_restoring` must follow, once all the worker's fragments have theirs."""
    for name, values in group(arrays, "variables").items():
        np.asarray(state.parts[name]).reshape(-1).view(np.uint8)[:] = values.reshape(-1).view(np.uint8)
        channel = worker.channels.variables[name]
        channel.altered = np.concatenate((channel.altered, arrays[f"altered/{name}"] + np.int32(state.begin)))
    for name, value in group(arrays, "aggregates").items():
        worker.channels.aggregates[name].value = value if value.shape or value.dtype.names else value.item()
    for name, queue in worker.channels.queues.items():
        if saved := group(group(arrays, "queues"), name):
            queue.restore(state.place, saved, state.parts[name] if "status" in saved else None)
    for name, values in group(arrays, "received").items():
        state.parts[name].received = arrays[f"receivers/{name}"], values
    for name, items in group(arrays, "fetched_items").items():
        state.parts[name].fetched = arrays[f"fetched_offsets/{name}"], items
        state.parts[name].arrived = bool(arrays[f"just_fetched/{name}"])
    if names := group(arrays, "steps"):
        worker.steps[state.place] = Steps(**{when: str(name) for when, name in names.items()})
    if "contraction/labels" in arrays:
        state.contraction = _contraction(arrays)


def finish_restoring(worker: Worker) -> None:
    """A checkpoint follows an exchange, so nothing was left to send."""
    for channel in worker.channels.variables.values():
        if channel.in_use:
            channel.assume_agreement(channel.values)
    worker.changed = worker.channels.altered()


def group(arrays: Mapping[str, Array], kind: str) -> dict[str, Array]:
    """The arrays called `kind/NAME`, by NAME."""
    return {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{kind}/")}


def _contraction_arrays(contraction: Contraction) -> dict[str, Array]:
    arrays = {
        "contraction/labels": contraction.labels,
        "contraction/merge": np.array(contraction.repeats),
        "contraction/loops": np.array(contraction.loops),
        "contraction/fragments": np.array(contraction.fragments or 0),
        "contraction/partitioner": np.array(contraction.partitioner),
    }
    if contraction.weights is not None:
        arrays["contraction/weights"] = contraction.weights
    arrays |= {f"summed_columns/{name}": values for name, values in contraction.summed.items()}
    return arrays | {f"label_columns/{name}": values for name, values in contraction.named.items()}


def _contraction(arrays: Mapping[str, Array]) -> Contraction:
    saved = group(arrays, "contraction")
    return Contraction(
        labels=saved["labels"],
        weights=saved.get("weights"),
        summed=group(arrays, "summed_columns"),
        named=group(arrays, "label_columns"),
        repeats=str(saved["merge"]),
        loops=bool(saved["loops"]),
        fragments=int(saved["fragments"]) or None,
        partitioner=str(saved.get("partitioner", "range")),
    )
