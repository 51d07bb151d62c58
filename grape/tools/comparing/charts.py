"""The report's charts, as inline SVG by Matplotlib."""

import io
import textwrap
from collections.abc import Iterable
from html import escape
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from grape.tools.comparing.comparison import FIGURES, MARK, Row
from grape.tools.comparing.drawing import Drawing

WIDTH = 3.6  # inches, which fit a phone
LINE_LETTERS = 22
STYLE: Any = {
    "font.size": 8,
    "svg.fonttype": "none",  # text stays text
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def bars(rows: list[Row], key: str) -> str:
    labels, height = _wrapped(_label(row, rows) for row in rows)
    axes = Figure((WIDTH, 0.2 + (0.06 + 0.14 * height) * len(rows)), layout="constrained").subplots()
    drawn = axes.barh(range(len(rows)), [row[key] for row in rows], color=[_colour(row, rows) for row in rows])
    axes.bar_label(drawn, [FIGURES[key].format.format(row[key]) for row in rows], padding=2)
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xticks=[], ylim=(len(rows) - 0.5, -0.5), xmargin=0.35, frame_on=False)
    return _figure(FIGURES[key].heading, axes)


def lines(rows: list[Row], across: str, up: str, caption: str) -> str:
    """A line for each partitioner, through its counts of fragments. The recommended rows have a ring."""
    names = list(dict.fromkeys(map(_name, rows)))
    labels, height = _wrapped(names)
    axes = Figure((WIDTH, 2.4 + 0.1 * height * len(names)), layout="constrained").subplots()
    drawn = []
    for name in names:
        own = [row for row in rows if _name(row) == name]
        drawn += axes.plot([row[across] for row in own], [row[up] for row in own], "o-", color=_colour(own[0], rows))
    for row in rows:
        if row.get("recommended"):
            axes.plot(row[across], row[up], "ko", markersize=12, fillstyle="none", gid="recommended")
    values, top = sorted({row[across] for row in rows}), max(row[up] for row in rows)
    ticks = values if across == "fragments" else [values[0], values[-1]]
    axes.set_xscale("symlog", linthresh=1e-4)
    axes.set_xticks(ticks, map(FIGURES[across].format.format, ticks))
    axes.set(xlabel=f"{FIGURES[across].heading} (log scale)", ylabel=FIGURES[up].heading, ylim=(0, 1.1 * top or 1))
    axes.figure.legend(drawn, labels, loc="outside lower center", ncols=2, frameon=False)
    return _figure(caption, axes)


def heat_maps(rows: list[Row]) -> list[str]:
    mapped, figures = [row for row in rows if row["traffic"]], []
    most = max((np.max(row["traffic"]) for row in mapped), default=0) or 1
    for row in mapped:
        axes = _bare_axes(1.5)
        axes.imshow(np.sqrt(np.divide(row["traffic"], most)), "Purples", vmin=0, vmax=1, interpolation="none")
        figures.append(_figure(_label(row, rows), axes))
    return figures


def drawings(drawing: Drawing, rows: list[Row]) -> list[str]:
    points, figures = drawing.positions(), []
    edges = np.array(drawing.edges, int).reshape(-1, 2)
    for row in rows:
        axes, owner = _bare_axes(2.8), np.array(drawing.owners[row["partitioner"], row["fragments"]])
        is_cut = owner[edges[:, 0]] != owner[edges[:, 1]]
        for some, colour in ((edges[~is_cut], "#dcdee5"), (edges[is_cut], "#70778a")):
            axes.plot(*np.insert(points[some], 2, np.nan, axis=1).reshape(-1, 2).T, color=colour, linewidth=0.5)
        axes.scatter(*points.T, s=22, c=_palette(owner), zorder=3)
        figures.append(_figure(_label(row, rows), axes))
    return figures


def _bare_axes(inches: float) -> Any:
    axes = Figure((inches, inches)).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    return axes


def _figure(caption: str, axes: Any) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    return f"<figure><figcaption>{escape(caption)}</figcaption>{svg[svg.index('<svg') :]}</figure>"


def _name(row: Row) -> str:
    return str(row.get("shuffle") or row["partitioner"])


def _wrapped(labels: Iterable[str]) -> tuple[list[str], int]:
    """The labels in short lines, and the most lines that one has."""
    wrapped = [textwrap.fill(label, LINE_LETTERS) for label in labels]
    return wrapped, 1 + max(label.count("\n") for label in wrapped)


def _label(row: Row, rows: list[Row]) -> str:
    count = f", k={row['fragments']}" if len({other.get("fragments") for other in rows}) > 1 else ""
    return _name(row) + count + (f" {MARK}" if row.get("recommended") else "")


def _colour(row: Row, rows: list[Row]) -> Any:
    return _palette(list(dict.fromkeys(map(_name, rows))).index(_name(row)))


def _palette(numbers: Any) -> Any:
    """Ten strong colours, and then their light shades."""
    return matplotlib.colormaps["tab20"]((2 * numbers + numbers // 10 % 2) % 20)
