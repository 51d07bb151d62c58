"""Numbers, tables and a graph's description as text for a person."""

from collections.abc import Iterable
from typing import Any

from grape.display import counted as counted
from grape.display import shown
from grape.graph.facts import Facts


def size(count: float) -> str:
    """Bytes to three digits, as in 1.23 MB."""
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{count / factor:.0f} {unit}" if count >= 100 * factor else f"{count / factor:.3g} {unit}"
    return f"{count:.0f} bytes"


def section(title: str, lines: Iterable[str]) -> list[str]:
    return [f"{title if number == 0 else '':<10} {shown(line)}" for number, line in enumerate(lines)]


def described(facts: Facts) -> list[str]:
    return section("graph", [f"{facts.name} ({facts.format})", facts.summary, *facts.notes])


def timings(stats: dict[str, Any]) -> list[str]:
    lines = [", ".join(f"{stage} {seconds:.3f}" for stage, seconds in stats["seconds"].items())]
    if stats["ranks"] > 1:
        uneven = ", ".join(f"{stage} {ratio:.2f}" for stage, ratio in stats["imbalance"].items())
        lines.append(f"imbalance (busiest rank / mean): {uneven}")
    return section("seconds", lines) + section("memory", [f"{stats['peak_rss_mb']:,.0f} MB on the largest rank"])


def traffic(stats: dict[str, Any]) -> str:
    return f"{size(stats['bytes_sent'])} sent, {size(stats['bytes_delivered'])} delivered"
