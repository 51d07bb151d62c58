"""BRIDGE: goes once its callers use contract_checks."""

from typing import Any

from grape.runtime.contract_checks import ContractChecks
from grape.runtime.contract_checks import Violation as Breach

__all__ = ["Breach", "watch"]


def watch(worker: Any, ids: Any, tell: Any) -> None:
    import types

    ContractChecks(tell).start(types.SimpleNamespace(worker=worker))  # type: ignore
