"""Ending a job whose hosts can no longer reach each other. MPI itself would wait for ever.

The hosts form a ring of idle TCP connections with keepalive. It is the operating system that answers the probes, so a
rank that computes for hours is never taken for lost. However the network splits, the ring breaks on each side.
"""

import errno
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from grape.errors import GrapeError

DEFAULT_SECONDS = 60
LEAST_SECONDS = 5  # keepalive counts in whole seconds
_PROBES = 4
_FORWARDING_SECONDS = 0.5  # for the launcher to pass a message on before it is told to abort


def watch_links(comm: Any, hosts: list[str], end_job: Callable[[int], object]) -> None:
    """Collective. `comm` is an mpi4py communicator, and `hosts` has the name of each of its ranks' hosts."""
    ring = list(dict.fromkeys(hosts))
    if len(ring) == 1:
        return
    # Open MPI does not pass the environment on to other hosts, so the first rank's setting holds for all.
    seconds = _timeout_seconds(comm.bcast(os.environ.get("GRAPE_LINK_TIMEOUT", str(DEFAULT_SECONDS))))
    if seconds == 0:
        return
    here = hosts[comm.Get_rank()]
    following = ring[(ring.index(here) + 1) % len(ring)]
    # The listener never accepts or reads. A connection that waits in its queue answers probes all the same.
    listener = socket.create_server(("", 0), backlog=len(hosts)) if hosts.index(here) == comm.Get_rank() else None
    ports = comm.allgather(listener.getsockname()[1] if listener else None)
    address = (following, ports[hosts.index(following)])
    threading.Thread(target=_watch, args=(end_job, here, address, seconds, listener), daemon=True).start()


def _timeout_seconds(text: str) -> int:
    if not text.isdecimal() or not (int(text) == 0 or LEAST_SECONDS <= int(text) <= 86_400):
        raise GrapeError(f"GRAPE_LINK_TIMEOUT must be from {LEAST_SECONDS} to 86400 seconds, or 0 for never: {text!r}")
    return int(text)


def _watch(
    end_job: Callable[[int], object], here: str, address: tuple[str, int], seconds: int, listener: socket.socket | None
) -> None:
    """Runs as long as the process, and keeps `listener` open. Every rank watches, as any may be busy in a kernel."""
    try:
        link = socket.create_connection(address, timeout=seconds)
    except OSError as error:
        if listener:
            warning = f"{here} cannot connect to {address[0]} ({error}), so a cut link there would hang the job"
            print(f"grape: warning: {warning}. GRAPE_LINK_TIMEOUT=0 accepts that", file=sys.stderr, flush=True)
    else:
        if _is_cut(link, seconds):
            message = f"{here} has had no answer from {address[0]} for {seconds} seconds: a host or the network is down"
            print(f"grape: error: {message}. A job with --checkpoint can --resume", file=sys.stderr, flush=True)
            time.sleep(_FORWARDING_SECONDS)
            end_job(1)
    threading.Event().wait()


def _is_cut(link: socket.socket, seconds: int) -> bool:
    """Waits until the link fails. False if the other end has closed it, as it does when its part of the job is over."""
    interval = seconds // (_PROBES + 1)
    if sys.platform == "darwin":
        idle_option = socket.TCP_KEEPALIVE
    else:
        idle_option = socket.TCP_KEEPIDLE
    link.settimeout(None)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    link.setsockopt(socket.IPPROTO_TCP, idle_option, seconds - _PROBES * interval)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, interval)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, _PROBES)
    try:
        link.recv(1)
    except OSError as error:
        return error.errno != errno.ECONNRESET
    return False
