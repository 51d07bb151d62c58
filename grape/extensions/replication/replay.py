"""Replaying a trace of requests under each strategy."""

from typing import Any

import numpy as np

from grape.extensions.replication.ledger import Ledger
from grape.extensions.replication.strategies import Window
from grape.loading.text.records import Records, coded, runs_of
from grape.mpi.communicator import Communicator
from grape.places import Location

COLUMNS = ["window", "partition", "partition_bytes", "result_bytes"]


def read_trace(path: Location) -> list[Window]:
    """A replica costs its partition's bytes, until the window is `priced`."""
    records = Records(path, COLUMNS)
    numbers = {name: records.numbers(name, negative=False) for name in COLUMNS[2:]}
    read: dict[str, list[Any]] = {name: [] for name in COLUMNS}
    for rows in records:
        for name, column in records.columns.items():
            read[name].append(
                numbers[name].read(rows, rows.column(column)) if name in numbers else rows.ids(column, name)
            )
    for column_of_numbers in numbers.values():
        column_of_numbers.finish(Communicator())
    columns = coded(read["partition"]), *(np.concatenate([np.empty(0), *read[name]]) for name in numbers)
    return [Window(*(column[at] for column in columns)) for at in runs_of(coded(read["window"]))]


def priced(windows: list[Window], factor: float) -> list[Window]:
    return [Window(window.partitions, window.costs * factor, window.sizes) for window in windows]


def replay(windows: list[Window], strategy: Any, seed: int = 0) -> float:
    ledger = Ledger(strategy, seed)
    for window in windows:
        ledger.open(window if ledger.needs_future else None)
        costs = window.costs.tolist()
        ledger.serve(zip(window.partitions.tolist(), costs, costs, window.sizes.tolist(), strict=True))
        ledger.close(window)
    return ledger.cost
