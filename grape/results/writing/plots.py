"""Line charts as image files, by Matplotlib."""

from collections.abc import Mapping, Sequence

from grape.atomic import atomic_file
from grape.options import Place
from grape.places import path_of
from grape.results.writing.tables import checked_suffix


def check_plot(place: Place | None) -> None:
    if place:
        checked_suffix(place, (".svg", ".png", ".pdf"))


def write_plot(place: Place, xs: Sequence[float], lines: Mapping[str, Sequence[float]], **axes: object) -> None:
    """`axes` are properties of the axes, such as their labels."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    chart = figure.subplots()
    for number, (name, ys) in enumerate(lines.items()):
        chart.plot(xs, ys, label=name.replace("$", r"\$"), linestyle=("-", "--", "-.", ":")[number % 4])
    chart.set(**axes)
    chart.grid(alpha=0.3)
    chart.legend()
    with atomic_file(place) as file:
        figure.savefig(file, format=path_of(place).suffix[1:].lower(), dpi=150)
