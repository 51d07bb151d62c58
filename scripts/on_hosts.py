#!/usr/bin/env python3
"""Run an MPI job on test hosts, and report the bytes on their links.

    scripts/in-venv python scripts/on_hosts.py --hosts 2 --rate 1gbit -- python -m grape run sssp kron:16

A test host is a set of Linux namespaces. It has its own name, address, processes, shared memory, temporary folder and
kernel cache, which starts as a copy of this machine's. All other files are shared, as on a cluster's file system. A
bridge joins the hosts to a head node, where mpirun runs. That network has no route to anything else, and it vanishes
when this script ends, however that comes. It needs root, iproute2, util-linux and the bundled MPICH.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from grape.mpi.launcher import mpirun

HEAD = "head"
MAX_HOSTS = 250
# What mpirun calls in place of ssh: enter.sh HOST COMMAND...
ENTER = """#!/bin/sh
first_process=$(cat "$(dirname "$0")/$1.pid") && shift
exec nsenter --target "$first_process" --all sh -c "$*"
"""


class HostsUnavailable(Exception):
    """Namespaces cannot be made here."""


class Traffic(NamedTuple):
    """The bytes on one host's link, with Ethernet, IP and TCP headers."""

    sent: int
    received: int


class Hosts:
    """`count` test hosts, which exist within a `with` block. `rate` limits each link in each direction."""

    def __init__(self, count: int, rate: str | None = None) -> None:
        self.names, self._rate = [f"host{number}" for number in range(1, count + 1)], rate
        self._addresses = {name: f"10.77.0.{number}" for number, name in enumerate([HEAD, *self.names], 1)}
        self._first_processes: dict[str, tuple[subprocess.Popen[bytes], int]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as self._exits:
            self._folder = Path(self._exits.enter_context(tempfile.TemporaryDirectory(prefix="grape-hosts-")))
            self.local_disk = self._folder / "local"  # each host mounts its own disk here
            self.local_disk.mkdir()
            (self._folder / "enter.sh").write_text(ENTER)
            (self._folder / "enter.sh").chmod(0o700)
            lines = [f"{address} {name}\n" for name, address in self._addresses.items()]
            (self._folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *lines]))
            self._make_head()
            for name in self.names:
                self._make_host(name)
            self._exits = self._exits.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def start(
        self, command: list[Any], ranks_per_host: int = 1, on: list[str] | None = None, **settings: Any
    ) -> "subprocess.Popen[str]":
        """Start `command` under mpirun, on all hosts or on those named. `settings` go to Popen."""
        names = on or self.names
        launcher = [*mpirun(len(names) * ranks_per_host), "-ppn", ranks_per_host, "-hosts", ",".join(names)]
        launcher += ["-launcher", "rsh", "-launcher-exec", self._folder / "enter.sh"]
        return self.start_on(HEAD, [*launcher, *command], **settings)

    def start_on(self, name: str, command: list[Any], **settings: Any) -> "subprocess.Popen[str]":
        """Start one process there. On a host, unlike on the head node, it ends with the host."""
        environment = os.environ | {
            "TMPDIR": str(self.local_disk),
            "GRAPE_CACHE_DIR": str(self.local_disk / "kernels"),
            "UCX_TLS": "tcp,self",  # or UCX finds shared memory between the hosts
            "UCX_NET_DEVICES": "eth0",
        }
        words = [*self._entering(name), f"--wd={Path.cwd()}", *command]
        settings.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen([str(word) for word in words], env=environment, text=True, **settings)

    def traffic(self) -> dict[str, Traffic]:
        """What each living host has sent and received so far, as counted by its port on the bridge."""
        ports = json.loads(self._shell(HEAD, "ip -json -statistics link show type veth"))
        return {
            port["ifname"]: Traffic(sent=port["stats64"]["rx"]["bytes"], received=port["stats64"]["tx"]["bytes"])
            for port in ports
        }

    def bytes_sent(self) -> int:
        return sum(link.sent for link in self.traffic().values())

    def cut(self, name: str) -> None:
        """From now on the host's packets are lost, in both directions and without notice."""
        self._shell(HEAD, f"ip link set {name} nomaster")

    def kill(self, name: str) -> None:
        """End every process of the host at once, and with them the host."""
        holder = self._first_processes[name][0]
        assert holder.stdin is not None
        holder.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            holder.wait(10)

    def _make_head(self) -> None:
        self._make_namespaces(HEAD, [])
        self._shell(
            HEAD,
            f"""ip link add eth0 type bridge
            ip address add {self._addresses[HEAD]}/24 dev eth0
            ip link set eth0 addrgenmode none up""",
        )

    def _make_host(self, name: str) -> None:
        self._make_namespaces(name, ["--ipc", "--pid", "--fork", "--mount-proc"])
        self._shell(
            HEAD,
            f"""ip link add {name} type veth peer name eth0 netns {self._first_processes[name][1]}
            ip link set {name} master eth0 addrgenmode none up""",
        )
        disk = self._folder / name
        cache = Path(os.environ.get("GRAPE_CACHE_DIR") or Path.home() / ".cache" / "grape")
        disk.mkdir()
        if cache.is_dir():
            with suppress(shutil.Error):  # an entry that vanishes meanwhile is compiled again
                shutil.copytree(cache, disk / "kernels")
        self._shell(
            name,
            f"""ip address add {self._addresses[name]}/24 dev eth0
            ip link set eth0 addrgenmode none up
            mount -t tmpfs tmpfs /dev/shm
            mount --bind {shlex.quote(str(disk))} {shlex.quote(str(self.local_disk))}""",
        )
        if self._rate:
            for side, device in ((name, "eth0"), (HEAD, name)):
                limit = f"tbf rate {shlex.quote(self._rate)} burst 128kb latency 100ms"
                self._shell(side, f"tc qdisc add dev {device} root {limit}")

    def _make_namespaces(self, name: str, more: list[str]) -> None:
        """They are held by a `cat` that reads from this process, and so last no longer than it."""
        command = ["unshare", "--net", "--uts", "--mount", *more, "sh", "-c", "echo ready && exec cat"]
        try:
            holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        except FileNotFoundError:
            raise HostsUnavailable("there is no `unshare` command") from None
        self._exits.enter_context(holder)
        assert holder.stdout is not None
        if (said := holder.stdout.readline().decode().strip()) != "ready":
            raise HostsUnavailable(said)
        children = Path(f"/proc/{holder.pid}/task/{holder.pid}/children")
        first_process = int(children.read_text()) if "--fork" in more else holder.pid
        self._first_processes[name] = holder, first_process
        (self._folder / f"{name}.pid").write_text(str(first_process))
        self._shell(
            name,
            f"""echo {name} >/proc/sys/kernel/hostname
            mount --bind {shlex.quote(str(self._folder / "hosts"))} /etc/hosts
            mount -t sysfs sysfs /sys
            ip link set lo up""",
        )

    def _entering(self, name: str) -> list[str]:
        return ["nsenter", "--target", str(self._first_processes[name][1]), "--all"]

    def _shell(self, name: str, script: str) -> str:
        done = subprocess.run([*self._entering(name), "sh", "-ec", script], capture_output=True, text=True, timeout=60)
        if done.returncode:
            raise HostsUnavailable(f"on {name}: {done.stderr.strip()}")
        return done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", type=int, required=True, metavar="N")
    parser.add_argument("--ranks-per-host", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--rate", help="of each link, as tc spells it, such as 1gbit; default: no limit")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS", help="then the job is ended; 600")
    parser.add_argument("command", nargs="+", help="what each rank runs")
    arguments = parser.parse_args()
    if not 1 <= arguments.hosts <= MAX_HOSTS or arguments.ranks_per_host < 1:
        parser.error(f"give from 1 to {MAX_HOSTS} hosts, and at least one rank for each")
    with Hosts(arguments.hosts, arguments.rate) as hosts:
        job = hosts.start(arguments.command, arguments.ranks_per_host)
        try:
            status = job.wait(arguments.timeout)
        except subprocess.TimeoutExpired:
            print(f"on_hosts: the job was ended after {arguments.timeout:g} seconds", file=sys.stderr)
            job.kill()
            status = 124  # as `timeout` gives
        traffic = hosts.traffic()
    for name, link in traffic.items():
        print(f"on_hosts: {name} sent {link.sent:,} bytes and received {link.received:,}", file=sys.stderr)
    print(f"on_hosts: {sum(link.sent for link in traffic.values()):,} bytes on the links in all", file=sys.stderr)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except HostsUnavailable as error:
        sys.exit(f"on_hosts: the test hosts cannot be made: {error}")
