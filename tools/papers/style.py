"""One look for every figure and table."""

from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colours, each with its own marker, so that no reader depends on hue.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "os^Dv<x"


def panels(rows, columns, size=(4.2, 3.1)):
    """A figure and its axes, in reading order."""
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for panel in axes:
        panel.set_prop_cycle(cycler(color=COLOURS, marker=list(MARKERS), markersize=[4] * 7))
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure, path):
    figure.savefig(path, dpi=100, metadata={"Software": None})


def table(header, rows):
    """Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
