"""The interface of a shuffle, and the plain one."""

from grape.fragments.bundle import Bundle
from grape.transport.communicator import Communicator, PackedMessages


class Shuffle:
    """Each rank evaluates its own bundle, and sends each message straight to its receiver."""

    def __init__(self, bundle: Bundle, comm: Communicator) -> None:
        self.comm = comm
        self.bundles = [bundle]  # those that this rank evaluates, its own first
        self.notes: list[str] = []

    def __call__(self, outgoing: list[PackedMessages], flags: int) -> tuple[list[PackedMessages], int]:
        """From each bundle's messages by receiver to each bundle's by sender, with the OR of all flags."""
        incoming, flags = self.comm.exchange(outgoing[0], flags)
        return [incoming], flags
